"""Describes a ball by its place among a scene's shapes: offsets, straight drops and lines of sight.

This is geometry alone. No body is ever given a velocity, and nothing bounces, rolls or turns.

A ball is described as if it stood left of the green body, mirroring the scene if need be, so a
network that reads these numbers is symmetric by construction. `side` is -1 for a mirrored one.
"""

import cmath
import math
from pathlib import Path

import numpy as np

from agents.puzzle.rankers import casts
from agents.puzzle.rankers.casts import (
    BODY,
    COLOR,
    DOWN,
    FAR,
    RADIUS,
    UP,
    cast,
    corner,
    headroom,
    is_static,
    length,
    nearest_point,
)
from envs.core.jit import cached_under, compiled, inlined, source_hash
from envs.phyre.rules import SCENE_SIZE, Color

# The goal's two bodies, then the other dynamic ones. Shapes are sorted with the dynamic ones first.
MAIN_BODY = np.dtype(
    [
        ("first", "i8"),
        ("end", "i8"),
        ("center", "c16"),
        ("half_size", "c16"),
        ("log_area", "f8"),
        ("drop", "f8"),  # straight down, until it or what it lands on meets a static body
        ("slope", "f8"),  # x of the normal there
    ]
)
SUBJECT, TARGET = 0, 1
FEATURES = 152

_OTHERS = 2  # further dynamic bodies that are described, the nearest across
_PER_BODY = 20  # features
_BALL_RAYS = tuple(cmath.rect(1, math.radians(a)) for a in (0, -35, -145, 180, 90))
_SUBJECT_RAYS = tuple(cmath.rect(1, math.radians(a)) for a in (25, 0, -20, -40, -65, -135, 180))
_MIDDLE, _UNIT = SCENE_SIZE / 2, 64.0
_PURPLE = int(Color.PURPLE)

_entry_point = cached_under(source_hash(Path(__file__), Path(casts.__file__)))


@_entry_point
def measure_drops(shapes: np.ndarray, bodies: np.ndarray) -> None:
    for _ in range(3):  # enough for a stack of three
        for body in bodies:
            body["drop"] = 0.0 if is_static(shapes, body["first"]) else FAR
            for own in range(body["first"], body["end"]):
                for other in range(len(shapes)):
                    if shapes[other, BODY] != shapes[own, BODY]:
                        room, normal = headroom(shapes, own, other)
                        for below in bodies:
                            room += below["drop"] if below["first"] <= other < below["end"] else 0
                        if room < body["drop"]:
                            body["drop"], body["slope"] = room, normal.real
            body["drop"] = min(body["drop"], SCENE_SIZE)


@_entry_point
def describe(
    shapes: np.ndarray, bodies: np.ndarray, balls: np.ndarray, out: np.ndarray, mirrored: np.ndarray
) -> None:
    """Fills in `out` (action, ball, FEATURES), which starts at zero, and `mirrored` (action, ball)."""
    statics = 0
    while not is_static(shapes, statics):
        statics += 1
    for action in range(len(balls)):
        for ball in range(balls.shape[1]):
            row, (center, radius) = out[action, ball], _ball(balls, action, ball)
            side = -1.0 if center.real > bodies[SUBJECT]["center"].real else 1.0
            mirrored[action, ball] = side < 0
            at, drop = _describe_fall(row, shapes, statics, center, radius, side)
            at = _describe_bodies(row, at, shapes, bodies, center, radius, drop, side)
            at = _describe_surfaces(row, at, shapes, statics, center + drop * DOWN, radius, side)
            at = _describe_outlook(row, at, shapes, statics, bodies, center, radius, drop, side)
            if balls.shape[1] > 1:
                other, its_radius = _ball(balls, action, 1 - ball)
                its_drop = cast(shapes, statics, len(shapes), other, DOWN, its_radius)[0]
                _describe_pair(row, at, other - center, radius, its_radius, drop, its_drop, side)


@inlined
def _ball(balls: np.ndarray, action: int, ball: int) -> tuple[complex, float]:
    x, y, radius = balls[action, ball, 0], balls[action, ball, 1], balls[action, ball, 2]
    return complex(np.float64(x), np.float64(y)), np.float64(radius)


