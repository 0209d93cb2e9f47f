"""Finds the impulses that keep the listed contacts from closing or slipping, by Gauss-Seidel passes."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import VELOCITY_ITERATIONS
from envs.phyre.kernel.constraints import (
    Motions,
    impulse_at,
    motions_of,
    prepare,
    set_motions,
    struck,
)
from envs.phyre.kernel.impulses import (
    edge_loads,
    friction_load,
    point_load,
    pressing,
    rubbing,
    together,
)
from envs.phyre.kernel.layout import Constraint, Lever, World
from envs.phyre.kernel.vectors import right_of, scaled

# New velocities, and whether an impulse changed.
_Outcome = tuple[Motions, bool]


@inlined
def warm_start(world: World) -> None:
    """Prepares the listed island's constraints, and applies the impulses of the last step."""
    for index in range(world.constraint_count):
        prepare(world, world.constraints[index])
    for index in range(world.constraint_count):
        _repeat_impulses(world, world.constraints[index])


@inlined
def keep_impulses(world: World) -> None:
    """Stores the solved impulses in their contacts, for the next step."""
    for index in range(world.constraint_count):
        constraint = world.constraints[index]
        for slot in range(constraint.count):
            point, lever = world.contacts[constraint.contact].points[slot], constraint.levers[slot]
            point.normal_impulse = lever.normal_impulse
            point.friction_impulse = lever.friction_impulse


@inlined
def solve_impact(world: World) -> None:
    """Solves one mover against static bodies. The impulses start from zero, and are not kept."""
    for index in range(world.constraint_count):
        prepare(world, world.constraints[index])
    solve_one_mover(world)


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


@compiled
def solve_one_mover(world: World) -> None:
    motions = motions_of(world, world.constraints[0])
    for _ in range(VELOCITY_ITERATIONS):
        busy = not world.shortcuts
        for index in range(world.constraint_count):
            motions, changed = _relax(world.constraints[index], motions, False)
            busy |= changed
        if not busy:
            break
    set_motions(world, world.constraints[0], motions, False)


@compiled
def solve_pile(world: World) -> None:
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
    motions, gripped = _resist_slip(constraint, constraint.levers[0], motions, linked)
    if constraint.count == 1:
        motions, pushed = _support_point(constraint, motions, linked)
        return motions, gripped | pushed
    motions, also_gripped = _resist_slip(constraint, constraint.levers[1], motions, linked)
    motions, pushed = _support_edge(constraint, motions, linked)
    return motions, gripped | also_gripped | pushed


@inlined
def _resist_slip(constraint: Constraint, lever: Lever, motions: Motions, linked: bool) -> _Outcome:
    load = friction_load(constraint, lever, motions, linked)
    if load == lever.friction_impulse:
        return motions, False  # a branch, so that the processor need not wait for the velocities
    impulse, lever.friction_impulse = rubbing(constraint, lever, load), load
    return struck(constraint, motions, impulse, linked), True


@inlined
def _support_point(constraint: Constraint, motions: Motions, linked: bool) -> _Outcome:
    lever, load = constraint.levers[0], point_load(constraint, motions, linked)
    if load == lever.normal_impulse:
        return motions, False
    impulse, lever.normal_impulse = pressing(constraint, lever, load), load
    return struck(constraint, motions, impulse, linked), True


@inlined
def _support_edge(constraint: Constraint, motions: Motions, linked: bool) -> _Outcome:
    first, second = constraint.levers[0], constraint.levers[1]
    on_first, on_second = edge_loads(constraint, motions, linked)
    if (on_first == first.normal_impulse) & (on_second == second.normal_impulse):
        return motions, False
    both = together(pressing(constraint, first, on_first), pressing(constraint, second, on_second))
    first.normal_impulse, second.normal_impulse = on_first, on_second
    return struck(constraint, motions, both, linked), True
