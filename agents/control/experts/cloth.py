"""Scripts for the cloth tasks."""

import itertools
import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from agents.control.experts.beam_search import Move, beam_search
from agents.control.experts.steering import (
    HOLD,
    LET_GO,
    UP,
    Script,
    assigned,
    carry,
    fetch,
    has,
    move,
    take,
)
from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.cloth_drop import ClothDrop
from envs.soft.tasks.cloth_fold import ClothFold
from envs.soft.tasks.picking import PickingTask

_PROPOSALS = 10  # moves tried from each scene


def fold(task: ClothFold) -> np.ndarray:
    """Carries two corners over an arc to their partners, and lets go unless it is a garment."""
    order = sorted(
        task.corners[:2].tolist(), key=lambda corner: -task.world.rest_positions[corner, 2]
    )
    points, rest = task.world.positions, task.world.rest_positions
    rows = task.movers.searchsorted(order)
    homes, width = task.homes[rows], (rest[task.partners[rows]] - rest[order])[:, 0].mean()
    # A little past them, and wide, since the edge sags between its corners.
    homes = homes + 0.04 * (homes - homes[::-1]) + 0.1 * (homes.mean(0) - task.homes.mean(0))
    left = homes - points[order]
    done = 1 - np.linalg.norm(left[:, ::2], axis=1).mean() / width
    slack = max(2 * task.world.spacing * bool(task.mesh), 0.03)
    holding = all(has(task, picker, corner, slack) for picker, corner in enumerate(order))
    if not task.mesh and done > (0.94 if holding else 0.7):  # a garment would spring open
        return LET_GO + np.tile([0, 0.5, 0, 0], 2) * (task.pickers.positions[:, 1].min() < 0.2)
    if not holding:
        return fetch(task, order, slack)
    ahead = np.clip(done + 0.08, 0, 1)
    left *= (ahead - done) / max(1 - done, 1e-6)
    layers = 0.07 if task.mesh else 0.03
    left[:, 1] = layers + 0.26 * width * abs(np.sin(np.pi * ahead)) ** 0.7 - points[order, 1]
    return carry(task, left, 0.8)


def flatten(task: ClothTask) -> Script:
    """Lifts an edge taut, and lays the cloth down by drawing that edge across the floor.

    It prefers an edge whose corners are uncovered, and tries once more if the first try falls
    short.
    """
    low, high = task.pickers.workspace
    rest = task.world.rest_positions
    edges = task.corners[[[0, 2], [1, 3], [0, 1], [2, 3]]]
    # A garment hangs best by its cuffs or its hem, and a rectangle by a short edge.
    edges, per_metre = (edges[:2], -1) if task.mesh else (edges, 1)
    for _ in range(2):
        costs = [_covered(task, edge).sum() + per_metre * math.dist(*rest[edge]) for edge in edges]
        corners = edges[np.argmin(costs)]
        order = assigned(task, corners.tolist())
        yield from take(task, order, 0.045)
        held = [order[p] if each is None else each for p, each in enumerate(task.pickers.held)]
        side = np.array([[0, 0, 1], [0, 0, -1]]) * math.dist(*rest[held]) / 2
        side *= np.sign(np.subtract(*task.pickers.positions)[2]) or 1
        middle = (low[2] + high[2]) / 2
        for x, y, pace in (
            (0.1, high[1], 0.8),
            (high[0], high[1], 1),
            (-0.2, 0.1, 0.7),
            (low[0], 0, 0.6),
        ):
            yield from move(task, np.array([x, y, middle]) + side, pace)
        yield from [LET_GO] * 2
        if task.info()["normalized_performance"] > task.success + 0.05:
            break


