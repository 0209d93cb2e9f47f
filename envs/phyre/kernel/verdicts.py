"""Decides whether balls solve a task, simulating as little as gives the same answer.

The scene is first run without a ball, and recorded. For an action, only the balls are simulated until
they come near a recorded body. That body then joins from the last checkpoint, along with all those it
would go on to meet, and the stretch is run again. Bodies that the balls never disturb cost nothing.
"""

import numpy as np

from envs.core.jit import inlined
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.assembly import begin, withdraw
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.broad_phase import cover, note_neighbours
from envs.phyre.kernel.checkpoints import admit, crossed_trails, save
from envs.phyre.kernel.layout import Checkpoint, World
from envs.phyre.kernel.settling import nothing_meets
from envs.phyre.kernel.stepping import advance
from envs.phyre.rules import MAX_BALLS, MAX_STEPS, STEPS_TO_SOLVE

_STRETCH = 8  # steps between checkpoints
RECORDING_LENGTH = MAX_STEPS // _STRETCH


@entry_point
def decide(
    worlds: np.ndarray,
    balls: np.ndarray,
    checkpoints: np.ndarray,
    recording: np.ndarray,
    recorded: bool,
    solved: np.ndarray,
) -> None:
    """Fills `solved` with a verdict for each set of balls.

    `checkpoints` is scratch space for two. `recording` is filled in, unless it is `recorded` already.
    If it is empty, every body is simulated from the start, which is quicker for a few actions.
    """
    world, start, latest = worlds[0], checkpoints[0], checkpoints[1]
    scene = (1 << (world.mover_count - MAX_BALLS)) - 1
    save(world, start, scene)
    if len(recording) and not recorded:
        _record(world, recording, scene)
    absent = scene if len(recording) and not recording[0].solves_itself else 0
    for index in range(len(balls)):
        for mover in range(world.mover_count):
            withdraw(world, mover)
        begin(world, balls[index])
        admit(world, start, scene & ~absent)
        everyone = (1 << (world.mover_count - MAX_BALLS + balls.shape[1])) - 1
        solved[index] = _solves(world, latest, recording, everyone & ~absent, absent)


@inlined
def _record(world: World, recording: np.ndarray, scene: int) -> None:
    for checkpoint in recording:
        save(world, checkpoint, scene)
        for mover in range(world.mover_count):
            world.bodies[mover].neighbours = 0
        for index in range(world.contact_count):
            note_neighbours(world, world.contacts[index])
        advance(world, world.step + _STRETCH)
        for mover in range(world.mover_count):
            checkpoint.bodies[mover].neighbours = world.bodies[mover].neighbours
        for index in range(world.shape_count):
            checkpoint.trails[index] = checkpoint.trails_ahead[index] = world.trails[index]
    for position in range(len(recording) - 1, 0, -1):
        earlier, later = recording[position - 1], recording[position]
        for index in range(world.shape_count):
            cover(earlier.trails_ahead[index], later.trails_ahead[index])
        for mover in range(world.mover_count):
            earlier.bodies[mover].neighbours |= later.bodies[mover].neighbours
    recording[0].solves_itself = world.streak >= STEPS_TO_SOLVE


@inlined
def _solves(
    world: World, latest: Checkpoint, recording: np.ndarray, present: int, absent: int
) -> bool:
    while world.step < MAX_STEPS and world.streak < STEPS_TO_SOLVE:
        recorded = recording[world.step // _STRETCH] if absent else latest
        streak = recorded.streak if holds(absent, world.subject) else world.streak
        spare = MAX_STEPS - world.step - (STEPS_TO_SOLVE - streak)
        if world.shortcuts and spare < 0:
            return False
        if (
            world.shortcuts
            and not streak
            and nothing_meets(world, present, recorded, absent, spare + 1)
        ):
            return False
        if absent:
            save(world, latest, present)
        advance(world, world.step + _STRETCH)
        crossed = crossed_trails(world, present, recorded, absent)
        if crossed:
            met = _with_neighbours(world, recorded, crossed)
            world.contact_count = 0
            admit(world, latest, present)
            admit(world, recorded, met)
            present, absent = present | met, absent & ~met
    return bool(world.streak >= STEPS_TO_SOLVE)


@inlined
def _with_neighbours(world: World, recorded: Checkpoint, movers: int) -> int:
    """The movers, and all that they go on to meet in the recording, at any remove."""
    before = 0
    while movers != before:
        before = movers
        for mover in range(world.mover_count):
            if holds(movers, mover):
                movers |= recorded.bodies[mover].neighbours
    return movers
