"""Scripts for the cloth and rope tasks, with two pickers.

Those that are functions keep no state, so they recover from any mishap, and suit cloning. The rest
are generators, which go through their stages once.
"""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from envs.soft.pickers import STRIDE
from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.cloth_drop import ClothDrop
from envs.soft.tasks.cloth_fold import ClothFold
from envs.soft.tasks.picking import PickingTask
from envs.soft.tasks.rope_configuration import RopeConfiguration
from envs.soft.tasks.rope_flatten import RopeFlatten

Script = Iterator[np.ndarray]

_UP = np.array([0.0, 1, 0])
_LET_GO, _HOLD = np.tile([0.0, 0, 0, -1], 2), np.tile([0.0, 0, 0, 1], 2)


def straighten(task: RopeFlatten) -> np.ndarray:
    ends, slack = _assigned(task, [0, len(task.world.positions) - 1]), 0.02
    if not all(_has(task, picker, end, slack) for picker, end in enumerate(ends)):
        return _fetch(task, ends, slack)
    tips = task.world.positions[ends]
    outward = (tips[0] - tips[1]) * (1, 0, 1)
    outward *= task.length / 2 / max(float(np.linalg.norm(outward)), 1e-6)
    middle = np.mean(task.pickers.workspace, 0) * (1, 0, 1) + 0.03 * _UP
    return _carry(task, middle + np.array([outward, -outward]) - tips, 0.6)


def fold(task: ClothFold) -> np.ndarray:
    """It carries two corners over an arc, and holds them on their partners."""
    order = _assigned(task, task.corners[:2].tolist())
    if not all(_has(task, picker, corner, 0.025) for picker, corner in enumerate(order)):
        return _fetch(task, order, 0.025)
    points, width = task.world.positions, (task.columns - 1) * task.world.spacing
    homes = task.homes[np.searchsorted(task.movers, order)]
    # A little past them, and wide, since the edge sags between its corners.
    homes = homes + 0.04 * (homes - homes[::-1]) + 0.1 * (homes.mean(0) - task.homes.mean(0))
    left = homes - points[order]
    done = 1 - np.linalg.norm(left[:, ::2], axis=1).mean() / width
    ahead = np.clip(done + 0.08, 0, 1)
    left *= (ahead - done) / max(1 - done, 1e-6)
    left[:, 1] = 0.022 + 0.26 * width * abs(np.sin(np.pi * ahead)) ** 0.7 - points[order, 1]
    return _carry(task, left, 0.8)


def flatten(task: ClothTask) -> Script:
    """It lifts an edge taut, and lays the cloth down by drawing that edge across the floor."""
    low, high = task.pickers.workspace
    short = task.corners[:2] if task.rows <= task.columns else task.corners[::2]
    for corners in (short, short):
        order = _assigned(task, corners.tolist())
        yield from _take(task, order, 0.045)
        held = [order[p] if each is None else each for p, each in enumerate(task.pickers.held)]
        cells = np.diff(np.divmod(held, task.columns))
        side = np.array([[0, 0, 1], [0, 0, -1]]) * np.hypot(*cells) * task.world.spacing / 2
        side *= np.sign(np.subtract(*task.pickers.positions)[2]) or 1
        middle = (low[2] + high[2]) / 2
        for x, y, pace in (
            (0.1, high[1], 0.8),
            (high[0], high[1], 1),
            (-0.2, 0.1, 0.7),
            (low[0], 0, 0.6),
        ):
            yield from _move(task, np.array([x, y, middle]) + side, pace)
        yield from [_LET_GO] * 2
        if task.info()["normalized_performance"] > 0.85:
            break


