"""Where two polygons touch: at the ends of the stretch of one's edge that lies over a face of the other.

The polygon with that face is the owner, and the one with the edge is the guest.
"""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import FACE_PREFERENCE, HUGE, SKINS, ZERO
from envs.phyre.kernel.layout import Contact, Shape, World
from envs.phyre.kernel.motion import frame_of
from envs.phyre.kernel.shapes import after, farthest_along, middle_of, vertex_after
from envs.phyre.kernel.vectors import (
    Frame,
    Vector,
    dot,
    greater,
    left_of,
    lesser,
    right_of,
    scaled,
    seen_from,
    to_local,
    to_world,
    unrotated,
)
from envs.phyre.rules import MAX_VERTICES

# Features are numbered with a polygon's corners first, and then its faces.
_FACE, _FEATURES = MAX_VERTICES, 2 * MAX_VERTICES


class _End(NamedTuple):
    """An end of the stretch, in the world, and the two features that meet there."""

    position: Vector
    of_owner: int
    of_guest: int


class _Load(NamedTuple):
    """What a point carried before this update."""

    features: int
    normal_impulse: float
    friction_impulse: float


@compiled
def touch_polygons(world: World, contact: Contact) -> float:
    """Returns the distance between the cores, or less."""
    a, b = world.shapes[contact.shape_a], world.shapes[contact.shape_b]
    frame_a, frame_b = frame_of(world.bodies[a.body]), frame_of(world.bodies[b.body])
    face_a, gap_a = widest_gap(a, b, seen_from(frame_b, frame_a))
    if gap_a > SKINS:
        contact.count = 0
        return gap_a
    face_b, gap_b = widest_gap(b, a, seen_from(frame_a, frame_b))
    if gap_b > SKINS:
        contact.count = 0
        return gap_b
    contact.line_on_b = gap_b > gap_a + FACE_PREFERENCE
    if contact.line_on_b:
        _rest_on_face(contact, b, frame_b, face_b, a, frame_a)
    else:
        _rest_on_face(contact, a, frame_a, face_a, b, frame_b)
    return greater(gap_a, gap_b)


@inlined
def widest_gap(owner: Shape, guest: Shape, frame: Frame) -> tuple[int, float]:
    """The face that the whole guest clears by most, and by how much.

    `frame` is the owner's, as seen from the guest.
    """
    best, widest = 0, -HUGE
    for face in range(MAX_VERTICES):
        normal, corner = frame.rotation * owner.normals[face], to_world(frame, owner.vertices[face])
        gap = HUGE
        for vertex in range(MAX_VERTICES):
            gap = lesser(gap, dot(normal, guest.vertices[vertex] - corner))
        if gap > widest:
            best, widest = face, gap
    return best, widest


@inlined
def _rest_on_face(
    contact: Contact, owner: Shape, frame: Frame, face: int, guest: Shape, guest_frame: Frame
) -> None:
    contact.line_normal, contact.line_point = owner.normals[face], middle_of(owner, face)
    along = frame.rotation * left_of(contact.line_normal)
    outward = right_of(along)
    first, last = to_world(frame, owner.vertices[face]), to_world(frame, vertex_after(owner, face))

    # The guest's edge runs against the face: its head is toward `first`, and its tail toward `last`.
    facing = unrotated(guest_frame.rotation, frame.rotation * contact.line_normal)
    edge = farthest_along(guest.normals, -facing)
    tail = _End(to_world(guest_frame, guest.vertices[edge]), _FACE + face, edge)
    head = _End(to_world(guest_frame, vertex_after(guest, edge)), _FACE + face, after(guest, edge))

    loads = _load_of(contact, 0), _load_of(contact, 1)
    contact.count = 0
    of_tail, of_head = _overhang(tail, -along, first), _overhang(head, -along, first)
    if of_head > ZERO:
        if of_tail >= ZERO:
            return
        head = _End(_cut(tail, head, of_tail, of_head), face, _FACE + edge)
    of_tail, of_head = _overhang(tail, along, last), _overhang(head, along, last)
    ends = tail, head
    if of_tail > ZERO:
        if of_head >= ZERO:
            return
        ends = head, _End(_cut(tail, head, of_tail, of_head), after(owner, face), _FACE + edge)
    for end in ends:
        if dot(outward, end.position) - dot(outward, first) <= SKINS:
            _add_point(contact, to_local(guest_frame, end.position), end, loads)


@inlined
def _overhang(end: _End, direction: Vector, corner: Vector) -> float:
    """How far an end sticks out past a corner of the face, and past the skins."""
    return dot(direction, end.position) - (SKINS + dot(direction, corner))


@inlined
def _cut(tail: _End, head: _End, of_tail: float, of_head: float) -> Vector:
    """The place between two ends at which the overhang is zero."""
    return tail.position + scaled(of_tail / (of_tail - of_head), head.position - tail.position)


@inlined
def _load_of(contact: Contact, slot: int) -> _Load:
    point = contact.points[slot]
    features = int(point.features) if slot < contact.count else -1
    return _Load(features, point.normal_impulse, point.friction_impulse)


@inlined
def _add_point(contact: Contact, local: Vector, end: _End, loads: tuple[_Load, _Load]) -> None:
    """A point at which the same two features met before takes over the impulses from then."""
    point = contact.points[contact.count]
    contact.count += 1
    of_a, of_b = (end.of_guest, end.of_owner) if contact.line_on_b else (end.of_owner, end.of_guest)
    point.local, point.features = local, of_a * _FEATURES + of_b
    point.normal_impulse = point.friction_impulse = ZERO
    for load in loads:
        if load.features == point.features:
            point.normal_impulse = load.normal_impulse
            point.friction_impulse = load.friction_impulse
