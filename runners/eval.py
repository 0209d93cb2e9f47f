"""python -m runners.eval"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tyro

from runners.cli import DIAGNOSED, PATIENCE, STYLE, Playing, keywords_of, report_errors, run_command
from runners.wording import MARKS, formatted, title


@dataclass(kw_only=True)
class Options(Playing):
    """Evaluates an agent on a Gymnasium env, and leaves a run folder."""

    all_checkpoints: bool = False
    """Evaluate each checkpoint in the --checkpoint folder, and plot the scores by training step."""
    follow: bool = False
    """The same, and wait for new ones until the training ends."""
    patience: float = PATIENCE
    """With --follow: seconds without a change in the folder after which to stop."""
    fold: str | None = None
    """A fold, a range such as 0-9, or a list such as 0,3. By default the checkpoint's, or 0."""
    split: str | None = None
    """train, dev, trainval or test. By default test, if the env has splits."""
    episodes: int | None = None
    """Per fold. By default the whole split, or 100 for an env with no list of cases."""
    allow_seen: bool = False
    """Evaluate even on cases that the agent learns from. The run is marked."""
    stop_if_stuck: bool = False
    """End an episode once its observation and action have not changed for 30 steps."""
    log_steps: tuple[str, ...] = ()
    """Store these at every step: action, observation, reward, or keys of the info or agent's notes."""
    diagnose: int = DIAGNOSED
    """On how many of each fold's first cases to take a ranker's further figures."""
    videos: int = 0
    """How many of the first cases to film. Several also make a grid."""
    failure_videos: int = 0
    """How many of the first failures to play again and film."""
    video_format: Literal["gif", "mp4"] = "gif"
    out: Path | None = None
    """The run's folder, which is never overwritten. By default a new one under runs/."""


def main() -> int:
    options = tyro.cli(Options, prog="python -m runners.eval", config=STYLE)
    from runners.evaluation import evaluate

    run = evaluate(**keywords_of(options))
    summary = run.summary
    series = "checkpoints" in summary
    rows = [*(_series(summary) if series else _figures(summary)), ("Run", str(run.path))]
    width = max(12, *(len(label) for label, _ in rows)) + 2
    print(*(f"{label:<{width}}{text}".rstrip() for label, text in rows), sep="\n")
    for mark, text in MARKS.items():
        if summary.get(mark):
            print(f"{title(mark)}: {text}")
    if failed := summary.get("first_diagnostics_error"):
        print(f"Warning: diagnostics failed on some cases: {failed}", file=sys.stderr)
    if series and summary["errors"]:
        print(
            f"{summary['errors']:,} episodes failed. See each step's summary.json.", file=sys.stderr
        )
    return min(summary["errors"], 1) if series else report_errors(summary)


def _series(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for row in summary["checkpoints"]:
        names = [
            n for n in row if n not in ("step", "episodes") and not n.endswith(("_low", "_high"))
        ]
        yield (
            f"Step {row['step']:,}",
            "   ".join(f"{title(n)} {formatted(n, row[n])}" for n in names),
        )


def _figures(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Episodes", f"{summary['episodes']:,}"
    for name, interval in summary["intervals"].items():
        if summary[name] is None:
            continue
        text = formatted(name, summary[name])
        if (spread := summary.get("std_over_folds", {}).get(name)) is not None:
            text += f"  (standard deviation over folds {formatted(name, spread)})"
        elif interval:
            text += f"  (95% interval {' to '.join(formatted(name, end) for end in interval)})"
        yield title(name), text
    infos = summary["infos"]
    # A benchmark's own scores say more than its infos, which summary.json has in any case.
    for name in () if "by_template" in summary else (k[:-6] for k in infos if k.endswith("_final")):
        mean = f", mean {infos[name + '_mean']:.4g}" if name + "_mean" in infos else ""
        yield f"  {name}", f"final {infos[name + '_final']:.4g}{mean}"
    if figures := dict(summary.get("diagnostics", {})):
        yield "Diagnostics", f"on {figures.pop('episodes'):,} cases"
        for name, value in figures.items():
            yield f"  {name.replace('_', ' ')}", formatted(name, value)


if __name__ == "__main__":
    run_command(
        main, "To continue, run the same command with --resume and --out naming its folder."
    )
