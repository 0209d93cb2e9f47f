"""Finds the impulses that keep the listed contacts from closing or slipping, by Gauss-Seidel passes."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import FRICTION, VELOCITY_ITERATIONS, ZERO
from envs.phyre.kernel.constraints import (
    Impulse,
    Motions,
    impulse_at,
    motions_of,
    prepare,
    set_motions,
    speed_at,
    struck,
)
from envs.phyre.kernel.layout import Constraint, Lever, World
from envs.phyre.kernel.vectors import clamped, greater, right_of, scaled

# New velocities, and whether an impulse changed.
_Outcome = tuple[Motions, bool]


@compiled
def solve_step(world: World) -> None:
    """Solves the listed island. Its impulses start from those of the last step, and are kept."""
    count = world.constraint_count
    for index in range(count):
        prepare(world, world.constraints[index])
    for index in range(count):
        _repeat_impulses(world, world.constraints[index])
    if world.island_size == 1:
        _solve_one_mover(world)
    else:
        _solve_pile(world)
    for index in range(count):
        _keep_impulses(world, world.constraints[index])


@inlined
def solve_impact(world: World) -> None:
    """Solves one mover against static bodies. The impulses start from zero, and are not kept."""
    for index in range(world.constraint_count):
        prepare(world, world.constraints[index])
    _solve_one_mover(world)


@inlined
def _repeat_impulses(world: World, constraint: Constraint) -> None:
    motions, normal = motions_of(world, constraint), constraint.normal
    for slot in range(constraint.count):
        point, lever = world.contacts[constraint.contact].points[slot], constraint.levers[slot]
        lever.normal_impulse, lever.friction_impulse = point.normal_impulse, point.friction_impulse
        friction = scaled(lever.friction_impulse, right_of(normal))
        impulse = impulse_at(lever, scaled(lever.normal_impulse, normal) + friction)
        motions = struck(constraint, motions, impulse, constraint.linked)
    set_motions(world, constraint, motions, constraint.linked)


@inlined
def _keep_impulses(world: World, constraint: Constraint) -> None:
    for slot in range(constraint.count):
        point, lever = world.contacts[constraint.contact].points[slot], constraint.levers[slot]
        point.normal_impulse, point.friction_impulse = lever.normal_impulse, lever.friction_impulse


@compiled
def _solve_one_mover(world: World) -> None:
    motions = motions_of(world, world.constraints[0])
    for _ in range(VELOCITY_ITERATIONS):
        busy = not world.shortcuts
        for index in range(world.constraint_count):
            motions, changed = _relax(world.constraints[index], motions, False)
            busy |= changed
        if not busy:
            break
    set_motions(world, world.constraints[0], motions, False)


@inlined
def _solve_pile(world: World) -> None:
    for _ in range(VELOCITY_ITERATIONS):
        busy = not world.shortcuts
        for index in range(world.constraint_count):
            constraint = world.constraints[index]
            if constraint.linked:
                busy |= _relax_in_place(world, constraint, True)
            else:
                busy |= _relax_in_place(world, constraint, False)
        if not busy:
            break


@inlined
def _relax_in_place(world: World, constraint: Constraint, linked: bool) -> bool:
    motions, changed = _relax(constraint, motions_of(world, constraint), linked)
    set_motions(world, constraint, motions, linked)
    return changed


@inlined
def _relax(constraint: Constraint, motions: Motions, linked: bool) -> _Outcome:
    """Satisfies one constraint as if there were no others."""
    motions, gripped = _resist_slip(constraint, constraint.levers[0], motions, linked)
    if constraint.count == 1:
        motions, pushed = _support_point(constraint, motions, linked)
        return motions, gripped | pushed
    motions, also_gripped = _resist_slip(constraint, constraint.levers[1], motions, linked)
    motions, pushed = _support_edge(constraint, motions, linked)
    return motions, gripped | also_gripped | pushed


@inlined
def _resist_slip(constraint: Constraint, lever: Lever, motions: Motions, linked: bool) -> _Outcome:
    tangent, grip = right_of(constraint.normal), FRICTION * lever.normal_impulse
    slip = speed_at(lever, tangent, motions, linked)
    total = clamped(lever.friction_impulse - lever.friction_mass * slip, -grip, grip)
    if total == lever.friction_impulse:
        return motions, False  # a branch, so that the processor need not wait for the velocities
    change, lever.friction_impulse = total - lever.friction_impulse, total
    return struck(constraint, motions, impulse_at(lever, scaled(change, tangent)), linked), True


@inlined
def _support_point(constraint: Constraint, motions: Motions, linked: bool) -> _Outcome:
    lever = constraint.levers[0]
    excess = speed_at(lever, constraint.normal, motions, linked) - lever.bounce
    total = greater(lever.normal_impulse - lever.normal_mass * excess, ZERO)
    if total == lever.normal_impulse:
        return motions, False
    return struck(constraint, motions, _press(constraint, lever, total), linked), True


@inlined
def _support_edge(constraint: Constraint, motions: Motions, linked: bool) -> _Outcome:
    """Two points are solved together, or a plank would rock from one to the other."""
    first, second = constraint.levers[0], constraint.levers[1]
    on_first, on_second = _share_load(
        constraint,
        _unloaded_speed(constraint, first, second, motions, linked),
        _unloaded_speed(constraint, second, first, motions, linked),
    )
    if (on_first == first.normal_impulse) & (on_second == second.normal_impulse):
        return motions, False
    one, other = _press(constraint, first, on_first), _press(constraint, second, on_second)
    both = Impulse(
        one.linear + other.linear, one.moment + other.moment, one.base_moment + other.base_moment
    )
    return struck(constraint, motions, both, linked), True


@inlined
def _press(constraint: Constraint, lever: Lever, total: float) -> Impulse:
    """Sets a point's normal impulse. Returns what that adds."""
    change, lever.normal_impulse = total - lever.normal_impulse, total
    return impulse_at(lever, scaled(change, constraint.normal))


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
