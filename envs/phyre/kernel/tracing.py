"""Runs a scene to its end, and writes down what happens."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.assembly import begin
from envs.phyre.kernel.constants import ONE, PIXELS_PER_METRE, ZERO
from envs.phyre.kernel.contacts import site_on_surfaces
from envs.phyre.kernel.layout import World
from envs.phyre.kernel.stepping import advance, has_ended
from envs.phyre.kernel.vectors import null, scaled


@entry_point
def trace(
    worlds: np.ndarray,
    balls: np.ndarray,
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
    """
    world, frames, event_count = worlds[0], 0, 0
    begin(world, balls)
    while world.step < steps and not has_ended(world):
        next_frame = frames * stride + 1 if stride else steps + 1
        advance(world, world.step + 1 if len(touches) else min(next_frame, steps))
        if world.step == next_frame:
            _write_states(world, slots, states[frames])
            frames += 1
        if len(touches):
            event_count = _note_touches(world, touches, events, event_count)
    _write_states(world, slots, states[frames])
    return world.step, world.longest_streak, frames, event_count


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
def _write_states(world: World, slots: np.ndarray, states: np.ndarray) -> None:
    for row in range(len(slots)):
        body = world.bodies[slots[row]]
        states[row, 0] = body.origin.real * PIXELS_PER_METRE
        states[row, 1] = body.origin.imag * PIXELS_PER_METRE
        states[row, 2] = body.angle
        states[row, 3] = body.velocity.real * PIXELS_PER_METRE
        states[row, 4] = body.velocity.imag * PIXELS_PER_METRE
        states[row, 5] = body.spin
