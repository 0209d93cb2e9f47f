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
    """Compares runs in tables, and with `--out`, in a web page with charts and videos.

    Args:
        runs: Up to 200 run folders. Evaluations and collections are compared, and differences are
            taken from the first. Trainings and `--all-checkpoints` runs give learning curves.
        names: A name for each run, in the same order. Runs that share a name are averaged as
            training seeds. By default, a run is named after its agent, or else its folder, and runs
            that differ only in their training seed are averaged.
        format: How the tables are printed: `table` for the terminal, `markdown`, `latex` (for the
            booktabs package), or `csv`, which prints only the table of scores.
        out: New folder for `report.html`, `report.md`, `report.tex`, each table as CSV, and each
            run's episodes as CSV. After a full disk or Ctrl-C it is left empty, so the same command
            works again.
        rrlfd: Also write each run's results into `--out` as RRLfD's code does,
            as `<name>_log.txt`, `<name>_success.txt` and `<name>_lengths.txt`.
        failures: Number of failed cases of each run that `report.html` shows, up to 100. A PHYRE
            task is drawn, and a language model's transcript is printed. By default, 4 are shown.
        seed: Has no effect, since no interval is drawn at random. It is accepted for older scripts.
    """

    runs: Annotated[tuple[Path, ...], tyro.conf.Positional]
    names: tuple[str, ...] = ()
    format: Literal["table", "csv", "markdown", "latex"] = "table"
    out: Path | None = None
    rrlfd: bool = False
    failures: int | None = None
    seed: int = 0


def main() -> None:
    options = read_flags("report", Options)
    from runners.reporting.output import report

    report(**vars(options))


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
