"""The impulses that one constraint needs, as if there were no others.

A load is the total impulse at a point so far in a solve. These functions change nothing.
"""

from envs.core.jit import inlined
from envs.phyre.kernel.constants import FRICTION, ZERO
from envs.phyre.kernel.constraints import Impulse, Motions, impulse_at, speed_at
from envs.phyre.kernel.layout import Constraint, Lever
from envs.phyre.kernel.vectors import clamped, greater, right_of, scaled


@inlined
def friction_load(constraint: Constraint, lever: Lever, motions: Motions, linked: bool) -> float:
    """What stops a point from slipping, as far as its grip allows."""
    grip = FRICTION * lever.normal_impulse
    slip = speed_at(lever, right_of(constraint.normal), motions, linked)
    return clamped(lever.friction_impulse - lever.friction_mass * slip, -grip, grip)


@inlined
def point_load(constraint: Constraint, motions: Motions, linked: bool) -> float:
    """What stops a lone point from closing. It never pulls."""
    lever = constraint.levers[0]
    excess = speed_at(lever, constraint.normal, motions, linked) - lever.bounce
    return greater(lever.normal_impulse - lever.normal_mass * excess, ZERO)


@inlined
def edge_loads(constraint: Constraint, motions: Motions, linked: bool) -> tuple[float, float]:
    """Two points are solved together, or a plank would rock from one to the other."""
    first, second = constraint.levers[0], constraint.levers[1]
    return _share_load(
        constraint,
        _unloaded_speed(constraint, first, second, motions, linked),
        _unloaded_speed(constraint, second, first, motions, linked),
    )


@inlined
def rubbing(constraint: Constraint, lever: Lever, load: float) -> Impulse:
    """The impulse that brings a point's friction to a new load."""
    return impulse_at(lever, scaled(load - lever.friction_impulse, right_of(constraint.normal)))


@inlined
def pressing(constraint: Constraint, lever: Lever, load: float) -> Impulse:
    """The same, along the normal."""
    return impulse_at(lever, scaled(load - lever.normal_impulse, constraint.normal))


@inlined
def together(a: Impulse, b: Impulse) -> Impulse:
    return Impulse(a.linear + b.linear, a.moment + b.moment, a.base_moment + b.base_moment)


@inlined
def _unloaded_speed(
    constraint: Constraint, lever: Lever, other: Lever, motions: Motions, linked: bool
) -> float:
    """How much faster than its bounce a point would open, if neither point pushed."""
    own, coupled = lever.normal_compliance * lever.normal_impulse, constraint.coupling
    excess: float = speed_at(lever, constraint.normal, motions, linked) - lever.bounce
    pushed: float = own + coupled * other.normal_impulse
    return excess - pushed


@inlined
def _share_load(constraint: Constraint, speed: float, other_speed: float) -> tuple[float, float]:
    """The two normal impulses with which each point either pushes and holds, or is free and opens."""
    first, second = constraint.levers[0], constraint.levers[1]
    on_first = -(first.joint_mass * speed + constraint.coupled_mass * other_speed)
    on_second = -(second.joint_mass * other_speed + constraint.coupled_mass * speed)
    if (on_first >= ZERO) & (on_second >= ZERO):
        return on_first, on_second
    on_first, on_second = -first.normal_mass * speed, -second.normal_mass * other_speed
    if _bears_alone(constraint, on_first, other_speed):
        return on_first, ZERO
    if _bears_alone(constraint, on_second, speed):
        return ZERO, on_second
    if (speed >= ZERO) & (other_speed >= ZERO):
        return ZERO, ZERO
    return first.normal_impulse, second.normal_impulse  # rounding has ruled out every case


@inlined
def _bears_alone(constraint: Constraint, load: float, other_speed: float) -> bool:
    return bool((load >= ZERO) & (constraint.coupling * load + other_speed >= ZERO))
