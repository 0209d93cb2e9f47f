"""Moves each island through a step. An island is a set of movers that touching contacts join."""

from envs.core.jit import inlined
from envs.phyre.kernel.bitsets import highest
from envs.phyre.kernel.broad_phase import follow
from envs.phyre.kernel.constants import (
    GRAVITY,
    SLEEP_DELAY,
    SLEEP_SPEED,
    SLEEP_SPIN,
    SPIN_KEPT,
    STEP_OVERLAP,
    STEP_STIFFNESS,
    TIME_STEP,
    ZERO,
)
from envs.phyre.kernel.layout import Body, World
from envs.phyre.kernel.motion import log_sweep, place, start_sweep, travel
from envs.phyre.kernel.overlaps import separate
from envs.phyre.kernel.vectors import null, squared
from envs.phyre.kernel.velocities import keep_impulses, solve_one_mover, warm_start


@inlined
def move_islands(world: World) -> bool:
    """Moves the islands of the waiting movers, and returns whether it has paused at a pile.

    A pile is an island of several movers. The caller solves its velocities, and then calls again.
    """
    while world.island_size or world.waiting:
        if not world.island_size:
            _start_island(world)
            if world.island_size > 1:
                return True
            if world.constraint_count:
                solve_one_mover(world)
        _finish_island(world)
    return False


@inlined
def list_contact(world: World, slot: int) -> None:
    """Adds a contact to those that the solvers work on, in this order."""
    world.constraints[world.constraint_count].contact = slot
    world.constraint_count += 1


@inlined
def _explore(world: World, root: int) -> int:
    """Lists an island's movers and contacts, depth first and newest first. Returns its movers."""
    world.constraint_count = world.island_size = 0
    found, visited = 1 << root, 0
    world.frontier[0], pending = root, 1
    while pending:
        pending -= 1
        mover = world.island[world.island_size] = world.frontier[pending]
        world.island_size += 1
        own = 1 << int(mover)
        for slot in range(world.contact_count - 1, -1, -1):
            contact = world.contacts[slot]
            if (contact.count > 0) & (contact.movers & (visited | own) == own):
                list_contact(world, slot)
                stranger = contact.movers & ~found
                if stranger:
                    world.frontier[pending] = highest(stranger)
                    found, pending = found | stranger, pending + 1
        visited |= own
    return found


@inlined
def _start_island(world: World) -> None:
    members = _explore(world, highest(world.waiting))
    world.waiting &= ~members
    world.awake |= members
    for index in range(world.island_size):
        _start_falling(world.bodies[world.island[index]])
    warm_start(world)


@inlined
def _finish_island(world: World) -> None:
    """Moves the island at its solved velocities, and puts it to sleep if it has come to rest."""
    keep_impulses(world)
    for index in range(world.island_size):
        travel(world.bodies[world.island[index]], TIME_STEP)
    at_rest = separate(world, STEP_STIFFNESS, STEP_OVERLAP) if world.constraint_count else True
    for index in range(world.island_size):
        body = world.bodies[world.island[index]]
        log_sweep(body)
        follow(world, body)
        at_rest &= _has_rested(body)
    if at_rest:
        _put_to_sleep(world)
    world.island_size = 0


@inlined
def _start_falling(body: Body) -> None:
    place(body)
    start_sweep(body)
    body.velocity = complex(body.velocity.real, body.velocity.imag + TIME_STEP * GRAVITY)
    body.spin *= SPIN_KEPT


@inlined
def _has_rested(body: Body) -> bool:
    """Counts how long the body has been nearly still. Returns whether that is long enough to sleep."""
    turns = body.spin * body.spin > SLEEP_SPIN * SLEEP_SPIN
    moves = squared(body.velocity) > SLEEP_SPEED * SLEEP_SPEED
    body.rest_time = ZERO if turns | moves else body.rest_time + TIME_STEP
    return bool(body.rest_time >= SLEEP_DELAY)


@inlined
def _put_to_sleep(world: World) -> None:
    for index in range(world.island_size):
        body = world.bodies[world.island[index]]
        body.velocity, body.spin, body.rest_time = null(), ZERO, ZERO
        world.awake &= ~(1 << world.island[index])
