"""Brings contacts up to date with their bodies' poses."""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.ball_contacts import touch_circle, touch_polygon
from envs.phyre.kernel.broad_phase import drop_contact, overlap
from envs.phyre.kernel.clearance import least_distance, note_distance
from envs.phyre.kernel.constants import EPSILON, ONE, TOUCH_MARGIN, ZERO
from envs.phyre.kernel.layout import Contact, World
from envs.phyre.kernel.motion import frame_of, wake
from envs.phyre.kernel.polygon_contacts import touch_polygons
from envs.phyre.kernel.vectors import (
    Vector,
    dot,
    midpoint,
    scaled,
    squared,
    to_local,
    to_world,
    unit,
)


class Site(NamedTuple):
    """A contact's point, in the world."""

    position: Vector
    normal: Vector  # from A to B
    distance: float  # between the cores, along the normal


@inlined
def renew_contacts(world: World) -> None:
    """Goes from the newest to the oldest, so that a body woken by one has its older ones renewed."""
    for slot in range(world.contact_count - 1, -1, -1):
        contact = world.contacts[slot]
        if not contact.movers & world.awake:
            continue
        if not overlap(world.boxes[contact.shape_a], world.boxes[contact.shape_b]):
            drop_contact(world, slot)
        elif contact.count or least_distance(world, contact) <= contact.radii + TOUCH_MARGIN:
            note_distance(world, contact, update_contact(world, contact))
        else:
            contact.missed = False


@compiled
def update_contact(world: World, contact: Contact) -> float:
    """Finds the contact's points. Returns the distance between the cores, or less."""
    a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
    touched = contact.count > 0
    if a.round:
        distance = touch_circle(contact, b.origin - a.origin, contact.radii)
    elif b.round:
        center = to_local(frame_of(a), b.origin)
        distance = touch_polygon(contact, world.shapes[contact.shape_a], center, contact.radii)
    else:
        distance = touch_polygons(world, contact)
    contact.missed = False
    if touched != (contact.count > 0):
        wake(world, contact)
    return distance


@inlined
def site_on_core(world: World, contact: Contact, slot: int) -> Site:
    """A point on the core that does not own the line, or midway between two circles' centres."""
    a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
    if a.round:
        normal = unit(b.origin - a.origin)
        return Site(midpoint(a.origin, b.origin), normal, dot(b.origin - a.origin, normal))
    owner, guest = (b, a) if contact.line_on_b else (a, b)
    position = b.origin if b.round else to_world(frame_of(guest), contact.points[slot].local)
    outward = owner.rotation * contact.line_normal
    distance = dot(position - to_world(frame_of(owner), contact.line_point), outward)
    return Site(position, -outward if contact.line_on_b else outward, distance)


@inlined
def site_on_surfaces(world: World, contact: Contact, slot: int) -> Site:
    """A point midway between the two surfaces."""
    a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
    radius_a, radius_b = world.shapes[contact.shape_a].radius, world.shapes[contact.shape_b].radius
    position, normal, distance = site_on_core(world, contact, slot)
    if a.round:
        if squared(b.origin - a.origin) <= EPSILON * EPSILON:
            normal = complex(ONE, ZERO)
        on_a, on_b = a.origin + scaled(radius_a, normal), b.origin - scaled(radius_b, normal)
        return Site(midpoint(on_a, on_b), normal, distance)
    # A line is on B only between polygons, whose radii are equal.
    outward = -normal if contact.line_on_b else normal
    on_owner = position + scaled(radius_a - distance, outward)
    return Site(midpoint(on_owner, position - scaled(radius_b, outward)), normal, distance)
