"""Replays the part of a step after a mover hits a static body, so that nothing passes through one.

Times are shares of the step.
"""

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.approach import NEVER, time_of_impact
from envs.phyre.kernel.broad_phase import find_pairs, follow, moment
from envs.phyre.kernel.clearance import stays_clear
from envs.phyre.kernel.constants import (
    IMPACT_OVERLAP,
    IMPACT_STIFFNESS,
    IMPACTS_PER_CONTACT,
    LAST_IMPACT,
    ONE,
    TIME_STEP,
    ZERO,
)
from envs.phyre.kernel.contacts import update_contact
from envs.phyre.kernel.islands import list_contact
from envs.phyre.kernel.layout import Body, Contact, World
from envs.phyre.kernel.motion import log_sweep, place, start_sweep, travel, wake
from envs.phyre.kernel.overlaps import separate
from envs.phyre.kernel.vectors import scaled
from envs.phyre.kernel.velocities import solve_impact


@inlined
def resolve_impacts(world: World) -> None:
    """Takes the impacts in order of time. Each one changes a sweep, and so those that follow."""
    eventful = False
    while True:
        slot, time = _next_impact(world)
        if time > LAST_IMPACT:
            break
        eventful = True
        _replay(world, slot, time)
    if eventful:
        _forget_impacts(world)


@inlined
def _mover_of(world: World, contact: Contact) -> Body:
    return world.bodies[min(contact.body_a, contact.body_b)]


@inlined
def _next_impact(world: World) -> tuple[int, float]:
    """The contact that is hit first, and when. At a tie it is the newest."""
    first, earliest = 0, NEVER
    for slot in range(world.contact_count - 1, -1, -1):
        contact = world.contacts[slot]
        if contact.linked | contact.missed | (contact.movers & world.awake == 0):
            continue
        if contact.impacts >= IMPACTS_PER_CONTACT or stays_clear(world, contact):
            continue
        start = _mover_of(world, contact).start_time
        time = start + (ONE - start) * time_of_impact(world, contact)
        if time < earliest:
            first, earliest = slot, time
    return first, earliest


@compiled
def _replay(world: World, slot: int, time: float) -> None:
    contact = world.contacts[slot]
    body = _mover_of(world, contact)
    center, angle = body.center, body.angle
    _rewind(body, time)
    update_contact(world, contact)
    contact.impacts += 1
    if contact.count:
        wake(world, contact)
        _list_supports(world, slot)
        _rebound(world, body, time)
    else:
        contact.missed = True
        body.center, body.angle = center, angle
        place(body)


@inlined
def _rewind(body: Body, time: float) -> None:
    share = (time - body.start_time) / (ONE - body.start_time)
    body.center = body.start_center + scaled(share, body.center - body.start_center)
    body.angle = body.start_angle + share * (body.angle - body.start_angle)
    place(body)


@inlined
def _list_supports(world: World, hit: int) -> None:
    """Lists the contact that was hit, and then the mover's others that touch something static."""
    world.constraint_count = 0
    list_contact(world, hit)
    for slot in range(world.contact_count - 1, -1, -1):
        contact = world.contacts[slot]
        if slot != hit and contact.movers == world.contacts[hit].movers:
            update_contact(world, contact)
            if contact.count:
                list_contact(world, slot)


@inlined
def _rebound(world: World, body: Body, time: float) -> None:
    """Gives the rewound mover a new sweep, for the rest of the step."""
    start_sweep(body)
    separate(world, IMPACT_STIFFNESS, IMPACT_OVERLAP)
    log_sweep(body)
    start_sweep(body)
    body.start_time = time
    body.impacts += 1
    solve_impact(world)
    travel(body, (ONE - time) * TIME_STEP)
    log_sweep(body)
    follow(world, body)
    if world.moved_count:
        find_pairs(world, moment(world.step, time, body.impacts))


@inlined
def _forget_impacts(world: World) -> None:
    for slot in range(world.contact_count):
        world.contacts[slot].impacts = 0
    for mover in range(world.mover_count):
        world.bodies[mover].start_time, world.bodies[mover].impacts = ZERO, 0
