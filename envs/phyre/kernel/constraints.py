"""Turns the listed contacts into constraints on velocities, and applies impulses through them.

A constraint pushes a mover along its normal, away from a base. The base is `linked` if it is a mover
too. Functions take that as an argument, so that a static base compiles to half the arithmetic.
"""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import BOUNCE_SPEED, MAX_CONDITION, ONE, RESTITUTION, ZERO
from envs.phyre.kernel.contacts import site_on_surfaces
from envs.phyre.kernel.layout import Constraint, Lever, World
from envs.phyre.kernel.vectors import Vector, cross, dot, left_of, right_of, scaled


class Motions(NamedTuple):
    """The velocities of a constraint's two bodies, as a value that can stay in registers."""

    velocity: Vector
    spin: float
    base_velocity: Vector
    base_spin: float


class Impulse(NamedTuple):
    """An impulse on the mover, and its moments about the two centres of mass."""

    linear: Vector
    moment: float
    base_moment: float


@inlined
def motions_of(world: World, constraint: Constraint) -> Motions:
    mover, base = world.bodies[constraint.mover], world.bodies[constraint.base]
    return Motions(mover.velocity, mover.spin, base.velocity, base.spin)


@inlined
def set_motions(world: World, constraint: Constraint, motions: Motions, linked: bool) -> None:
    mover, base = world.bodies[constraint.mover], world.bodies[constraint.base]
    mover.velocity, mover.spin = motions.velocity, motions.spin
    if linked:
        base.velocity, base.spin = motions.base_velocity, motions.base_spin


@inlined
def speed_at(lever: Lever, direction: Vector, motions: Motions, linked: bool) -> float:
    """How fast the mover goes past the base at a point, in one direction."""
    velocity = motions.velocity + scaled(motions.spin, left_of(lever.arm))
    if linked:
        turning = scaled(motions.base_spin, left_of(lever.base_arm))
        velocity = velocity - motions.base_velocity - turning
    return dot(velocity, direction)


@inlined
def impulse_at(lever: Lever, linear: Vector) -> Impulse:
    return Impulse(linear, cross(lever.arm, linear), cross(lever.base_arm, linear))


@inlined
def struck(constraint: Constraint, motions: Motions, impulse: Impulse, linked: bool) -> Motions:
    velocity, spin, base_velocity, base_spin = motions
    velocity += scaled(constraint.inverse_mass, impulse.linear)
    spin += constraint.inverse_inertia * impulse.moment
    if linked:
        base_velocity -= scaled(constraint.base_inverse_mass, impulse.linear)
        base_spin -= constraint.base_inverse_inertia * impulse.base_moment
    return Motions(velocity, spin, base_velocity, base_spin)


@compiled
def prepare(world: World, constraint: Constraint) -> None:
    """Fills in all that stays fixed during a solve."""
    contact = world.contacts[constraint.contact]
    flipped = not world.bodies[contact.body_b].dynamic
    constraint.base = contact.body_b if flipped else contact.body_a
    constraint.mover = contact.body_a if flipped else contact.body_b
    base, mover = world.bodies[constraint.base], world.bodies[constraint.mover]
    constraint.linked, constraint.count = base.dynamic, contact.count
    constraint.inverse_mass, constraint.base_inverse_mass = mover.inverse_mass, base.inverse_mass
    constraint.inverse_inertia = mover.inverse_inertia
    constraint.base_inverse_inertia = base.inverse_inertia
    for slot in range(contact.count):
        lever = constraint.levers[slot]
        site = site_on_surfaces(world, contact, slot)
        normal = constraint.normal = -site.normal if flipped else site.normal
        lever.arm, lever.base_arm = site.position - mover.center, site.position - base.center
        lever.normal_compliance = _compliance(constraint, lever, lever, normal)
        lever.normal_mass = ONE / lever.normal_compliance
        lever.friction_mass = ONE / _compliance(constraint, lever, lever, right_of(normal))
        speed = speed_at(lever, normal, motions_of(world, constraint), True)
        lever.bounce = -RESTITUTION * speed if speed < -BOUNCE_SPEED else ZERO
        lever.normal_impulse = lever.friction_impulse = ZERO
    if contact.count == 2:
        _couple(constraint)


@inlined
def _compliance(constraint: Constraint, one: Lever, other: Lever, direction: Vector) -> float:
    """The speed that a unit impulse at one point gives to the other, in the same direction."""
    total: float = constraint.base_inverse_mass + constraint.inverse_mass
    if constraint.linked:
        base_spin = constraint.base_inverse_inertia * cross(one.base_arm, direction)
        total += base_spin * cross(other.base_arm, direction)
    spin: float = constraint.inverse_inertia * cross(one.arm, direction)
    return total + spin * cross(other.arm, direction)


@inlined
def _couple(constraint: Constraint) -> None:
    """Inverts the two points' matrix of compliances, or drops one if they act nearly as one."""
    first, second = constraint.levers[0], constraint.levers[1]
    coupling = _compliance(constraint, first, second, constraint.normal)
    determinant = first.normal_compliance * second.normal_compliance - coupling * coupling
    if first.normal_compliance * first.normal_compliance >= MAX_CONDITION * determinant:
        constraint.count = 1
        return
    scale = ONE / determinant
    constraint.coupling, constraint.coupled_mass = coupling, -scale * coupling
    first.joint_mass = scale * second.normal_compliance
    second.joint_mass = scale * first.normal_compliance
