"""python -m runners.eval"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro

from runners.cli import STYLE, Playing, keywords_of, report_errors, run_command
from runners.evaluation import DIAGNOSED, evaluate
from runners.run_store import Run

_MARKS = {
    "privileged": "Privileged: the agent used the simulator or its true state.",
    "online": "Online: the agent learned across the evaluated cases.",
    "seen_in_training": "Seen in training: the agent learned from some of the evaluated cases.",
}


@dataclass(kw_only=True)
class Options(Playing):
    """Evaluates an agent on a Gymnasium env, and leaves a run folder."""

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
    """How many of the first cases to film."""
    video_format: Literal["gif", "mp4"] = "gif"
    out: Path | None = None
    """The run's folder, which is never overwritten. By default a new one under runs/."""


def main() -> int:
    options = tyro.cli(Options, prog="python -m runners.eval", config=STYLE)
    run = evaluate(**keywords_of(options))
    print(*_report(run), sep="\n")
    if failed := [e["diagnostics_error"] for e in run.episodes if "diagnostics_error" in e]:
        print(f"Warning: diagnostics failed on {len(failed)} cases: {failed[0]}", file=sys.stderr)
    return report_errors(run)


def _report(run: Run) -> list[str]:
    summary = run.summary
    lines = [f"{'Episodes':<14}{summary['episodes']:,}"]
    for name, interval in summary["intervals"].items():
        if summary[name] is None:
            continue
        shown = ("{:.4g}" if name == "mean_return" else "{:.1%}").format
        label = name.replace("_", " ").capitalize() if "_" in name else name.upper()
        line = f"{label:<14}{shown(summary[name])}"
        if name in summary.get("std_over_folds", {}):
            line += f"  (standard deviation over folds {shown(summary['std_over_folds'][name])})"
        elif interval:
            line += f"  (95% interval {shown(interval[0])} to {shown(interval[1])})"
        lines.append(line)
    if figures := dict(summary.get("diagnostics", {})):
        lines.append(f"Diagnostics, on {figures.pop('episodes'):,} cases")
        for name, value in figures.items():
            text = f"{value:.1%}" if name.startswith(("accuracy", "auccess")) else f"{value:.3g}"
            lines.append(f"  {name.replace('_', ' '):<28}{text}")
    return [
        *lines,
        f"{'Run':<14}{run.path}",
        *(text for mark, text in _MARKS.items() if summary[mark]),
    ]


if __name__ == "__main__":
    run_command(
        main, "To continue, run the same command with --resume and --out naming its folder."
    )
