"""Moves single bodies. A sweep is a body's straight, evenly turning path through one step."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import FULL_TURN, MAX_TRAVEL, MAX_TURN, ONE, PIXELS_PER_METRE, ZERO
from envs.phyre.kernel.layout import Body, Contact, World
from envs.phyre.kernel.vectors import Frame, length, rotation_by, scaled, squared


@inlined
def frame_of(body: Body) -> Frame:
    return Frame(body.origin, body.rotation)


@inlined
def start_frame_of(body: Body) -> Frame:
    return Frame(body.start_center - body.start_rotation * body.local_center, body.start_rotation)


@inlined
def place(body: Body) -> None:
    """Brings the body's frame up to date. A circle never needs its rotation, nor the sine it costs."""
    if body.round:
        body.origin = body.center
        return
    if body.angle != body.placed_angle:
        body.rotation = rotation_by(body.angle)
        body.placed_angle = body.angle
    body.origin = body.center - body.rotation * body.local_center


@inlined
def start_sweep(body: Body) -> None:
    body.start_center, body.start_angle = body.center, body.angle
    body.start_rotation = body.rotation


@inlined
def travel(body: Body, duration: float) -> None:
    """Moves the body at its velocity, which is first cut down to what one step allows."""
    shift, turn = scaled(duration, body.velocity), duration * body.spin
    if squared(shift) > MAX_TRAVEL * MAX_TRAVEL:
        body.velocity = scaled(MAX_TRAVEL / length(shift), body.velocity)
        shift = scaled(duration, body.velocity)
    if turn * turn > MAX_TURN * MAX_TURN:
        body.spin *= MAX_TURN / abs(turn)
        turn = duration * body.spin
    body.center += shift
    body.angle += turn
    place(body)


@inlined
def log_sweep(body: Body) -> None:
    """Adds to the odometer the farthest that the sweep can have carried any vertex."""
    turn = abs(body.angle - body.start_angle)
    body.odometer += length(body.center - body.start_center) + turn * body.reach


@compiled
def frame_at(body: Body, share: float) -> Frame:
    """The frame part of the way through the sweep.

    Rounding makes even a static body's frame vary with `share`, and times of impact depend on that.
    """
    rest = ONE - share
    center = scaled(rest, body.start_center) + scaled(share, body.center)
    if body.round:
        return Frame(center, body.rotation)
    whole_turns = FULL_TURN * np.floor(body.start_angle / FULL_TURN)
    angle = rest * (body.start_angle - whole_turns) + share * (body.angle - whole_turns)
    rotation = body.rotation if angle == body.placed_angle else rotation_by(angle)
    return Frame(center - rotation * body.local_center, rotation)


@inlined
def write_state(body: Body, state: np.ndarray) -> None:
    """Its pose and velocity, in pixels."""
    state[0], state[1] = body.origin.real * PIXELS_PER_METRE, body.origin.imag * PIXELS_PER_METRE
    state[3] = body.velocity.real * PIXELS_PER_METRE
    state[4] = body.velocity.imag * PIXELS_PER_METRE
    state[2], state[5] = body.angle, body.spin


@inlined
def wake(world: World, contact: Contact) -> None:
    """Wakes the contact's movers. Those that were awake start their wait for sleep again."""
    world.awake |= contact.movers
    world.bodies[contact.body_a].rest_time = world.bodies[contact.body_b].rest_time = ZERO
