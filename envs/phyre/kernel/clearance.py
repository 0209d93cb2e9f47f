"""Cheap proofs that two shapes stay apart, which spare looking for their points or their impact."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import (
    BOUND_MARGIN,
    HALF,
    HUGE,
    IMPACT_DEPTH,
    IMPACT_TOLERANCE,
    QUARTER,
    SLOP,
    TWO,
)
from envs.phyre.kernel.layout import Body, Contact, Shape, World
from envs.phyre.kernel.motion import frame_of, start_frame_of
from envs.phyre.kernel.vectors import (
    Frame,
    Vector,
    dot,
    greater,
    length,
    lesser,
    seen_from,
    squared,
    to_local,
    to_world,
)
from envs.phyre.rules import MAX_VERTICES

# A curve strays from its chord by at most this times its largest second derivative.
_SAG = HALF * QUARTER


@inlined
def note_distance(world: World, contact: Contact, distance: float) -> None:
    """Remembers how far apart the cores are at the end of their bodies' sweeps."""
    if world.shortcuts:
        contact.clear_until = _odometers(world, contact) + distance


@inlined
def least_distance(world: World, contact: Contact) -> float:
    """The cores have been at least this far apart ever since their distance was noted."""
    distance: float = contact.clear_until - _odometers(world, contact)
    return distance


@inlined
def _odometers(world: World, contact: Contact) -> float:
    total: float = world.bodies[contact.body_a].odometer + world.bodies[contact.body_b].odometer
    return total


@inlined
def impact_distance(contact: Contact) -> float:
    """The distance between the cores at which a sweep is stopped."""
    return greater(SLOP, contact.radii - IMPACT_DEPTH)


@inlined
def stays_clear(world: World, contact: Contact) -> bool:
    """Whether a mover's sweep surely has no impact on a static shape."""
    if not world.shortcuts:
        return False
    needed = impact_distance(contact) + IMPACT_TOLERANCE + BOUND_MARGIN
    if least_distance(world, contact) > needed:
        return True
    a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
    shape_a, shape_b = world.shapes[contact.shape_a], world.shapes[contact.shape_b]
    if b.round and not a.dynamic:
        start, end = to_local(frame_of(a), b.start_center), to_local(frame_of(a), b.center)
        on_face = contact.count > 0 and not a.round
        if on_face and _above(contact.line_normal, contact.line_point, start, end, needed):
            return True
        return _segment_is_clear(shape_a, start, end, needed)
    if a.round:
        return _segment_is_clear(shape_a, b.center - a.start_center, b.center - a.center, needed)
    if a.dynamic:
        return _polygon_is_clear(a, shape_a, b, shape_b, needed)
    return _polygon_is_clear(b, shape_b, a, shape_a, needed)


@inlined
def _above(normal: Vector, point: Vector, start: Vector, end: Vector, needed: float) -> bool:
    return lesser(dot(normal, start - point), dot(normal, end - point)) > needed


@inlined
def _segment_is_clear(shape: Shape, start: Vector, end: Vector, needed: float) -> bool:
    """Whether a circle's centre keeps its distance, on a path given in the shape's frame."""
    if shape.count > 1:
        for index in range(MAX_VERTICES):
            if _above(shape.normals[index], shape.vertices[index], start, end, needed):
                return True
    nearest = shape.vertices[0]
    for index in range(1, MAX_VERTICES):
        if squared(end - shape.vertices[index]) < squared(end - nearest):
            nearest = shape.vertices[index]
    axis, extent = end - nearest, -HUGE
    for index in range(MAX_VERTICES):
        extent = greater(extent, dot(axis, shape.vertices[index] - nearest))
    return lesser(dot(axis, start - nearest), squared(axis)) - extent > needed * length(axis)


@compiled
def _polygon_is_clear(
    mover: Body, shape: Shape, fixed: Body, obstacle: Shape, needed: float
) -> bool:
    start, end, still = start_frame_of(mover), frame_of(mover), frame_of(fixed)
    turn = abs(mover.angle - mover.start_angle)
    if obstacle.count > 1:
        sag = _SAG * turn * turn * mover.reach
        if _face_parts(
            obstacle, shape, seen_from(still, start), seen_from(still, end), needed + sag
        ):
            return True
    travel = length(mover.center - mover.start_center)
    span = length(fixed.center - mover.center) + fixed.reach + travel
    sag = _SAG * turn * (turn * span + TWO * travel)
    return _face_parts(
        shape, obstacle, seen_from(start, still), seen_from(end, still), needed + sag
    )


@inlined
def _face_parts(owner: Shape, other: Shape, start: Frame, end: Frame, needed: float) -> bool:
    """Whether the other shape is far enough outside one face at both ends of its move."""
    for face in range(MAX_VERTICES):
        normal, corner = owner.normals[face], owner.vertices[face]
        for index in range(MAX_VERTICES):
            before, after = (
                to_world(start, other.vertices[index]),
                to_world(end, other.vertices[index]),
            )
            if not _above(normal, corner, before, after, needed):
                break
        else:
            return True
    return False
