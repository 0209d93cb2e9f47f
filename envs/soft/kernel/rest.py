"""Skips the ticks of a body that lies still, with nothing near it.

A tick is skipped only if the last one began in the same state and left that unchanged. So skipping
changes no result, and a saved state need not say whether the body was at rest.
"""

import math

import numpy as np

from envs.core.jit import compiled
from envs.core.lanes import LANES, bits_of, load
from envs.core.vectors import dot, minus, vector
from envs.soft.kernel.layout import ZERO, Particles, among_first, at, block_at, put, real
from envs.soft.kernel.solids import distance_to, shape_of

_CLEARANCE = 0.005  # m; far more than a sleeping particle strays within a tick


@compiled
def is_left_alone(particles: Particles, solids: np.ndarray, gap: float) -> bool:
    """Whether no particle is held, and no solid comes near any in this tick."""
    for i in range(0, particles.size, LANES):
        pinned = ZERO >= load(particles.inverse_mass, i, LANES)  # noqa: SIM300
        if bits_of(pinned & among_first(particles.size - i)):
            return False
    for index in range(len(solids)):
        solid, shape = solids[index], shape_of(solids[index])
        shift, turn, sides = vector(solid.shift), vector(solid.turn), vector(solid.half_sides)
        sweep = math.sqrt(dot(shift, shift)) + math.sqrt(dot(turn, turn) * dot(sides, sides))
        for i in range(0, particles.size, LANES):
            distance = distance_to(shape, block_at(particles.position, i))[0]
            near = distance < real(gap + sweep + _CLEARANCE)
            if bits_of(near & among_first(particles.size - i)):
                return False
    return True


@compiled
def count_moving(particles: Particles, most: int) -> int:
    """The number of particles that have a velocity. The count stops once it exceeds `most`."""
    moving = 0
    for i in range(particles.size):
        velocity = at(particles.velocity, i)
        moving += dot(velocity, velocity) > 0
        if moving > most:
            break
    return moving


@compiled
def is_at(particles: Particles, places: np.ndarray) -> bool:
    for i in range(0, particles.size, LANES):
        x, y, z = minus(block_at(particles.position, i), block_at(places, i))
        if bits_of((abs(x) + abs(y) + abs(z) > ZERO) & among_first(particles.size - i)):
            return False
    return True


@compiled
def put_to_sleep(particles: Particles, start: np.ndarray) -> None:
    for i in range(particles.size):
        put(particles.position, i, at(start, i))
        put(particles.velocity, i, (ZERO, ZERO, ZERO))
