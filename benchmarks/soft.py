"""The agents that need no training, on the soft-body tasks. Run it again to resume."""

import math
import statistics
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from agents import Agent
from benchmarks.commands import evaluated
from benchmarks.results import Table
from envs.core.errors import check_choice
from runners import Run

# The newest id of each task, since later versions are registered later.
NEWEST_IDS = {
    spec.name: spec.id for spec in gymnasium.registry.values() if spec.namespace == "soft"
}
_EPISODES = 50
_SEARCHED = dict.fromkeys(("ClothFoldCrumpled", "ClothFoldDrop", "ClothDrop"), 20)  # slow scripts
_PLANNED = {"RopeFlatten": 20, "PassWater": 10}  # episodes of `cem`

SCORES = Table(
    "soft-scores",
    ("Task", "Episodes", "Do nothing", "`random`", "`scripted`", "Success of `scripted`"),
)
PLANNER = Table("soft-cem", ("Task", "Episodes", "`cem`", "Seconds of the slowest episode"))


class DoNothing(Agent):
    def act(self, observation: Any) -> np.ndarray:
        return np.zeros(self.action_space.shape or ())


def main(only: tuple[str, ...] = tuple(NEWEST_IDS), out: Path = Path("runs/soft")) -> None:
    """Writes a row for each task.

    Args:
        only: The tasks to run, such as `ClothFold`.
        out: The folder of the runs.
    """
    for name in only:
        check_choice("task", name, NEWEST_IDS)
    agents = {"nothing": DoNothing, "random": "random", "scripted": "scripted"}
    for name in only:
        env, episodes = NEWEST_IDS[name], _SEARCHED.get(name, _EPISODES)
        runs = [
            evaluated(env, agent, out / f"{name}-{label}", episodes=episodes, workers=1)
            for label, agent in agents.items()
        ]
        SCORES.write(name, episodes, *map(score, runs), f"{runs[-1].summary['success_rate']:.0%}")
        if episodes := _PLANNED.get(name, 0):
            options = {"episodes": episodes, "workers": 1, "agent_kwargs": {"threads": 1}}
            run = evaluated(env, "cem", out / f"{name}-cem", **options)
            seconds = max(episode["seconds"] for episode in run.episodes)
            PLANNER.write(name, episodes, score(run), f"{seconds:.0f}")


def score(run: Run) -> str:
    """The mean normalized performance, with its standard error."""
    scores = [episode["normalized_performance"] for episode in run.episodes]
    return (
        f"{statistics.fmean(scores):z.2f} ± {statistics.stdev(scores) / math.sqrt(len(scores)):.2f}"
    )


if __name__ == "__main__":
    tyro.cli(main)
