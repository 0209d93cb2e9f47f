"""The moves of two pickers, from which the cloth and rope scripts are built.

An expert that is a plain function keeps no state, so it recovers from any mistake, and suits
cloning. An expert that is a generator, or `Script`, goes through its stages once.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from envs.soft.pickers import STRIDE
from envs.soft.tasks.picking import PickingTask

Script = Iterator[np.ndarray]

UP = np.array([0.0, 1, 0])
LET_GO, HOLD = np.tile([0.0, 0, 0, -1], 2), np.tile([0.0, 0, 0, 1], 2)


def assigned(task: PickingTask, particles: list[int]) -> list[int]:
    """Orders two particles so that each picker gets one, with the least distance in all."""
    ways = np.linalg.norm(task.pickers.positions[:, None] - task.world.positions[particles], axis=2)
    return particles if ways.trace() <= ways[::-1].trace() else particles[::-1]


def has(task: PickingTask, picker: int, particle: int, slack: float) -> bool:
    """Whether the picker holds that particle, or another within `slack` metres of it."""
    return _is_near(task, task.pickers.held[picker], particle, slack)


def _is_near(task: PickingTask, one: int | None, other: int, slack: float) -> bool:
    """Whether two particles are within `slack` metres of each other, along the material."""
    rest = task.world.rest_positions
    return one is not None and bool(np.linalg.norm(rest[one] - rest[other]) <= slack)


def _would_get(task: PickingTask, picker: int, particle: int, slack: float) -> bool:
    distances = np.linalg.norm(task.world.positions - task.pickers.positions[picker], axis=1)
    nearest = int(distances.argmin())
    return distances[nearest] < task.pickers.reach and _is_near(task, nearest, particle, slack)


def fetch(task: PickingTask, particles: Sequence[int], slack: float) -> np.ndarray:
    """One action that brings each picker down on its particle, and grips once it is there."""
    action, radius = np.zeros((2, 4)), task.pickers.radius
    for picker, particle in enumerate(particles):
        free = task.pickers.held[picker] is None
        if has(task, picker, particle, slack) or (
            free and _would_get(task, picker, particle, slack)
        ):
            action[picker, 3] = 1
            continue
        way = task.world.positions[particle] + radius * UP - task.pickers.positions[picker]
        way[1] += np.interp(np.hypot(*way[::2]), (0.03, 0.1), (0, 0.05))
        action[picker] = *_toward(task, way, 1), -1
    return action.ravel()


def take(task: PickingTask, particles: Sequence[int], slack: float) -> Script:
    """Fetches until both pickers hold something. For a buried particle, what lies on it will do."""
    for step in range(12):
        if None not in task.pickers.held:
            return
        yield fetch(task, particles, slack if step < 8 else np.inf)


def move(task: PickingTask, goals: np.ndarray, pace: float) -> Script:
    """Moves the gripping pickers to `goals`, at the share `pace` of their top speed."""
    goals = np.clip(goals, *task.pickers.workspace)
    steps = np.abs(goals - task.pickers.positions).max() / (pace * STRIDE * task.rig.repeat)
    for _ in range(int(np.ceil(steps))):
        yield carry(task, goals - task.pickers.positions, pace)


def carry(task: PickingTask, ways: np.ndarray, pace: float) -> np.ndarray:
    """One action that moves the gripping pickers along the offsets `ways`."""
    return np.column_stack([_toward(task, ways, pace), (1, 1)]).ravel()


def _toward(task: PickingTask, way: np.ndarray, pace: float) -> np.ndarray:
    action = way / (STRIDE * task.rig.repeat)
    return action * pace / max(np.abs(action).max(), pace)