def gather(task: ClothFold) -> Script:
    """Again and again, it rehearses some small moves toward a fold, and makes the best."""
    random = np.random.default_rng(0)
    for _ in range(8):
        ways = (task.world.positions[task.partners] - task.world.positions[task.movers]) * (1, 0, 1)
        gains = (ways**2).sum(1) * ~_covered(task, task.movers) + 1e-12
        moves: list[Callable[[Any], Script]] = [lambda task: iter([_LET_GO] * 10)]
        for row in random.choice(len(gains), 16, p=gains / gains.sum()):
            way = random.uniform(0.3, 1.3) * ways[row] + random.normal(0, 0.02, 3) * (1, 0, 1)
            lift = random.uniform(0.01, 0.12)
            moves.append(partial(_bring, particle=task.movers[row], way=way, lift=lift))
        yield from _best_of(task, moves)


def _bring(task: ClothFold, particle: int, way: np.ndarray, lift: float) -> Script:
    """With the first picker, which does not press on what it grips."""
    over = task.world.positions[particle] + (task.pickers.reach - 0.004) * _UP
    legs = (over + 0.04 * _UP, 1, -1), (over, 1, -1), (over + way / 2 + lift * _UP, 0.7, 1)
    for goal, pace, grip in (*legs, (over + way + 0.03 * _UP, 0.7, 1)):
        for action in _move(task, np.array([goal, task.pickers.positions[1]]), pace):
            yield action * (1, 1, 1, grip, 1, 1, 1, -1)
    yield from [_LET_GO + np.eye(8)[1], _LET_GO, _LET_GO]


def fold_in_the_air(task: ClothFold) -> Script:
    """It tosses the cloth up and catches it lower down, so that the top falls over."""
    places = task.world.positions.copy()
    yield _HOLD
    for _ in range(3):
        tried = itertools.product((0.4, 0.7, 1), (-0.6, -0.3, 0, 0.3, 0.6), (0, 0.2))
        tosses = [partial(_toss, places=places, settings=settings) for settings in tried]
        yield from _best_of(task, [lambda task: iter([_HOLD] * 10), *tosses])
    yield from itertools.repeat(_HOLD)


def _toss(task: ClothFold, places: np.ndarray, settings: tuple[float, float, float]) -> Script:
    speed, aside, inward = settings
    yield from _move(task, task.pickers.positions + 0.2 * _UP, speed)
    yield np.array([aside, -1, inward, -1, aside, -1, -inward, -1])
    yield from [np.tile([0, -1, 0, -1], 2), _HOLD]
    if len(held := [each for each in task.pickers.held if each is not None]) == 2:
        ways = places[held] - task.world.positions[held]
        yield from _move(task, task.pickers.positions + ways, 0.4)
    yield from [_HOLD] * 10


def lay_down(task: ClothDrop) -> Script:
    """It swings the cloth out over its place, and lets go of it on the way back."""
    tried = itertools.product((0.25, 0.45), (0.5, 1), (0, 1, 2), (0, 1))
    yield from _best_of(task, [partial(_swing, settings=settings) for settings in tried])


def _swing(task: ClothDrop, settings: tuple[float, float, int, int]) -> Script:
    (far, pace, back, pause), sides = settings, task.pickers.positions * (0, 0, 1)
    lowest = task.pickers.workspace[0][1]
    yield from _move(task, sides + np.array([far, lowest, 0]), pace)
    yield from [_HOLD] * pause
    yield from [np.tile([-1.0, 0, 0, 1], 2)] * back
    yield from [_LET_GO] * 4


def _best_of(task: PickingTask, scripts: Sequence[Callable[[Any], Script]]) -> Script:
    """Rehearses each on a copy of the scene."""
    low, high = task.action_bounds(task.rig)

    def result(script: Callable[[Any], Script]) -> float:
        stage = copy.deepcopy(task)
        for action in script(stage):
            stage.act(low + (high - low) * (action.clip(-1, 1).astype(np.float32) + 1) / 2)
        return stage.measure()["performance"]

    return max(scripts, key=result)(task)