@inlined
def _put(row: np.ndarray, at: int, values: tuple[float, ...]) -> int:
    for index in range(len(values)):
        row[at + index] = values[index]
    return at + len(values)


@inlined
def _squash(distance: float, scale: float) -> float:
    """Keeps what is near apart, and what is far within 1."""
    return distance / (abs(distance) + scale)


@inlined
def _fall_time(distance: float) -> float:
    return math.sqrt(min(distance, SCENE_SIZE) / _UNIT)


@inlined
def _place(point: complex, side: float) -> tuple[float, float]:
    return side * (point.real - _MIDDLE) / _UNIT, (point.imag - _MIDDLE) / _UNIT


@compiled
def _describe_fall(
    row: np.ndarray, shapes: np.ndarray, statics: int, center: complex, radius: float, side: float
) -> tuple[int, float]:
    drop, ground, _ = cast(shapes, statics, len(shapes), center, DOWN, radius)
    room, normal, _ = cast(shapes, 0, statics, center, DOWN, radius)
    drop = min(drop, center.imag)
    at = _put(row, 0, _place(center, side))
    at = _put(row, at, (radius / 8 - 2, 1.5 * math.log(radius) - 4, _fall_time(drop)))
    at = _put(row, at, ((center.imag - drop - radius) / _UNIT - 1, 2 * side * ground.real))
    at = _put(row, at, (_squash(side * ground.real, 0.1), _squash(drop, 6)))
    blocked = 1.0 if room < drop else 0.0
    return _put(row, at, (blocked, blocked * side * normal.real, _fall_time(min(room, drop)))), drop


@compiled
def _describe_bodies(
    row: np.ndarray,
    at: int,
    shapes: np.ndarray,
    bodies: np.ndarray,
    center: complex,
    radius: float,
    drop: float,
    side: float,
) -> int:
    for index in (SUBJECT, TARGET):
        at = _describe_body(row, at, shapes, bodies[index], center, radius, drop, side)
    last = (-1.0, -1)
    for _ in range(_OTHERS):
        nearest = (FAR, -1)
        for index in range(TARGET + 1, len(bodies)):
            rank = (abs(bodies[index]["center"].real - center.real), index)
            nearest = rank if last < rank < nearest else nearest
        last = nearest
        if last[1] >= 0:
            _describe_body(row, at, shapes, bodies[last[1]], center, radius, drop, side)
        at += _PER_BODY
    return at


@compiled
def _describe_body(
    row: np.ndarray,
    at: int,
    shapes: np.ndarray,
    body: np.void,
    center: complex,
    radius: float,
    drop: float,
    side: float,
) -> int:
    first, end, half_size, its_drop = body["first"], body["end"], body["half_size"], body["drop"]
    offset = body["center"] - center
    across, landed = side * offset.real, offset.imag - its_drop + drop
    gap, way = nearest_point(shapes, first, end, center)
    at = _put(row, at, (across / _UNIT, offset.imag / _UNIT, _squash(across, 6)))
    at = _put(row, at, (min(max(across / (radius + half_size.real), -2), 2), _squash(landed, 16)))
    at = _put(
        row, at, (_squash(abs(across) - radius - half_size.real, 4), _squash(gap - radius, 10))
    )
    at = _put(row, at, (side * way.real, way.imag, _fall_time(drop) - _fall_time(its_drop)))
    at = _put(row, at, ((math.log(math.pi * radius**2) - body["log_area"]) / 2,))
    at = _put(row, at, (_squash(half_size.real, 20), _squash(half_size.imag, 20)))
    room, normal, hit = cast(shapes, first, end, center, DOWN, radius)
    above, needed, available = 1.0, room + its_drop, drop
    if hit < 0:
        room, normal, hit = cast(shapes, first, end, center, UP, radius)
        above, needed, available = -1.0, room + drop, its_drop
    if hit < 0:
        return at + 7
    # Whether the upper one can fall far enough to reach the lower, once that has landed.
    meets = 1.0 if available > needed - 1 else 0.0
    at = _put(row, at, (above, meets, _squash(available - needed, 10), _fall_time(room)))
    return _put(row, at, (2 * side * normal.real, meets * normal.imag, meets * _fall_time(needed)))


