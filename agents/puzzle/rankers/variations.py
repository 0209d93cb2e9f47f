"""New training scenes, made from those of the training split."""

import cmath
import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np

from envs.core.errors import UserError
from envs.phyre import NO_BALL, Body, Status, Task, outcomes
from envs.phyre.geometry import geometry_of
from envs.phyre.kernel.placement import gap_between
from envs.phyre.observations import body_boxes, scene_of
from envs.phyre.rules import SCENE_SIZE

_TOUCHING = 2.0  # pixels
_SHIFT = 30.0  # pixels, standard deviation at full strength
_RESIZE, _TILT = 0.25, 0.2  # of the logarithm of a size; radians
_FLIPPED, _DROPPED = 0.3, 0.2  # chances for each group
_TRIES = 20
_NEIGHBOURS = 10


def blend(task: Task, siblings: Sequence[Task], random: np.random.Generator) -> Task:
    """Interpolates the task with a similar one, or if too few are similar, disturbs it a little."""
    kind, own = _structure(task), _numbers(task)
    alike = [other for other in siblings if other is not task and _structure(other) == kind]
    if len(alike) < _NEIGHBOURS:
        return disturb(task, random, strength=0.3)
    distances = ((np.array([_numbers(other) for other in alike]) - own) ** 2).sum(1)
    other, share = alike[random.choice(np.argsort(distances)[:_NEIGHBOURS])], random.random()
    try:
        bodies = [_between(a, b, share) for a, b in zip(task.bodies, other.bodies, strict=True)]
    except UserError:  # a polygon turned inside out on the way
        return task
    blended = Task(task.id, bodies, task.goal)
    return blended if _needs_a_ball(blended) else task


def disturb(task: Task, random: np.random.Generator, strength: float = 1.0) -> Task:
    """Moves, resizes, flips or drops each group of touching bodies. It may return the task as is."""
    groups = _groups(task)
    for _ in range(_TRIES):
        bodies: dict[int, Body] = {}
        for group in groups:
            if set(group) & set(task.goal) or random.random() > _DROPPED * strength:
                bodies |= dict(zip(group, _moved(task, group, random, strength), strict=True))
        kept = sorted(bodies)
        try:
            goal = (kept.index(task.goal[0]), kept.index(task.goal[1]))
            variation = Task(task.id, [bodies[index] for index in kept], goal)
        except UserError:
            continue
        group_of = {index: number for number, group in enumerate(groups) for index in group}
        if _is_clear(variation, [group_of[index] for index in kept]) and _needs_a_ball(variation):
            return variation
    return task


def _needs_a_ball(task: Task) -> bool:
    return outcomes(task, [NO_BALL], threads=1)[0] != Status.SOLVED


@functools.lru_cache(4096)
def _structure(task: Task) -> tuple:
    return task.goal, *((body.dynamic, *map(len, body.polygons)) for body in task.bodies)


@functools.lru_cache(4096)
def _numbers(task: Task) -> np.ndarray:
    return geometry_of(task).outlines.ravel()


def _between(first: Body, second: Body, share: float) -> Body:
    def mix(a: float, b: float) -> float:
        return a + share * (b - a)

    polygons = [
        [(mix(p[0], q[0]), mix(p[1], q[1])) for p, q in zip(one, other, strict=True)]
        for one, other in zip(first.polygons, second.polygons, strict=True)
    ]
    radius = first.radius and second.radius and mix(first.radius, second.radius)
    x, y, angle = mix(first.x, second.x), mix(first.y, second.y), mix(first.angle, second.angle)
    return Body(x, y, first.dynamic, angle, radius, polygons)


def _outlines_by_body(task: Task) -> list[np.ndarray]:
    geometry = geometry_of(task)
    return np.split(geometry.outlines, np.flatnonzero(np.diff(geometry.owners)) + 1)


@functools.lru_cache(4096)
def _groups(task: Task) -> list[list[int]]:
    """Bodies that touch, and so must move together. One that spans the scene stays apart."""
    outlines, spanning = _outlines_by_body(task), _spans_the_scene(task)
    labels = np.arange(len(outlines))
    for a, b in itertools.combinations(np.flatnonzero(~spanning), 2):
        if gap_between(outlines[a], outlines[b]) < _TOUCHING:
            labels[labels == labels[b]] = labels[a]
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


@functools.lru_cache(4096)
def _boxes(task: Task) -> tuple[np.ndarray, np.ndarray]:
    centers, half_sizes, _ = body_boxes(scene_of(task))
    return centers - half_sizes, centers + half_sizes


def _spans_the_scene(task: Task) -> np.ndarray:
    low, high = _boxes(task)
    return (high - low).max(1) > SCENE_SIZE - _TOUCHING


def _moved(
    task: Task, group: list[int], random: np.random.Generator, strength: float
) -> list[Body]:
    bodies, (lows, highs) = [task.bodies[index] for index in group], _boxes(task)
    spanning = _spans_the_scene(task)
    if spanning[group].any():
        return bodies
    low, high = lows[group].min(0), highs[group].max(0)
    floors = np.append(highs[spanning, 1], 0)
    stands = (abs(low[1] - floors) < _TOUCHING).any()
    loose = not stands and not any(body.dynamic for body in bodies)
    across, up, resize, tilt = strength * random.normal(size=4) * (_SHIFT, _SHIFT, _RESIZE, _TILT)
    base = complex((low[0] + high[0]) / 2, low[1])
    shift, scale = complex(across, 0 if stands else up), float(np.exp(resize))
    tilt, side = tilt if loose else 0.0, -1 if random.random() < _FLIPPED * strength else 1
    moved = []
    for body in bodies:
        offset = complex(side * (body.x - base.real), body.y - base.imag)
        origin = base + shift + offset * cmath.rect(scale, tilt)
        polygons = [[(side * scale * x, scale * y) for x, y in p[::side]] for p in body.polygons]
        changes = {"x": origin.real, "y": origin.imag, "angle": side * body.angle + tilt}
        radius = body.radius and body.radius * scale
        moved.append(dataclasses.replace(body, **changes, radius=radius, polygons=polygons))  # type: ignore[arg-type]
    return moved


def _is_clear(task: Task, groups: list[int]) -> bool:
    """Whether every dynamic body is inside the scene, and off the other groups."""
    outlines, (low, high) = _outlines_by_body(task), _boxes(task)
    for index, body in enumerate(task.bodies):
        if not body.dynamic:
            continue
        if low[index].min() < -0.5 or high[index].max() > SCENE_SIZE + 0.5:
            return False
        near = ((low[index] < high - 0.5) & (high[index] > low + 0.5)).all(1)
        for other in np.flatnonzero(near):
            if groups[other] != groups[index] and not gap_between(outlines[index], outlines[other]):
                return False
    return True