def spell(task: RopeConfiguration) -> Script:
    """It pulls the rope straight, and then lays it from its middle outward, twice over."""
    last = len(task.goal) - 1
    ends = task.world.positions[[0, last]]
    backward = np.linalg.norm(ends - task.goal[[0, last]]) > np.linalg.norm(
        ends - task.goal[[last, 0]]
    )
    goal = task.goal[::-1] if backward and task.config.get("reward_type") != "index" else task.goal
    for inset in (0, 0.4, 0.3, 0.2, 0.1, 0, 0.45, 0.35, 0.25, 0.15, 0.05):
        order = _assigned(task, [round(inset * last), last - round(inset * last)])
        yield from _take(task, order, 0.03)
        held = [order[p] if each is None else each for p, each in enumerate(task.pickers.held)]
        grasped = task.pickers.positions - task.world.positions[held]
        yield from _move(task, goal[held] + grasped + 0.015 * _UP, 0.6)
        yield _LET_GO
        if task.info()["normalized_performance"] > 0.8:
            break


def _assigned(task: PickingTask, particles: list[int]) -> list[int]:
    """One for each picker, with the least way to go."""
    ways = np.linalg.norm(task.pickers.positions[:, None] - task.world.positions[particles], axis=2)
    return particles if ways.trace() <= ways[::-1].trace() else particles[::-1]


def _has(task: PickingTask, picker: int, particle: int, slack: float) -> bool:
    return _is_near(task, task.pickers.held[picker], particle, slack)


def _is_near(task: PickingTask, one: int | None, other: int, slack: float) -> bool:
    """Along the material."""
    rest = task.world.rest_positions
    return one is not None and bool(np.linalg.norm(rest[one] - rest[other]) <= slack)


def _would_get(task: PickingTask, picker: int, particle: int, slack: float) -> bool:
    distances = np.linalg.norm(task.world.positions - task.pickers.positions[picker], axis=1)
    nearest = int(distances.argmin())
    return distances[nearest] < task.pickers.reach and _is_near(task, nearest, particle, slack)


def _covered(task: PickingTask, particles: np.ndarray) -> np.ndarray:
    """Whether each has another part of the material over it."""
    offsets = task.world.positions - task.world.positions[particles, None]
    over = np.linalg.norm(offsets[..., ::2], axis=2) < task.world.spacing
    return (over & (offsets[..., 1] > task.world.spacing / 2)).any(1)


def _fetch(task: PickingTask, particles: Sequence[int], slack: float) -> np.ndarray:
    """Each picker comes down on its particle, and nudges aside what lies on it."""
    action, radius = np.zeros((2, 4)), task.pickers.radius
    for picker, particle in enumerate(particles):
        free = task.pickers.held[picker] is None
        if _has(task, picker, particle, slack) or (
            free and _would_get(task, picker, particle, slack)
        ):
            action[picker, 3] = 1
            continue
        way = task.world.positions[particle] + radius * _UP - task.pickers.positions[picker]
        way[1] += np.interp(np.hypot(*way[::2]), (0.03, 0.1), (0, 0.05))
        action[picker] = *_toward(task, way, 1), -1
    return action.ravel()


def _take(task: PickingTask, particles: Sequence[int], slack: float) -> Script:
    """If one stays buried, its picker takes what lies on it."""
    for step in range(12):
        if None not in task.pickers.held:
            return
        yield _fetch(task, particles, slack if step < 8 else np.inf)


def _move(task: PickingTask, goals: np.ndarray, pace: float) -> Script:
    goals = np.clip(goals, *task.pickers.workspace)
    steps = np.abs(goals - task.pickers.positions).max() / (pace * STRIDE * task.rig.repeat)
    for _ in range(int(np.ceil(steps))):
        yield _carry(task, goals - task.pickers.positions, pace)


def _carry(task: PickingTask, ways: np.ndarray, pace: float) -> np.ndarray:
    return np.column_stack([_toward(task, ways, pace), (1, 1)]).ravel()


def _toward(task: PickingTask, way: np.ndarray, pace: float) -> np.ndarray:
    action = way / (STRIDE * task.rig.repeat)
    return action * pace / max(np.abs(action).max(), pace)
