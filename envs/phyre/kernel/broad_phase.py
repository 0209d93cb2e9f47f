"""Keeps a loose box around each shape, and a contact for each pair of boxes that overlap."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import BOX_MARGIN, HUGE, TWO, ZERO
from envs.phyre.kernel.layout import MAX_CONTACTS, Body, Box, Contact, Shape, World
from envs.phyre.kernel.motion import frame_of, start_frame_of, wake
from envs.phyre.kernel.vectors import Frame, Vector, greater, lesser, to_world
from envs.phyre.rules import MAX_VERTICES

Bounds = tuple[float, float, float, float]  # left, bottom, right, top

_TIME_SCALE = 2**20 - 2


@inlined
def overlap(a: Box, b: Box) -> bool:
    return bool(
        (a.left <= b.right) & (b.left <= a.right) & (a.bottom <= b.top) & (b.bottom <= a.top)
    )


@inlined
def empty(box: Box) -> None:
    box.left, box.bottom, box.right, box.top = HUGE, HUGE, -HUGE, -HUGE


@inlined
def cover(box: Box, other: Box) -> None:
    box.left, box.bottom = lesser(box.left, other.left), lesser(box.bottom, other.bottom)
    box.right, box.top = greater(box.right, other.right), greater(box.top, other.top)


@inlined
def _including(bounds: Bounds, point: Vector) -> Bounds:
    x, y = point.real, point.imag
    return lesser(bounds[0], x), lesser(bounds[1], y), greater(bounds[2], x), greater(bounds[3], y)


@inlined
def _bounds(shape: Shape, start: Frame, end: Frame) -> Bounds:
    """Bounds of a shape at both ends of a move."""
    bounds = HUGE, HUGE, -HUGE, -HUGE
    if shape.count == 1:
        bounds = _including(_including(bounds, start.origin), end.origin)
    else:
        for index in range(MAX_VERTICES):
            vertex = shape.vertices[index]
            bounds = _including(_including(bounds, to_world(start, vertex)), to_world(end, vertex))
    left, bottom, right, top = bounds
    return left - shape.radius, bottom - shape.radius, right + shape.radius, top + shape.radius


@inlined
def _set_box(world: World, index: int, bounds: Bounds, travel: Vector) -> None:
    """The box leaves room for two more moves like the last."""
    left, bottom, right, top = bounds
    box = world.boxes[index]
    box.left = left - BOX_MARGIN + lesser(TWO * travel.real, ZERO)
    box.bottom = bottom - BOX_MARGIN + lesser(TWO * travel.imag, ZERO)
    box.right = right + BOX_MARGIN + greater(TWO * travel.real, ZERO)
    box.top = top + BOX_MARGIN + greater(TWO * travel.imag, ZERO)
    cover(world.trails[index], box)


@compiled
def enclose(world: World, body: Body) -> None:
    """Gives a new body its first boxes."""
    for index in range(body.first_shape, body.end_shape):
        bounds = _bounds(world.shapes[index], frame_of(body), frame_of(body))
        _set_box(world, index, bounds, complex(ZERO, ZERO))


@inlined
def follow(world: World, body: Body) -> None:
    """Renews the boxes that the body's sweep has left."""
    start = start_frame_of(body)
    for index in range(body.first_shape, body.end_shape):
        bounds = _bounds(world.shapes[index], start, frame_of(body))
        left, bottom, right, top = bounds
        box = world.boxes[index]
        if (left < box.left) | (bottom < box.bottom) | (right > box.right) | (top > box.top):
            _set_box(world, index, bounds, body.origin - start.origin)
            world.moved[world.moved_count] = index
            world.moved_count += 1


@inlined
def moment(step: int, time: float, impacts: int) -> int:
    """When contacts were made, as the leading bits of their rank. A step's impacts come last in it.

    A rank depends only on the pair's own history, so that contacts from separate simulations can be
    merged into the order that one joint simulation would have given them.
    """
    within_step = int(time * _TIME_SCALE) + 1 if impacts else 0
    return ((step << 20 | within_step) << 8 | min(impacts, 255)) << 16


@compiled
def find_first_pairs(world: World) -> None:
    world.moved_count = 0
    for index in range(world.shape_count):
        if world.shapes[index].body < world.mover_count:
            world.moved[world.moved_count] = index
            world.moved_count += 1
    find_pairs(world, moment(world.step, ZERO, 0))


@compiled
def find_pairs(world: World, now: int) -> None:
    """Makes a contact wherever a renewed box newly overlaps another."""
    for position in range(world.moved_count):
        index = int(world.moved[position])
        box, body = world.boxes[index], world.shapes[index].body
        for other in range(world.shape_count):
            if overlap(box, world.boxes[other]) and world.shapes[other].body != body:
                _pair(world, min(index, other), max(index, other), now)
    world.moved_count = 0


@inlined
def _pair(world: World, first: int, second: int, now: int) -> None:
    rank = now | first << 8 | second
    if world.shapes[first].count == 1 and world.shapes[second].count > 1:
        first, second = second, first  # the polygon leads
    for index in range(world.contact_count):
        if (world.contacts[index].shape_a == first) & (world.contacts[index].shape_b == second):
            return
    contact = world.contacts[make_room(world, rank)]
    contact.rank, contact.shape_a, contact.shape_b = rank, first, second
    _describe(world, contact)
    wake(world, contact)
    note_neighbours(world, contact)


@inlined
def _describe(world: World, contact: Contact) -> None:
    """Fills in a new contact from its two shapes."""
    a, b = world.shapes[contact.shape_a], world.shapes[contact.shape_b]
    contact.body_a, contact.body_b, contact.radii = a.body, b.body, a.radius + b.radius
    mover, other = min(a.body, b.body), max(a.body, b.body)
    contact.linked = other < world.mover_count
    contact.movers = 1 << mover | (1 << other if contact.linked else 0)
    subject, target = world.subject, world.target
    contact.is_goal = (mover == min(subject, target)) & (other == max(subject, target))
    contact.count = contact.impacts = 0
    contact.missed = contact.line_on_b = False
    contact.clear_until = -HUGE


@inlined
def note_neighbours(world: World, contact: Contact) -> None:
    if contact.linked:
        world.bodies[contact.body_a].neighbours |= contact.movers
        world.bodies[contact.body_b].neighbours |= contact.movers


@compiled
def make_room(world: World, rank: int) -> int:
    """Opens the slot in which a contact of this rank belongs."""
    if world.contact_count == MAX_CONTACTS:
        world.crowded = True
        return MAX_CONTACTS - 1
    slot = int(world.contact_count)
    while slot > 0 and world.contacts[slot - 1].rank > rank:
        world.contacts[slot] = world.contacts[slot - 1]
        slot -= 1
    world.contact_count += 1
    return slot


@compiled
def drop_contact(world: World, slot: int) -> None:
    contact = world.contacts[slot]
    if contact.count:
        wake(world, contact)
    world.contact_count -= 1
    for index in range(slot, world.contact_count):
        world.contacts[index] = world.contacts[index + 1]
