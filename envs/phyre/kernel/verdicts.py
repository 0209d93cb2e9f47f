"""Decides whether balls solve a task, simulating as little as gives the same answer.

Several actions are tried at once, each in its own world. Each runs until it has a pile to solve, and
then the piles are solved together: see `lanes`.
"""

import numpy as np

from envs.core.jit import inlined
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.checkpoints import save
from envs.phyre.kernel.lanes import fits_a_lane, solve_piles
from envs.phyre.kernel.layout import STRETCH, Trial, World
from envs.phyre.kernel.settling import nothing_meets
from envs.phyre.kernel.sharing import admit_crossed, prepare_trials, start_trial
from envs.phyre.kernel.stepping import advance_to_pile, is_paused
from envs.phyre.kernel.velocities import solve_pile
from envs.phyre.rules import MAX_STEPS, STEPS_TO_SOLVE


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
    from the start, which is quicker for a few actions. See `sharing`.
    """
    start, trials = scratch[0].start, scratch[0].trials
    absent = prepare_trials(worlds[0], start, recording, recorded)
    started = finished = 0
    while finished < len(balls):
        paused = 0
        for lane in range(len(worlds)):
            world, trial = worlds[lane], trials[lane]
            while is_paused(world) or started < len(balls):
                if not is_paused(world):
                    start_trial(world, trial, start, balls[started], absent)
                    trial.action, started = started, started + 1
                if _run_to_pile(world, trial, recording):
                    paused |= 1 << lane
                    break
                solved[trial.action], finished = world.streak >= STEPS_TO_SOLVE, finished + 1
        solve_piles(worlds, paused, scratch[0].bundle)


@inlined
def _run_to_pile(world: World, trial: Trial, recording: np.ndarray) -> bool:
    """Returns True at a pile that fits a lane, and False once the verdict is known."""
    while is_paused(world) or _start_stretch(world, trial, recording):
        while advance_to_pile(world, (trial.stretch + 1) * STRETCH):
            if fits_a_lane(world):
                return True
            solve_pile(world)
        if trial.absent:
            admit_crossed(world, trial, recording[trial.stretch])
    return False


@inlined
def _start_stretch(world: World, trial: Trial, recording: np.ndarray) -> bool:
    """Returns False instead if the verdict is known."""
    if world.step >= MAX_STEPS or world.streak >= STEPS_TO_SOLVE:
        return False
    trial.stretch, present, absent = world.step // STRETCH, trial.present, trial.absent
    if world.shortcuts:
        recorded = recording[trial.stretch] if absent else trial.latest
        streak = recorded.streak if holds(absent, world.subject) else world.streak
        spare = MAX_STEPS - world.step - (STEPS_TO_SOLVE - streak)
        if spare < 0 or (not streak and nothing_meets(world, present, recorded, absent, spare + 1)):
            return False
    if absent:
        save(world, trial.latest, present)
    return True
