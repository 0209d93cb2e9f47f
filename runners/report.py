"""physzoo report"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from runners.cli import run_command
from runners.flags import read_flags

TO_CONTINUE = "The runs are unchanged. Run the command again."


@dataclass(kw_only=True)
class Options:
    """Compares runs in tables, and with `--out`, in a web page with charts and videos."""

    runs: Annotated[tuple[Path, ...], tyro.conf.Positional]
    """Up to 200 run folders. Evaluations and collections are compared, and differences are taken
    from the first. Trainings and `--all-checkpoints` runs give learning curves."""
    names: tuple[str, ...] = ()
    """A name for each run, in the same order. Runs that share a name are averaged as training
    seeds. By default, a run is named after its agent, or else its folder, and runs that differ only
    in their training seed are averaged."""
    format: Literal["table", "csv", "markdown", "latex"] = "table"
    """How the tables are printed: `table` for the terminal, `markdown`, `latex` (for the booktabs
    package), or `csv`, which prints only the table of scores."""
    out: Path | None = None
    """New folder for `report.html`, `report.md`, `report.tex`, each table as CSV, and each run's
    episodes as CSV. After a full disk or Ctrl-C it is left empty, so the same command works
    again."""
    rrlfd: bool = False
    """Also write each run's results into `--out` as RRLfD's code does, as `<name>_log.txt`,
    `<name>_success.txt` and `<name>_lengths.txt`."""
    failures: int | None = None
    """Number of failed cases of each run that `report.html` shows, up to 100. A PHYRE task is
    drawn, and a language model's transcript is printed. By default, 4 are shown."""
    seed: int = 0
    """Has no effect, since no interval is drawn at random. It is accepted for older scripts."""


def main() -> None:
    options = read_flags("report", Options)
    from runners.reporting.output import report

    report(**vars(options))


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
