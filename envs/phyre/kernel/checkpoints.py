"""Saves a world, and brings chosen movers back from a saved one."""

from envs.core.jit import compiled
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.broad_phase import make_room, overlap
from envs.phyre.kernel.layout import Checkpoint, World


@compiled
def save(world: World, checkpoint: Checkpoint, movers: int) -> None:
    """Also starts the movers' trails afresh."""
    checkpoint.step, checkpoint.streak, checkpoint.awake = world.step, world.streak, world.awake
    checkpoint.longest_streak = world.longest_streak
    for mover in range(world.mover_count):
        if holds(movers, mover):
            body = checkpoint.bodies[mover] = world.bodies[mover]
            for index in range(body.first_shape, body.end_shape):
                checkpoint.boxes[index] = world.trails[index] = world.boxes[index]
    checkpoint.contact_count = world.contact_count
    for index in range(world.contact_count):
        checkpoint.contacts[index] = world.contacts[index]


@compiled
def admit(world: World, checkpoint: Checkpoint, movers: int) -> None:
    """Adds the movers as they were, with their contacts. They must have none with other movers."""
    for mover in range(world.mover_count):
        if holds(movers, mover):
            body = world.bodies[mover] = checkpoint.bodies[mover]
            for index in range(body.first_shape, body.end_shape):
                world.boxes[index] = world.trails[index] = checkpoint.boxes[index]
    world.awake = world.awake & ~movers | checkpoint.awake & movers
    for index in range(checkpoint.contact_count):
        contact = checkpoint.contacts[index]
        if movers & contact.movers:
            world.contacts[make_room(world, contact.rank)] = contact
    if holds(movers, world.subject):
        world.streak, world.longest_streak = checkpoint.streak, checkpoint.longest_streak
    world.step = checkpoint.step


@compiled
def crossed_trails(world: World, present: int, checkpoint: Checkpoint, absent: int) -> int:
    """The absent movers whose recorded trails overlap the trail of a present one."""
    crossed = 0
    for mover in range(world.mover_count):
        if not holds(present, mover):
            continue
        for other in range(world.mover_count):
            if not holds(absent, other):
                continue
            body, recorded = world.bodies[mover], world.bodies[other]
            for own in range(body.first_shape, body.end_shape):
                for index in range(recorded.first_shape, recorded.end_shape):
                    if overlap(world.trails[own], checkpoint.trails[index]):
                        crossed |= 1 << other
    return crossed
