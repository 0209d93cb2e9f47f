"""A substep's start and end: positions are predicted, and then velocities and the floor follow.

Each function works on the blocks of particles from `first` to `end`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES, load, where
from envs.core.vectors import Vector, along, dot, minus
from envs.soft.kernel.layout import (
    GRAVITY,
    ONE,
    TICK,
    TINY,
    TOP_SPEED,
    ZERO,
    Particles,
    block_at,
    either,
    put_block,
    real,
)


class Substep(NamedTuple):
    duration: float
    kept: float  # the share of a velocity that damping leaves
    fall: float  # m/s
    gap: float
    friction: float


@inlined
def substep_of(material: Any, duration: float) -> Substep:
    kept, fall = real(1 - material.damping * duration), real(GRAVITY * duration)
    return Substep(duration, kept, fall, material.gap, material.floor_friction)


@compiled
def predict(
    particles: Particles, predicted: np.ndarray, step: Substep, first: int, end: int
) -> None:
    for i in range(first, end, LANES):
        position, velocity, free = _read(particles, i)
        position, velocity = _predicted(position, velocity, free, step)
        _write(particles, i, position, velocity)
        put_block(predicted, i, position)


@compiled
def finish_substep(
    particles: Particles, predicted: np.ndarray, step: Substep, first: int, end: int, again: bool
) -> None:
    """Ends a substep. With `again`, it also begins the next, which saves a pass over the particles.

    Velocities gain only the corrections: a substep's fall is too short for float32 positions.
    """
    for i in range(first, end, LANES):
        position, velocity, free = _read(particles, i)
        velocity = along(velocity, minus(position, block_at(predicted, i)), ONE / step.duration)
        position, velocity = _with_floor(position, velocity, free, step)
        if again:
            position, velocity = _predicted(position, velocity, free, step)
            put_block(predicted, i, position)
        _write(particles, i, position, velocity)


@compiled
def note_positions(particles: Particles, copy: np.ndarray, first: int, end: int) -> None:
    for i in range(first, end, LANES):
        put_block(copy, i, block_at(particles.position, i))


@compiled
def end_tick(
    particles: Particles, start: np.ndarray, step: Substep, sleep_speed: float, first: int, end: int
) -> None:
    """Puts slow particles back where the tick began, or their creep would flatten a heap."""
    least = real(sleep_speed * TICK) ** 2
    for i in range(first, end, LANES):
        position, velocity, free = _read(particles, i)
        position, velocity = _with_floor(position, velocity, free, step)
        moved = minus(position, block_at(start, i))
        asleep = (dot(moved, moved) < least) & free
        position = either(asleep, minus(position, moved), position)
        _write(particles, i, position, either(asleep, (ZERO, ZERO, ZERO), velocity))


@inlined
def _predicted(
    position: Vector, velocity: Vector, free: Any, step: Substep
) -> tuple[Vector, Vector]:
    """Pinned particles keep their velocity, which is that of the picker that holds them."""
    x, y, z = velocity
    velocity = (
        x + where(free, _limited(x * step.kept) - x, ZERO),
        y + where(free, _limited(y * step.kept - step.fall) - y, ZERO),
        z + where(free, _limited(z * step.kept) - z, ZERO),
    )
    return along(position, velocity, step.duration), velocity


@inlined
def _limited(speed: float) -> float:
    return min(max(speed, -TOP_SPEED), TOP_SPEED)


@inlined
def _with_floor(
    position: Vector, velocity: Vector, free: Any, step: Substep
) -> tuple[Vector, Vector]:
    (x, y, z), duration = velocity, step.duration
    stopped = min(max(step.gap - position[1], ZERO) * (ONE / duration), max(-y, ZERO))
    braked = min(step.friction * stopped / math.sqrt(x * x + z * z + TINY), ONE)
    braked = where(free, braked, ZERO)
    position = (
        position[0] - braked * x * duration,
        max(position[1], step.gap),
        position[2] - braked * z * duration,
    )
    return position, (x - braked * x, y + stopped, z - braked * z)


@inlined
def _read(particles: Particles, i: int) -> tuple[Vector, Vector, Any]:
    free = load(particles.inverse_mass, i, LANES) > ZERO
    return block_at(particles.position, i), block_at(particles.velocity, i), free


@inlined
def _write(particles: Particles, i: int, position: Vector, velocity: Vector) -> None:
    put_block(particles.position, i, position)
    put_block(particles.velocity, i, velocity)
