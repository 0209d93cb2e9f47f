"""The agents on the soft-body tasks. Run it again to resume."""

import math
import statistics
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from agents import Agent
from benchmarks.commands import run_command
from runners import Run, evaluate

ROPE = "soft/RopeFlatten-v0"
_TASKS = [spec.name for spec in gymnasium.registry.values() if spec.namespace == "soft"]
_EPISODES = 50
_PLANNED = {"RopeFlatten": 20, "PassWater": 10}
_LEARNERS = {
    "sac": "--eval-every 40000 --eval-episodes 50",
    "drq": "--eval-every 20000 --eval-episodes 30",
    "bc": "--demos {out}/demos --eval-episodes 20",
}


class DoNothing(Agent):
    def act(self, observation: Any) -> np.ndarray:
        return np.zeros(self.action_space.shape or ())


def main(only: tuple[str, ...] = (*_TASKS, *_LEARNERS), out: Path = Path("runs/soft")) -> None:
    _table([name for name in _TASKS if name in only], out)
    for agent in (agent for agent in _LEARNERS if agent in only):
        if agent == "bc":
            run_command(
                "collect",
                f"--env {ROPE} --agent scripted --episodes 200 --noise 0.1",
                out / "demos",
            )
        flags = f"--env {ROPE} --agent {agent} --workers 1 {_LEARNERS[agent].format(out=out)}"
        run_command("train", flags, out / agent)
        run = evaluate(ROPE, agent, checkpoint=out / agent, out=out / f"{agent}-test", resume=True)
        steps = Run(out / agent).summary["steps"]
        # SoftGym measures from a rope whose ends meet, and not from the start.
        theirs = 1 + run.summary["infos"]["performance_final"] / 0.5
        print(f"| `{agent}` | {steps:,} | {_score(run)} | {theirs:.2f} |")


def _table(names: list[str], out: Path) -> None:
    print("| Task | Do nothing | `random` | `scripted` | Its success rate | `cem` |")
    for name in names:
        env = f"soft/{name}-v0"
        runs = [
            evaluate(env, agent, episodes=_EPISODES, out=out / f"{name}-{label}", resume=True)
            for label, agent in (
                ("nothing", DoNothing),
                ("random", "random"),
                ("scripted", "scripted"),
            )
        ]
        cells = [name, *map(_score, runs), f"{runs[-1].summary['success_rate']:.0%}", ""]
        if name in _PLANNED:
            options: Any = {"episodes": _PLANNED[name], "agent_kwargs": {"threads": 1}}
            run = evaluate(env, "cem", out=out / f"{name}-cem", resume=True, **options)
            seconds = max(episode["seconds"] for episode in run.episodes)
            cells[-1] = f"{_score(run)}, on {_PLANNED[name]}, in {seconds:.0f} s at most"
        print(f"| {' | '.join(cells)} |", flush=True)


def _score(run: Run) -> str:
    """With its standard error."""
    scores = [episode["normalized_performance"] for episode in run.episodes]
    return (
        f"{statistics.fmean(scores):z.2f} ± {statistics.stdev(scores) / math.sqrt(len(scores)):.2f}"
    )


if __name__ == "__main__":
    tyro.cli(main)
