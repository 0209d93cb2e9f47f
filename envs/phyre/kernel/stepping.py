"""One step of the world."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.broad_phase import find_first_pairs, find_pairs, moment
from envs.phyre.kernel.constants import CIRCLE_TOUCH_GAP, ZERO
from envs.phyre.kernel.contacts import renew_contacts
from envs.phyre.kernel.impacts import resolve_impacts
from envs.phyre.kernel.islands import move_islands
from envs.phyre.kernel.layout import World
from envs.phyre.kernel.vectors import length
from envs.phyre.kernel.velocities import solve_pile
from envs.phyre.rules import STEPS_TO_SOLVE


@inlined
def advance(world: World, until: int) -> None:
    """Runs up to a step, or until the task is solved."""
    while advance_to_pile(world, until):
        solve_pile(world)


@compiled
def advance_to_pile(world: World, until: int) -> bool:
    """As `advance`, but returns True as soon as a pile's velocities need solving. Call it again then."""
    while is_paused(world) or (world.step < until and not has_ended(world)):
        if world.shortcuts and not world.awake:
            _sleep_through_step(world)
            continue
        if not is_paused(world):
            _start_step(world)
        if move_islands(world):
            return True
        _finish_step(world)
    return False


@inlined
def is_paused(world: World) -> bool:
    return bool(world.island_size > 0)


@inlined
def has_ended(world: World) -> bool:
    return bool(world.streak >= STEPS_TO_SOLVE and not world.endless)


@inlined
def _sleep_through_step(world: World) -> None:
    world.step += 1
    _count_streak(world, world.streak > 0)


@inlined
def _start_step(world: World) -> None:
    if world.step == 0:
        find_first_pairs(world)
    world.step += 1
    renew_contacts(world)
    world.waiting = world.awake


@inlined
def _finish_step(world: World) -> None:
    if world.moved_count:
        find_pairs(world, moment(world.step, ZERO, 0))
    resolve_impacts(world)
    _count_streak(world, _goal_touches(world))


@inlined
def _count_streak(world: World, touching: bool) -> None:
    world.streak = world.streak + 1 if touching else 0
    world.longest_streak = max(world.longest_streak, world.streak)


@inlined
def _goal_touches(world: World) -> bool:
    for index in range(world.contact_count):
        contact = world.contacts[index]
        if contact.is_goal:
            a, b = world.bodies[contact.body_a], world.bodies[contact.body_b]
            if a.round:
                return bool(length(a.origin - b.origin) < contact.radii + CIRCLE_TOUCH_GAP)
            if contact.count:
                return True
    return False
