"""python -m runners.train"""

from dataclasses import dataclass
from pathlib import Path

import tyro

from runners.cli import STYLE, Choices, keywords_of, run_command


@dataclass(kw_only=True)
class Options(Choices):
    """Trains an agent, and leaves its best and last checkpoints in a run folder."""

    out: Path
    """The run's folder, which is never overwritten."""
    demos: Path | None = None
    """A dataset from runners.collect, for bc or a supervised residual. It brings its env keywords."""
    base: str | None = None
    """What a residual corrects: a checkpoint, `scripted`, or `bc` for the shipped one."""
    fold: int | None = None
    """By default 0, if the env has folds."""
    split: str | None = None
    """By default train, with the best checkpoint chosen on dev. With trainval, the last is kept."""
    steps: int | None = None
    """In the agent's own steps. By default its tuned number."""
    workers: int | None = None
    """Threads. By default one per core."""
    eval_every: int | None = None
    """Steps between evaluations on dev. By default a fifth of all."""
    eval_episodes: int | None = None
    """By default the whole dev split, or 100 for an env with no list of cases."""
    resume: bool = False
    """Continue the run in --out from its last checkpoint."""


def main() -> int:
    options = tyro.cli(Options, prog="python -m runners.train", config=STYLE)
    from runners.training import train

    run = train(**keywords_of(options))
    summary = run.summary
    print(f"{'Steps':<14}{summary['steps']:,}")
    if best := summary["best"]:
        print(f"{'Best on dev':<14}{best['figure']} {best['value']:.4g}, at step {best['step']:,}")
    print(f"{'Checkpoint':<14}{run.path / 'checkpoints' / ('best' if best else 'last')}")
    return 0


if __name__ == "__main__":
    run_command(main, "To continue from the last checkpoint, run the same command with --resume.")
