"""The response to a contact, and the collisions of cloth and rope with themselves."""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, dot, minus, scaled
from envs.soft.kernel.layout import ONE, PARTING_SPEED, TINY, ZERO, Particles, add, at


@inlined
def response(
    normal: Vector, depth: float, push: float, velocity: Vector, friction: float, duration: float
) -> tuple[Vector, Vector]:
    """The changes in relative position and velocity, with no bounce and with Coulomb friction.

    `push` is the part of the overlap's `depth` that is undone at once.
    """
    closing = -dot(velocity, normal)
    stopped = min(depth / duration, max(closing + PARTING_SPEED, ZERO))
    sliding = along(velocity, normal, closing)
    braked = scaled(
        sliding, -min(friction * stopped / math.sqrt(dot(sliding, sliding) + TINY), ONE)
    )
    return along(scaled(normal, push), braked, duration), along(braked, normal, stopped)


@compiled
def collide_pairs(particles: Particles, pairs: np.ndarray, material: Any, duration: float) -> None:
    position, velocity, weight = particles.position, particles.velocity, particles.inverse_mass
    diameter, friction = material.diameter, material.self_friction
    relaxation, most_push = material.self_relaxation, material.self_push * duration
    for index in range(len(pairs)):
        i, j = pairs[index, 0], pairs[index, 1]
        apart = minus(at(position, i), at(position, j))
        squared = dot(apart, apart)
        if squared < diameter * diameter:
            distance = math.sqrt(squared + TINY)
            normal, relative = (
                scaled(apart, ONE / distance),
                minus(at(velocity, i), at(velocity, j)),
            )
            depth = diameter - distance
            push = min(relaxation * depth, most_push)
            moved, sped = response(normal, depth, push, relative, friction, duration)
            share = ONE / (weight[i] + weight[j] + TINY)
            add(position, i, moved, share * weight[i])
            add(position, j, moved, -share * weight[j])
            add(velocity, i, sped, share * weight[i])
            add(velocity, j, sped, -share * weight[j])
