"""python -m runners.collect"""

from dataclasses import dataclass
from pathlib import Path

import tyro

from runners.cli import STYLE, Playing, keywords_of, report_errors, run_command


@dataclass(kw_only=True)
class Options(Playing):
    """Collects an agent's episodes into a Minari dataset."""

    out: Path
    """The dataset's folder, which is never overwritten."""
    episodes: int | None = None
    """How many to keep. An env with a list of cases has each tried, by default."""
    keep_failed: bool = False
    """Keep every episode, and not only the successes."""
    noise: float = 0.0
    """Gaussian noise on the actions, in halves of their range. bc learns the action without it."""
    fold: int | None = None
    """By default the checkpoint's, or 0."""
    split: str | None = None
    """By default train, if the env has splits."""


def main() -> int:
    options = tyro.cli(Options, prog="python -m runners.collect", config=STYLE)
    from runners.collection import collect

    run = collect(**keywords_of(options))
    print(f"{'Kept':<14}{run.summary['kept']:,} of {run.summary['episodes']:,} episodes")
    print(f"{'Dataset':<14}{run.path}")
    return report_errors(run.summary)


if __name__ == "__main__":
    run_command(
        main, "What was collected is kept. To continue, run the same command with --resume."
    )