@compiled
def _describe_surfaces(
    row: np.ndarray,
    at: int,
    shapes: np.ndarray,
    statics: int,
    landed: complex,
    radius: float,
    side: float,
) -> int:
    """The two static shapes that are nearest to where the ball lands, and what it sees there."""
    nearest = second = (FAR, statics)
    for shape in range(statics, len(shapes)):
        rank = (nearest_point(shapes, shape, shape + 1, landed)[0], shape)
        if rank < second:
            nearest, second = (rank, nearest) if rank < nearest else (nearest, rank)
    for gap, shape in (nearest, second):
        way = nearest_point(shapes, shape, shape + 1, landed)[1]
        back, front = FAR, -FAR
        for index in range(4):
            across = side * (corner(shapes, shape, index) - landed).real
            back, front = min(back, across), max(front, across)
        bulge = shapes[shape, RADIUS]
        at = _put(row, at, (_squash(gap - radius, 10), side * way.real, way.imag))
        at = _put(row, at, (_squash(back - bulge, 20), _squash(front + bulge, 20)))
        at = _put(row, at, (_squash(bulge, 2), 1.0 if shapes[shape, COLOR] == _PURPLE else 0.0))
    for ray in _BALL_RAYS:
        way = complex(side * ray.real, ray.imag)
        at = _put(
            row,
            at,
            (2 * _squash(cast(shapes, statics, len(shapes), landed, way, radius)[0], 30) - 1,),
        )
    return at


@compiled
def _describe_outlook(
    row: np.ndarray,
    at: int,
    shapes: np.ndarray,
    statics: int,
    bodies: np.ndarray,
    center: complex,
    radius: float,
    drop: float,
    side: float,
) -> int:
    """What the green body sees, from the height at which it would come down beside the ball."""
    subject, target = bodies[SUBJECT], bodies[TARGET]
    room, normal, hit = cast(shapes, subject["first"], subject["end"], center, UP, radius)
    point = subject["center"] + DOWN * min(subject["drop"], FAR if hit < 0 else room + drop)
    size = min(subject["half_size"].real, subject["half_size"].imag) * 0.9
    to_go = target["center"] + DOWN * target["drop"] - point
    at = _put(row, at, _place(point, side))
    at = _put(
        row, at, (side * to_go.real / _UNIT, to_go.imag / _UNIT, _squash(side * to_go.real, 10))
    )
    at = _put(row, at, (_squash(subject["drop"], 10), 2 * side * subject["slope"]))
    for ray in _SUBJECT_RAYS:
        way = complex(side * ray.real, ray.imag)
        room, normal, hit = cast(shapes, statics, len(shapes), point, way, size)
        goal = 1.0 if hit >= 0 and shapes[hit, COLOR] == _PURPLE else 0.0
        at = _put(row, at, (2 * _squash(room, 40) - 1, side * normal.real, goal))
    return at


@compiled
def _describe_pair(
    row: np.ndarray,
    at: int,
    offset: complex,
    radius: float,
    its_radius: float,
    drop: float,
    its_drop: float,
    side: float,
) -> int:
    across, reach = side * offset.real, radius + its_radius
    in_line = 1.0 if abs(across) < reach else 0.0
    at = _put(row, at, (across / _UNIT, offset.imag / _UNIT, its_radius / 8 - 2, in_line))
    at = _put(row, at, (in_line * across / reach, in_line * _squash(offset.imag, 10)))
    at = _put(row, at, (_squash(length(offset) - reach, 10), _squash(abs(across) - reach, 6)))
    at = _put(row, at, (math.log(radius / its_radius), _fall_time(drop) - _fall_time(its_drop)))
    landed = offset.imag - min(its_drop, SCENE_SIZE) + drop
    return _put(row, at, (_squash(landed, 16), _squash(across, 10), _fall_time(its_drop)))
