"""Runs a scene to its end, and writes down what happens."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.checkpoints import admit, save
from envs.phyre.kernel.constants import ONE, PIXELS_PER_METRE, ZERO
from envs.phyre.kernel.contacts import site_on_surfaces
from envs.phyre.kernel.layout import STATE_SIZE, STRETCH, Checkpoint, Trial, World
from envs.phyre.kernel.motion import write_state
from envs.phyre.kernel.sharing import admit_crossed, prepare_trials, start_trial
from envs.phyre.kernel.stepping import advance, has_ended
from envs.phyre.kernel.vectors import null, scaled


@entry_point
def trace(
    worlds: np.ndarray,
    balls: np.ndarray,
    scratch: np.ndarray,
    recording: np.ndarray,
    recorded: bool,
    steps: int,
    stride: int,
    slots: np.ndarray,
    states: np.ndarray,
    touches: np.ndarray,
    events: np.ndarray,
) -> tuple[int, int, int, int]:
    """Returns the steps run, the goal bodies' longest touch, and the numbers of frames and events.

    `states[frame, i]` gets the pose and velocity of the body in `slots[i]`, in pixels, after steps 1,
    1 + stride and so on, and then at the end. Events are looked for unless `touches` is empty. It is
    zeroed scratch space for each mover and body. Those that `events` has no room for are only counted.

    `recording` is as for `decide`. It must be empty for a run with events, or of another length.
    """
    world, start, trial = worlds[0], scratch[0].start, scratch[0].trials[0]
    start_trial(world, trial, start, balls, prepare_trials(world, start, recording, recorded))
    shared, event_count = start, 0
    while world.step < steps and not has_ended(world):
        until = steps
        if trial.absent:
            shared, until = recording[world.step // STRETCH], world.step + STRETCH
            _start_stretch(world, trial, shared, until == steps)
        while world.step < until and not has_ended(world):
            frame = (world.step + stride - 1) // stride if stride else 0
            due = frame * stride + 1 if stride else steps + 1
            advance(world, world.step + 1 if len(touches) else min(due, until))
            if world.step == due:
                _write_states(world, slots, states[frame], shared, trial.absent)
            if len(touches):
                event_count = _note_touches(world, touches, events, event_count)
        if trial.absent:
            admit_crossed(world, trial, shared)
    frames = (world.step + stride - 1) // stride if stride else 0
    _write_states(world, slots, states[frames], shared, trial.absent)
    return world.step, world.longest_streak, frames, event_count


@inlined
def _start_stretch(world: World, trial: Trial, recorded: Checkpoint, last: bool) -> None:
    if last:  # all join, and so bring the longest touch that they have had
        admit(world, recorded, trial.absent)
        trial.absent = 0
    else:
        save(world, trial.latest, trial.present)


@inlined
def _note_touches(world: World, touches: np.ndarray, events: np.ndarray, count: int) -> int:
    """Adds an event for each pair that has begun or ceased to touch. Returns the new count."""
    _locate_touches(world, touches)
    for mover in range(world.mover_count):
        for other in range(mover + 1, world.body_count):
            touch = touches[mover, other]
            if touch.noted == (touch.step == world.step):
                continue
            touch.noted = not touch.noted
            if count < len(events):
                event = events[count]
                event.step, event.mover, event.other = world.step, mover, other
                event.began = touch.noted
                event.position = scaled(PIXELS_PER_METRE / touch.points, touch.position_sum)
            count += 1
    return count


@inlined
def _locate_touches(world: World, touches: np.ndarray) -> None:
    for index in range(world.contact_count):
        contact = world.contacts[index]
        touch = touches[min(contact.body_a, contact.body_b), max(contact.body_a, contact.body_b)]
        for slot in range(contact.count):
            if touch.step != world.step:
                touch.step, touch.points, touch.position_sum = world.step, ZERO, null()
            touch.points += ONE
            touch.position_sum += site_on_surfaces(world, contact, slot).position


@compiled
def _write_states(
    world: World, slots: np.ndarray, states: np.ndarray, recorded: Checkpoint, absent: int
) -> None:
    for row in range(len(slots)):
        if slots[row] < world.mover_count and holds(absent, slots[row]):
            for column in range(STATE_SIZE):
                states[row, column] = recorded.states[
                    (world.step - 1) % STRETCH, slots[row], column
                ]
        else:
            write_state(world.bodies[slots[row]], states[row])
