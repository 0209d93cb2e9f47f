"""What the `-v1` soft-body envs mend: cloth that passes through itself, and water that never rests."""

import statistics
import tempfile
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import tyro

from agents import Agent
from benchmarks.results import Table
from envs.soft.measures import crossings
from envs.soft.pickers import drag
from envs.soft.task import SoftTask
from envs.soft.tasks.pass_water import GOAL, STRIDE, PassWater
from runners import evaluate

CROSSINGS = Table(
    "soft-crossings",
    (
        "Env",
        "Resolution",
        "Heaps",
        "Crossed at the start",
        "Crossed after the drags",
        "Median crossings",
        "Most crossings",
    ),
    keys=2,
)
SPILLS = Table("soft-spills", ("Env", "Reach, m", "Mean speed, m/s"))
STEADY = Table("soft-steady", ("Env", "Score of a constant action"))

_EPISODES, _FULL_EPISODES = 50, 8
_HEAPS = ("ClothFlatten-v0", "ClothFlatten-v1", "ClothFoldCrumpled-v1", "ShirtFlatten-v0")
_DRAGS, _DRAG_TICKS, _TOP_SPEED = 5, 30, 0.01  # the last is a picker's, in m a tick
_SPILL_TICKS = 800


class Steady(Agent):
    """At the speed that brings the cup to its goal on the last step."""

    def act(self, observation: Any) -> np.ndarray:
        return np.array([GOAL / (STRIDE * PassWater.repeat * PassWater.horizon)])


def main(episodes: int = _EPISODES, full_episodes: int = _FULL_EPISODES) -> None:
    """Writes the tables on crossings in cloth, on spilled water, and on PassWater's constant action.

    Args:
        episodes: Number of test variations of each env at the coarse resolution.
        full_episodes: Number of test variations at the full resolution.
    """
    full_size = episodes == _EPISODES
    for name in _HEAPS:
        CROSSINGS.write(*_crossings_row(name, "coarse", episodes), full_size=full_size)
    row = _crossings_row("ClothFlatten-v1", "full", full_episodes)
    CROSSINGS.write(*row, full_size=full_episodes == _FULL_EPISODES)
    for name in ("PourWater-v0", "PourWater-v1"):
        reach, speed = np.median([_spill(task) for task in _tasks(name, "coarse", episodes)], 0)
        SPILLS.write(f"`{name}`", f"{reach:.2g}", f"{speed:.2f}", full_size=full_size)
    with tempfile.TemporaryDirectory() as out:
        score = evaluate("soft/PassWater-v1", Steady, episodes=episodes, workers=1, out=out).summary
    STEADY.write("`PassWater-v1`", f"{score['normalized_performance']:.2f}", full_size=full_size)


def _tasks(name: str, resolution: str, count: int) -> Iterator[Any]:
    env: Any = gymnasium.make(f"envs:soft/{name}", resolution=resolution, split="test").unwrapped
    for seed in range(count):
        env.reset(seed=seed)
        yield env.task


def _crossings_row(name: str, resolution: str, count: int) -> tuple[object, ...]:
    random, starts, ends = np.random.default_rng(0), [], []
    for task in _tasks(name, resolution, count):
        world = task.world
        starts.append(crossings(world.positions, task.triangles))
        for _ in range(_DRAGS):
            shift = random.uniform((-_TOP_SPEED, 0, -_TOP_SPEED), _TOP_SPEED)
            drag(world, int(random.integers(len(world.positions))), shift, _DRAG_TICKS)
            world.wait(_DRAG_TICKS)
        ends.append(crossings(world.positions, task.triangles))
    crossed = np.count_nonzero(starts), np.count_nonzero(ends)
    return f"`{name}`", resolution, count, *crossed, f"{statistics.median(ends):g}", max(ends)


def _spill(task: SoftTask) -> tuple[float, float]:
    """The cups vanish. Returns the furthest distance of any water, and the mean speed."""
    world = task.world
    world.solids = world.solids[:0]
    world.wait(_SPILL_TICKS)
    distances = np.linalg.norm(world.positions[:, ::2], axis=1)
    return distances.max(), np.linalg.norm(world.velocities, axis=1).mean()


if __name__ == "__main__":
    tyro.cli(main)
