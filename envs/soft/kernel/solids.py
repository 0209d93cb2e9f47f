"""Pickers and the walls of cups: how they move, and how they push particles."""

import math
from typing import Any, NamedTuple

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES, bits_of, load, where
from envs.core.vectors import (
    Vector,
    along,
    cross,
    dot,
    minus,
    plus,
    scaled,
    turned,
    turned_back,
    vector,
)
from envs.soft.kernel.contacts import response
from envs.soft.kernel.layout import (
    ONE,
    TICK,
    ZERO,
    Particles,
    block_at,
    either,
    put_block,
    real,
    single,
)

_NUDGE = real(1e-9)  # m; gives a direction where there is no distance
_SLACK = real(1.01)  # for rounding


class Shape(NamedTuple):
    """A solid in float32, and in registers."""

    position: Vector
    rotation: tuple[float, ...]
    half_sides: Vector
    radius: float


@inlined
def shape_of(solid: Any) -> Shape:
    rows = solid.rotation
    rotation = single(rows[:3]) + single(rows[3:6]) + single(rows[6:])
    return Shape(single(solid.position), rotation, single(solid.half_sides), real(solid.radius))


@inlined
def distance_to(shape: Shape, point: Vector) -> tuple[float, Vector]:
    """The signed distance of a block of points from the shape, and the outward normal at each."""
    own, (x, y, z) = _in_frame_of(shape, point)
    # Inside, only the nearest face counts.
    deepest = min(max(x, max(y, z)), ZERO)
    beyond = _beyond(x, deepest), _beyond(y, deepest), _beyond(z, deepest)
    length = math.sqrt(dot(beyond, beyond))
    outward = (
        math.copysign(beyond[0], own[0]),
        math.copysign(beyond[1], own[1]),
        math.copysign(beyond[2], own[2]),
    )
    return length + deepest - shape.radius, turned(shape.rotation, scaled(outward, ONE / length))


@inlined
def may_be_within(shape: Shape, point: Vector, distance: float) -> bool:
    """A quick test, which is false only if every point of the block is further than `distance`."""
    x, y, z = _in_frame_of(shape, point)[1]
    return bits_of(max(x, max(y, z)) < _SLACK * (distance + shape.radius)) != 0


@inlined
def _in_frame_of(shape: Shape, point: Vector) -> tuple[Vector, Vector]:
    """The point, and how far it is beyond each pair of faces."""
    own = turned_back(shape.rotation, minus(point, shape.position))
    return own, minus((abs(own[0]), abs(own[1]), abs(own[2])), shape.half_sides)


@inlined
def _beyond(excess: float, deepest: float) -> float:
    return max(excess, ZERO) + where(excess >= deepest, _NUDGE, ZERO)


@compiled
def push_particles(
    particles: Particles, solid: Any, material: Any, duration: float, first: int, end: int
) -> None:
    shape, gap, friction = shape_of(solid), material.gap, material.friction
    speed = scaled(single(solid.shift), real(1 / TICK))
    spin = scaled(single(solid.turn), real(1 / TICK))
    for i in range(first, end, LANES):
        position = block_at(particles.position, i)
        if not may_be_within(shape, position, gap):
            continue
        distance, normal = distance_to(shape, position)
        touching = (distance < gap) & (load(particles.inverse_mass, i, LANES) > ZERO)
        if bits_of(touching):
            velocity = block_at(particles.velocity, i)
            surface = plus(speed, cross(spin, minus(position, shape.position)))
            relative = minus(velocity, surface)
            depth = gap - distance
            push = min(depth, material.push * duration)
            moved, sped = response(normal, depth, push, relative, friction, duration)
            put_block(particles.position, i, either(touching, plus(position, moved), position))
            put_block(particles.velocity, i, either(touching, plus(velocity, sped), velocity))


@compiled
def set_motion(solid: Any, move: np.ndarray) -> None:
    """Sets the tick's motion from a translation and a rotation vector."""
    for axis in range(3):
        start = solid.position[axis]
        solid.shift[axis] = min(max(start + move[axis], solid.low[axis]), solid.high[axis]) - start
        solid.turn[axis] = move[3 + axis]


@compiled
def move_solid(solid: Any, share: float) -> None:
    for axis in range(3):
        solid.position[axis] += share * solid.shift[axis]
    turn = scaled(vector(solid.turn), share)
    angle = math.sqrt(dot(turn, turn))
    if angle > 0:
        pole, rows = scaled(turn, 1 / angle), solid.rotation
        for column in range(3):  # Rodrigues' formula
            old = rows[column], rows[3 + column], rows[6 + column]
            new = along(scaled(old, math.cos(angle)), cross(pole, old), math.sin(angle))
            new = along(new, pole, dot(pole, old) * (1 - math.cos(angle)))
            rows[column], rows[3 + column], rows[6 + column] = new
