"""python -m runners.eval"""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tyro

from runners.cli import STYLE, Classes, Pairs, parse_pairs, run_command
from runners.evaluation import AllEpisodesFailed, evaluate
from runners.run_store import Run

_MARKS = {
    "privileged": "Privileged: the agent used the simulator or its true state.",
    "online": "Online: the agent learned across the evaluated cases.",
    "seen_in_training": "Seen in training: the agent learned from some of the evaluated cases.",
}


@dataclass
class Options:
    """Evaluates an agent on a Gymnasium env, and leaves a run folder."""

    env: str
    """An env id, such as phyre/BallWithin-v0 or Pendulum-v1."""
    agent: str
    """random, sweep, memory, kde, finite-diff, oracle, or your own as module:Class."""
    fold: str | None = None
    """A fold, a range such as 0-9, or a list such as 0,3. By default 0, if the env has folds."""
    split: str | None = None
    """train, dev, trainval or test. By default test, if the env has splits."""
    episodes: int | None = None
    """Per fold. By default the whole split, or 100 for an env with no list of cases."""
    seed: int = 0
    workers: int = 1
    """Processes. They never change a result."""
    timeout: float | None = None
    """Seconds after which an episode is recorded as an error."""
    env_kwargs: Pairs = field(default_factory=list)
    """Keywords for the env. Values are JSON, or else strings."""
    agent_kwargs: Pairs = field(default_factory=list)
    """Keywords for the agent."""
    wrapper: Classes = field(default_factory=list)
    """Gymnasium wrappers, innermost first."""
    allow_seen: bool = False
    """Evaluate even on cases that the agent learns from. The run is marked."""
    videos: int = 0
    """How many of the first cases to film."""
    video_format: Literal["gif", "mp4"] = "gif"
    out: Path | None = None
    """The run's folder, which is never overwritten. By default a new one under runs/."""
    resume: bool = False
    """Finish the run in --out."""


def main() -> int:
    options: dict[str, Any] = vars(tyro.cli(Options, prog="python -m runners.eval", config=STYLE))
    for name in ("env_kwargs", "agent_kwargs"):
        options[name] = parse_pairs(options[name])
    wrappers = [name for group in options.pop("wrapper") for name in group]
    try:
        run = evaluate(**options, wrappers=wrappers)
    except AllEpisodesFailed as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    print(*_report(run), sep="\n")
    if errors := [episode for episode in run.episodes if episode["outcome"] == "error"]:
        print(
            f"{len(errors)} episodes failed, the first with: {errors[0]['error']}", file=sys.stderr
        )
    return 1 if errors else 0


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
    return [
        *lines,
        f"{'Run':<14}{run.path}",
        *(text for mark, text in _MARKS.items() if summary[mark]),
    ]


if __name__ == "__main__":
    run_command(
        main, "To continue, run the same command with --resume and --out naming its folder."
    )
