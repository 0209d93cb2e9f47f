"""Shares one run without a ball among all the actions on a task.

That run is recorded. For an action, only the balls are simulated until they come near a recorded body.
That body then joins from the last checkpoint, along with all those it would go on to meet, and the
stretch is run again. Bodies that the balls never disturb cost nothing.
"""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.assembly import begin, withdraw
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.broad_phase import cover, note_neighbours
from envs.phyre.kernel.checkpoints import admit, crossed_trails, save
from envs.phyre.kernel.layout import STRETCH, Checkpoint, Trial, World
from envs.phyre.kernel.motion import write_state
from envs.phyre.kernel.stepping import advance
from envs.phyre.rules import MAX_BALLS, MAX_STEPS, STEPS_TO_SOLVE

RECORDING_LENGTH = MAX_STEPS // STRETCH


@inlined
def prepare_trials(world: World, start: Checkpoint, recording: np.ndarray, recorded: bool) -> int:
    """Saves the start, and fills in `recording` if need be. Returns the movers that start absent."""
    save(world, start, _scene_movers(world))
    if len(recording) and not recorded:
        _record(world, recording)
    return _scene_movers(world) if len(recording) and not recording[0].solves_itself else 0


@inlined
def start_trial(
    world: World, trial: Trial, start: Checkpoint, balls: np.ndarray, absent: int
) -> None:
    for mover in range(world.mover_count):
        withdraw(world, mover)
    begin(world, balls)
    admit(world, start, _scene_movers(world) & ~absent)
    everyone = (1 << (world.mover_count - MAX_BALLS + len(balls))) - 1
    trial.present, trial.absent = everyone & ~absent, absent


@inlined
def admit_crossed(world: World, trial: Trial, recorded: Checkpoint) -> None:
    """If the stretch came near absent movers, goes back to its start and brings them in."""
    crossed = crossed_trails(world, trial.present, recorded, trial.absent)
    if crossed:
        met = _with_neighbours(world, recorded, crossed)
        world.contact_count = 0
        admit(world, trial.latest, trial.present)
        admit(world, recorded, met)
        trial.present, trial.absent = trial.present | met, trial.absent & ~met


@inlined
def _scene_movers(world: World) -> int:
    return int((1 << (world.mover_count - MAX_BALLS)) - 1)


@compiled
def _record(world: World, recording: np.ndarray) -> None:
    for checkpoint in recording:
        save(world, checkpoint, _scene_movers(world))
        for mover in range(world.mover_count):
            world.bodies[mover].neighbours = 0
        for index in range(world.contact_count):
            note_neighbours(world, world.contacts[index])
        for step in range(STRETCH):
            advance(world, world.step + 1)
            for mover in range(world.mover_count):
                write_state(world.bodies[mover], checkpoint.states[step, mover])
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
def _with_neighbours(world: World, recorded: Checkpoint, movers: int) -> int:
    """The movers, and all that they go on to meet in the recording, at any remove."""
    before = 0
    while movers != before:
        before = movers
        for mover in range(world.mover_count):
            if holds(movers, mover):
                movers |= recorded.bodies[mover].neighbours
    return movers
