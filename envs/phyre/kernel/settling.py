"""Recognises a scene in which nothing more will happen: each body is asleep or out of reach."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.broad_phase import overlap
from envs.phyre.kernel.constants import (
    GRAVITY,
    HALF,
    HUGE,
    LEVEL_SLOPE,
    QUARTER,
    ROLLING_SLIP,
    SAFETY_FACTOR,
    SAFETY_MARGIN,
    TIME_STEP,
    ZERO,
)
from envs.phyre.kernel.layout import Checkpoint, World
from envs.phyre.kernel.motion import frame_of
from envs.phyre.kernel.shapes import vertex_after
from envs.phyre.kernel.vectors import greater, lesser, squared, to_world


@compiled
def nothing_meets(
    world: World, present: int, recorded: Checkpoint, absent: int, steps: int
) -> bool:
    """Whether the present movers surely touch nothing new for so many steps."""
    for mover in range(world.mover_count):
        body = world.bodies[mover]
        if not holds(world.awake, mover):
            for index in range(body.first_shape, body.end_shape):
                world.ways[index] = world.boxes[index]
        elif not (_rolls_freely(world, mover, steps) or _stays_low(world, mover)):
            return False
    for index in range(world.shape_count):
        owner = world.shapes[index].body
        if owner >= world.mover_count or not holds(present, owner):
            continue
        for other in range(world.shape_count):
            its_owner = world.shapes[other].body
            if its_owner >= world.mover_count or its_owner == owner:
                continue
            if holds(absent, its_owner):
                if overlap(world.ways[index], recorded.trails_ahead[other]):
                    return False
            elif holds(world.awake, owner) and overlap(world.ways[index], world.ways[other]):
                return False
    return True


@inlined
def _stays_low(world: World, mover: int) -> bool:
    """A ball that meets only static things gains no energy. Its way is all below what that allows."""
    body = world.bodies[mover]
    if not body.round or mover == world.subject or mover == world.target:
        return False
    radius = world.shapes[body.first_shape].radius
    energy = HALF * squared(body.velocity) + QUARTER * (body.spin * radius) * (body.spin * radius)
    way = world.ways[body.first_shape]
    way.left, way.bottom, way.right = -HUGE, -HUGE, HUGE
    way.top = body.center.imag + radius + SAFETY_FACTOR * energy / -GRAVITY + SAFETY_MARGIN
    return True


@inlined
def _rolls_freely(world: World, mover: int, steps: int) -> bool:
    """Whether a ball rolls on level static ground that is clear ahead. Notes the way that it needs.

    Such a ball only slows down, so its present speed bounds how far it gets.
    """
    body, support = world.bodies[mover], -1
    if not body.round or abs(body.velocity.imag) > ROLLING_SLIP:
        return False
    radius = world.shapes[body.first_shape].radius
    if abs(body.velocity.real + body.spin * radius) > ROLLING_SLIP + ROLLING_SLIP * abs(body.spin):
        return False
    for index in range(world.contact_count):
        contact = world.contacts[index]
        if contact.count and mover in (contact.body_a, contact.body_b):
            if support >= 0 or contact.linked or world.bodies[contact.body_a].round:
                return False
            support = index
    if support < 0:
        return False

    travel = body.velocity.real * TIME_STEP * np.float32(steps) * SAFETY_FACTOR
    first = body.center.real + lesser(travel, ZERO) - SAFETY_MARGIN
    last = body.center.real + greater(travel, ZERO) + SAFETY_MARGIN
    ground = world.contacts[support].shape_a
    if not _is_level_between(world, ground, first, last, body.center.imag):
        return False
    way = world.ways[body.first_shape]
    way.left, way.right = first - radius, last + radius
    way.bottom, way.top = body.center.imag - radius, body.center.imag + radius
    for other in range(world.shape_count):
        static = world.shapes[other].body >= world.mover_count
        if static and other != ground and overlap(way, world.boxes[other]):
            return False
    way.bottom, way.top = way.bottom - SAFETY_MARGIN, way.top + SAFETY_MARGIN
    return True


@inlined
def _is_level_between(world: World, index: int, first: float, last: float, below: float) -> bool:
    shape = world.shapes[index]
    frame = frame_of(world.bodies[shape.body])
    for face in range(shape.count):
        normal = frame.rotation * shape.normals[face]
        if normal.imag > ZERO and abs(normal.real) < LEVEL_SLOPE:
            right, left = (
                to_world(frame, shape.vertices[face]),
                to_world(frame, vertex_after(shape, face)),
            )
            return left.real < first and last < right.real and left.imag < below
    return False
