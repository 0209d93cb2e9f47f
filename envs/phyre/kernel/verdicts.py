"""Decides whether balls solve a task, simulating as little as gives the same answer.

The scene is first run without a ball, and recorded. For an action, only the balls are simulated until
they come near a recorded body. That body then joins from the last checkpoint, along with all those it
would go on to meet, and the stretch is run again. Bodies that the balls never disturb cost nothing.

Several actions are tried at once, each in its own world. Each runs until it has a pile to solve, and
then the piles are solved together: see `lanes`.
"""

import numpy as np

from envs.core.jit import inlined
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.assembly import begin, withdraw
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.broad_phase import cover, note_neighbours
from envs.phyre.kernel.checkpoints import admit, crossed_trails, save
from envs.phyre.kernel.lanes import fits_a_lane, solve_piles
from envs.phyre.kernel.layout import Checkpoint, Trial, World
from envs.phyre.kernel.settling import nothing_meets
from envs.phyre.kernel.stepping import advance, advance_to_pile, is_paused
from envs.phyre.kernel.velocities import solve_pile
from envs.phyre.rules import MAX_BALLS, MAX_STEPS, STEPS_TO_SOLVE

_STRETCH = 8  # steps between checkpoints
RECORDING_LENGTH = MAX_STEPS // _STRETCH


@entry_point
def decide(
    worlds: np.ndarray,
    balls: np.ndarray,
    scratch: np.ndarray,
    recording: np.ndarray,
    recorded: bool,
    solved: np.ndarray,
) -> None:
    """Fills `solved` with a verdict for each set of balls. `worlds` are copies of the scene.

    `recording` is filled in, unless it is `recorded` already. If it is empty, every body is simulated
    from the start, which is quicker for a few actions.
    """
    start, trials = scratch[0].start, scratch[0].trials
    scene = (1 << (worlds[0].mover_count - MAX_BALLS)) - 1
    save(worlds[0], start, scene)
    if len(recording) and not recorded:
        _record(worlds[0], recording, scene)
    absent = scene if len(recording) and not recording[0].solves_itself else 0
    started = finished = 0
    while finished < len(balls):
        paused = 0
        for lane in range(len(worlds)):
            world, trial = worlds[lane], trials[lane]
            while is_paused(world) or started < len(balls):
                if not is_paused(world):
                    _start_trial(world, trial, start, balls[started], absent)
                    trial.action, started = started, started + 1
                if _run_to_pile(world, trial, recording):
                    paused |= 1 << lane
                    break
                solved[trial.action], finished = world.streak >= STEPS_TO_SOLVE, finished + 1
        solve_piles(worlds, paused, scratch[0].bundle)


@inlined
def _start_trial(
    world: World, trial: Trial, start: Checkpoint, balls: np.ndarray, absent: int
) -> None:
    for mover in range(world.mover_count):
        withdraw(world, mover)
    begin(world, balls)
    scene = (1 << (world.mover_count - MAX_BALLS)) - 1
    admit(world, start, scene & ~absent)
    everyone = (1 << (world.mover_count - MAX_BALLS + len(balls))) - 1
    trial.present, trial.absent = everyone & ~absent, absent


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
def _run_to_pile(world: World, trial: Trial, recording: np.ndarray) -> bool:
    """Returns True at a pile that fits a lane, and False once the verdict is known."""
    while is_paused(world) or _start_stretch(world, trial, recording):
        while advance_to_pile(world, (trial.stretch + 1) * _STRETCH):
            if fits_a_lane(world):
                return True
            solve_pile(world)
        if trial.absent:
            _admit_crossed(world, trial, recording[trial.stretch])
    return False


@inlined
def _start_stretch(world: World, trial: Trial, recording: np.ndarray) -> bool:
    """Returns False instead if the verdict is known."""
    if world.step >= MAX_STEPS or world.streak >= STEPS_TO_SOLVE:
        return False
    trial.stretch, present, absent = world.step // _STRETCH, trial.present, trial.absent
    if world.shortcuts:
        recorded = recording[trial.stretch] if absent else trial.latest
        streak = recorded.streak if holds(absent, world.subject) else world.streak
        spare = MAX_STEPS - world.step - (STEPS_TO_SOLVE - streak)
        if spare < 0 or (not streak and nothing_meets(world, present, recorded, absent, spare + 1)):
            return False
    if absent:
        save(world, trial.latest, present)
    return True


@inlined
def _admit_crossed(world: World, trial: Trial, recorded: Checkpoint) -> None:
    """If the stretch came near absent movers, goes back to its start and brings them in."""
    crossed = crossed_trails(world, trial.present, recorded, trial.absent)
    if crossed:
        met = _with_neighbours(world, recorded, crossed)
        world.contact_count = 0
        admit(world, trial.latest, trial.present)
        admit(world, recorded, met)
        trial.present, trial.absent = trial.present | met, trial.absent & ~met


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
