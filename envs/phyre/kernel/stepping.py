"""One step of the world."""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.broad_phase import find_first_pairs, find_pairs, moment
from envs.phyre.kernel.constants import CIRCLE_TOUCH_GAP, ZERO
from envs.phyre.kernel.contacts import renew_contacts
from envs.phyre.kernel.impacts import resolve_impacts
from envs.phyre.kernel.islands import move_islands
from envs.phyre.kernel.layout import World
from envs.phyre.kernel.vectors import length
from envs.phyre.rules import STEPS_TO_SOLVE


@compiled
def advance(world: World, until: int) -> None:
    """Runs up to a step, or until the task is solved."""
    if world.step == 0:
        find_first_pairs(world)
    while world.step < until and not has_ended(world):
        world.step += 1
        if world.awake or not world.shortcuts:
            _step(world)
        else:
            world.streak += world.streak > 0
        world.longest_streak = max(world.longest_streak, world.streak)


@inlined
def has_ended(world: World) -> bool:
    return bool(world.streak >= STEPS_TO_SOLVE and not world.endless)


@inlined
def _step(world: World) -> None:
    renew_contacts(world)
    move_islands(world)
    if world.moved_count:
        find_pairs(world, moment(world.step, ZERO, 0))
    resolve_impacts(world)
    world.streak = world.streak + 1 if _goal_touches(world) else 0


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