def gather(task: ClothFold) -> Script:
    """Brings points of one half toward their partners, while pinning the other half down."""
    random = np.random.default_rng(0)

    def propose(task: ClothFold) -> Iterator[Move]:
        ways = (task.world.positions[task.partners] - task.world.positions[task.movers]) * (1, 0, 1)
        gains = (ways**2).sum(1) * np.where(_covered(task, task.movers), 0.1, 1) + 1e-12
        bare = task.partners[~_covered(task, task.partners)]
        for row in random.choice(len(gains), _PROPOSALS, p=gains / gains.sum()):
            way = random.uniform(0.3, 1.2) * ways[row] + random.normal(0, 0.02, 3) * (1, 0, 1)
            pin = random.choice(bare) if len(bare) and random.random() < 0.6 else None
            lift = random.uniform(0.01, 0.2)
            yield partial(_bring, particle=task.movers[row], pin=pin, way=way, lift=lift)

    yield from beam_search(task, propose, 10, LET_GO)


def _bring(task: ClothFold, particle: int, pin: int | None, way: np.ndarray, lift: float) -> Script:
    """The pickers grip from as high as they can, so as not to press on the heap."""
    tops = task.world.positions + (task.pickers.reach - 0.004) * UP
    goals = np.array([tops[particle], task.pickers.positions[1] if pin is None else tops[pin]])
    grips = np.array([1, 1, 1, 1, 1, 1, 1, -1 if pin is None else 1])
    for height in (0.04, 0):
        for action in move(task, goals + height * UP, 1):
            yield action + LET_GO - HOLD
    for shift in (way / 2 + lift * UP, way + 0.03 * UP):
        for action in move(task, goals + np.outer((1, 0), shift), 0.7):
            yield action * grips
    yield from [LET_GO + np.tile([0, 1, 0, 0], 2), LET_GO]


def fold_in_the_air(task: ClothFold) -> Script:
    """Tosses the cloth up and catches it lower down, so that the top falls over."""
    places, random = task.world.positions.copy(), np.random.default_rng(0)

    def propose(task: ClothFold) -> Iterator[Move]:
        for settings in random.uniform((0.3, -0.7, 0), (1, 0.7, 0.25), (_PROPOSALS, 3)):
            yield partial(_toss, places=places, settings=settings)

    yield from beam_search(task, propose, 4, HOLD)


def _toss(task: ClothFold, places: np.ndarray, settings: np.ndarray) -> Script:
    speed, aside, inward = settings
    yield HOLD
    yield from move(task, task.pickers.positions + 0.2 * UP, speed)
    yield np.array([aside, -1, inward, -1, aside, -1, -inward, -1])
    yield from [np.tile([0, -1, 0, -1], 2), HOLD]
    if len(held := [each for each in task.pickers.held if each is not None]) == 2:
        ways = places[held] - task.world.positions[held]
        yield from move(task, task.pickers.positions + ways, 0.4)
    yield from [HOLD] * 10


def lay_down(task: ClothDrop) -> Script:
    """Swings the cloth out over its target, and lets go of it on the way back."""
    tried = itertools.product((0.25, 0.45), (0.5, 1), (0, 1, 2), (0, 1))
    swings = [partial(_swing, settings=settings) for settings in tried]
    yield from beam_search(task, lambda _: swings, 1, LET_GO)


def _swing(task: ClothDrop, settings: tuple[float, float, int, int]) -> Script:
    (far, pace, back, pause), sides = settings, task.pickers.positions * (0, 0, 1)
    lowest = task.pickers.workspace[0][1]
    yield from move(task, sides + np.array([far, lowest, 0]), pace)
    yield from [HOLD] * pause
    yield from [np.tile([-1.0, 0, 0, 1], 2)] * back
    yield from [LET_GO] * 4


def _covered(task: PickingTask, particles: np.ndarray) -> np.ndarray:
    """Whether each of the particles has another part of the material over it."""
    offsets = task.world.positions - task.world.positions[particles, None]
    over = np.linalg.norm(offsets[..., ::2], axis=2) < task.world.spacing
    rest = task.world.rest_positions
    other = np.linalg.norm(rest - rest[particles, None], axis=2) > 2.5 * task.world.spacing
    return (over & other & (offsets[..., 1] > task.world.spacing / 2)).any(1)
