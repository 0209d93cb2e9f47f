"""The narrowest gap between two cores.

A span joins a vertex of A to a vertex of B. Seen as points, all the spans fill a convex polygon, whose
distance from zero is the gap. Each side of it comes from a face of A, a face of B, or one of each if
they are parallel. With so few faces there is no need to search: the nearest point is on the side
that comes from the face with the widest clearance.
"""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import ONE, PARALLEL_ANGLE, ZERO
from envs.phyre.kernel.layout import Contact, World
from envs.phyre.kernel.motion import frame_at
from envs.phyre.kernel.polygon_contacts import widest_gap
from envs.phyre.kernel.shapes import Feature, farthest_along
from envs.phyre.kernel.vectors import (
    Frame,
    Vector,
    cross,
    dot,
    left_of,
    length,
    right_of,
    rotated,
    scaled,
    seen_from,
    to_world,
    unit,
    unrotated,
)


class Gap(NamedTuple):
    """It lies between a feature of one shape, the owner, and a vertex of the other, the guest."""

    width: float  # zero if the cores intersect
    owner: int  # both are indices of shapes
    guest: int
    feature: Feature
    direction: Vector  # from a corner, in the world; from a face, its normal in the owner's frame


class _Posed(NamedTuple):
    shape: int
    frame: Frame


class _Span(NamedTuple):
    vertex_a: int
    vertex_b: int
    start: Vector  # all three in the world
    end: Vector
    offset: Vector


_Side = tuple[_Span, _Span]  # its right end and its left, looking from A to B


@compiled
def narrowest_gap(world: World, contact: Contact, share: float) -> Gap:
    """The gap between a contact's shapes, part of the way through their sweeps."""
    a = _Posed(int(contact.shape_a), frame_at(world.bodies[contact.body_a], share))
    b = _Posed(int(contact.shape_b), frame_at(world.bodies[contact.body_b], share))
    right, left = _nearest_side(world, a, b)
    along = left.offset - right.offset
    to_right, to_left = -dot(right.offset, along), dot(left.offset, along)
    if to_right <= ZERO or to_left <= ZERO:
        span = right if to_right <= ZERO else left
        corner = Feature(span.vertex_a, False)
        return Gap(length(span.offset), a.shape, b.shape, corner, unit(span.offset))
    width = _width_across((right, left), to_right, to_left)
    if right.vertex_a != left.vertex_a:
        normal = world.shapes[a.shape].normals[left.vertex_a]
        return Gap(width, a.shape, b.shape, Feature(left.vertex_a, True), normal)
    normal = world.shapes[b.shape].normals[left.vertex_b]
    return Gap(width, b.shape, a.shape, Feature(left.vertex_b, True), normal)


@inlined
def _width_across(side: _Side, to_right: float, to_left: float) -> float:
    """Many tasks start with cores that just touch. This rounding decides which of them have a gap."""
    right, left = side
    if cross(right.offset, left.offset) < ZERO:
        return ZERO
    scale = ONE / (to_left + to_right)
    of_right, of_left = to_left * scale, to_right * scale
    on_a = scaled(of_right, right.start) + scaled(of_left, left.start)
    on_b = scaled(of_right, right.end) + scaled(of_left, left.end)
    return length(on_b - on_a)


@inlined
def _nearest_side(world: World, a: _Posed, b: _Posed) -> _Side:
    across = _clearest_normal(world, a, b)
    tilt = scaled(PARALLEL_ANGLE, left_of(across))
    side = _shortest(world, a, b, across + tilt), _shortest(world, a, b, across - tilt)
    if side[0].vertex_a != side[1].vertex_a and side[0].vertex_b != side[1].vertex_b:
        side = _break_tie(world, a, b, side, across)
    return _bent(world, a, b, side)


@inlined
def _break_tie(world: World, a: _Posed, b: _Posed, side: _Side, across: Vector) -> _Side:
    """Parallel faces put four spans on one side, and any two around the nearest point would do.

    The choice only changes rounding. This one was fitted to what the official tasks need: the outer
    two, unless an inner one is singled out by the span between the shapes' first vertices.
    """
    first = _span(world, a, b, 0, 0)
    opposite = _shortest(world, a, b, first.offset)
    if _lies_on(side, opposite):
        return _cut_at(opposite, side)
    if dot(opposite.offset - first.offset, across) == ZERO:
        return _cut_at(_shortest(world, a, b, across), side)
    return side


@inlined
def _lies_on(side: _Side, span: _Span) -> bool:
    right, left = side
    on_a = span.vertex_a in (right.vertex_a, left.vertex_a)
    return on_a and span.vertex_b in (right.vertex_b, left.vertex_b)


@inlined
def _bent(world: World, a: _Posed, b: _Posed, side: _Side) -> _Side:
    """Faces that are only nearly parallel make two sides, with a slight bend. Keeps the nearer."""
    right, left = side
    along = left.offset - right.offset
    bend = _shortest(world, a, b, right_of(along))
    return _cut_at(bend, side) if cross(along, bend.offset - left.offset) > ZERO else side


@inlined
def _cut_at(span: _Span, side: _Side) -> _Side:
    """Of the two parts into which a span divides a side, the one nearer to zero."""
    right, left = side
    return (span, left) if dot(span.offset, left.offset - right.offset) < ZERO else (right, span)


@inlined
def _clearest_normal(world: World, a: _Posed, b: _Posed) -> Vector:
    """The direction, from A to B, of the face that the other shape clears by most."""
    shape_a, shape_b = world.shapes[a.shape], world.shapes[b.shape]
    face_a, gap_a = widest_gap(shape_a, shape_b, seen_from(b.frame, a.frame))
    if shape_b.count > 1:
        face_b, gap_b = widest_gap(shape_b, shape_a, seen_from(a.frame, b.frame))
        if gap_b > gap_a:
            return -rotated(b.frame, shape_b.normals[face_b])
    return rotated(a.frame, shape_a.normals[face_a])


@compiled
def _shortest(world: World, a: _Posed, b: _Posed, direction: Vector) -> _Span:
    """The span that goes least far in a direction."""
    of_a = farthest_along(world.shapes[a.shape].vertices, unrotated(a.frame.rotation, direction))
    of_b = farthest_along(world.shapes[b.shape].vertices, unrotated(b.frame.rotation, -direction))
    return _span(world, a, b, of_a, of_b)


@inlined
def _span(world: World, a: _Posed, b: _Posed, vertex_a: int, vertex_b: int) -> _Span:
    start = to_world(a.frame, world.shapes[a.shape].vertices[vertex_a])
    end = to_world(b.frame, world.shapes[b.shape].vertices[vertex_b])
    return _Span(vertex_a, vertex_b, start, end, end - start)
