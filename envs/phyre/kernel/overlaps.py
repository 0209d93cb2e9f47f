"""Moves the bodies of the listed contacts apart where they overlap. Velocities are left alone."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import MAX_CORRECTION, POSITION_ITERATIONS, SLOP
from envs.phyre.kernel.contacts import Site, site_on_core
from envs.phyre.kernel.layout import Body, Contact, World
from envs.phyre.kernel.motion import place
from envs.phyre.kernel.vectors import Vector, cross, lesser, scaled


@compiled
def separate(world: World, stiffness: float, allowed: float) -> bool:
    """Returns whether a pass came that found no overlap deeper than `allowed`.

    A pass removes the share `stiffness` of each overlap.
    """
    for _ in range(POSITION_ITERATIONS):
        settled = True
        for index in range(world.constraint_count):
            contact = world.contacts[world.constraints[index].contact]
            for slot in range(contact.count):
                settled &= _ease(world, contact, slot, stiffness) <= allowed
        if settled:
            return True
    return False


@inlined
def _ease(world: World, contact: Contact, slot: int, stiffness: float) -> float:
    """Pushes at one point. Returns the overlap that it found there."""
    site = site_on_core(world, contact, slot)
    radius_a, radius_b = world.shapes[contact.shape_a].radius, world.shapes[contact.shape_b].radius
    depth: float = radius_b - (site.distance - radius_a)
    if depth > SLOP:
        a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
        compliance = a.inverse_mass + b.inverse_mass + _turning(a, site) + _turning(b, site)
        push = scaled(lesser(stiffness * (depth - SLOP), MAX_CORRECTION) / compliance, site.normal)
        _shove(a, site.position, -push)
        _shove(b, site.position, push)
    return depth


@inlined
def _turning(body: Body, site: Site) -> float:
    """The part of a site's compliance that comes from this body's turning."""
    arm = cross(site.position - body.center, site.normal)
    compliance: float = body.inverse_inertia * arm * arm
    return compliance


@inlined
def _shove(body: Body, position: Vector, push: Vector) -> None:
    if body.dynamic:
        body.angle += body.inverse_inertia * cross(position - body.center, push)
        body.center += scaled(body.inverse_mass, push)
        place(body)
