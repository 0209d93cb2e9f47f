"""The physical constants and solver settings of the official simulator."""

from typing import cast

import numpy as np

from envs.phyre.rules import STEPS_PER_SECOND


def _single(value: float) -> float:
    # A bare Python literal would turn the arithmetic around it into float64.
    return cast(float, np.float32(value))


ZERO, HALF, ONE, TWO = map(_single, (0, 0.5, 1, 2))
QUARTER, THIRD = _single(0.25), _single(1 / 3)
PI = _single(np.pi)
FULL_TURN = TWO * PI
EPSILON = _single(float(np.finfo(np.float32).eps))
HUGE = _single(1e30)

PIXELS_PER_METRE = _single(6)
TIME_STEP = _single(1 / STEPS_PER_SECOND)  # s
GRAVITY = _single(-9.8)  # m/s²
DENSITY = _single(0.25)  # kg/m²
FRICTION = _single(0.5)
RESTITUTION = _single(0.2)
BOUNCE_SPEED = _single(1)  # m/s; slower impacts do not bounce
SPIN_KEPT = ONE / (ONE + TIME_STEP * _single(0.01))  # per step, from angular damping of 0.01/s
MAX_TRAVEL = _single(2)  # m per step
MAX_TURN = HALF * PI  # rad per step

VELOCITY_ITERATIONS = 15
POSITION_ITERATIONS = 20
MAX_CONDITION = _single(1000)  # beyond it, the second point of a contact adds nothing
SLOP = _single(0.005)  # m of overlap that is left alone, so that resting contacts persist
SKIN = TWO * SLOP  # m around every polygon
SKINS = TWO * SKIN  # m between the cores of two polygons that just touch
FACE_PREFERENCE = _single(0.1) * SLOP  # m; keeps the reference face from flickering
MAX_CORRECTION = _single(0.2)  # m per position iteration
STEP_STIFFNESS = _single(0.2)  # share of an overlap removed per position iteration
STEP_OVERLAP = _single(3) * SLOP  # m at which those iterations stop
IMPACT_STIFFNESS = _single(0.75)  # the same two, at a time of impact
IMPACT_OVERLAP = _single(1.5) * SLOP

BOX_MARGIN = _single(0.1)  # m by which a broad-phase box exceeds its shape
IMPACT_DEPTH = _single(3) * SLOP  # m of overlap at which a sweep is stopped
IMPACT_TOLERANCE = QUARTER * SLOP  # m
IMPACTS_PER_CONTACT = 9  # in one step
LAST_IMPACT = ONE - _single(10) * EPSILON  # share of a step
BOUND_MARGIN = _single(3e-4)  # m, well above float32 rounding at the size of the scene
TOUCH_MARGIN = SKIN  # m beyond their radii at which two corners surely do not touch
PARALLEL_ANGLE = _single(2e-3)  # rad within which two faces are treated together

SLEEP_SPEED = _single(0.01)  # m/s
SLEEP_SPIN = _single(2) / _single(180) * PI  # rad/s
SLEEP_DELAY = _single(0.5)  # s

CIRCLE_TOUCH_GAP = (
    _single(0.1) / PIXELS_PER_METRE
)  # m within which two goal circles count as touching

LEVEL_SLOPE = _single(1e-6)  # ground this flat does not speed a ball up
ROLLING_SLIP = _single(0.01)  # m/s of sliding or hopping that still counts as rolling
SAFETY_FACTOR = _single(1.05)  # on how far a ball can roll or rise
SAFETY_MARGIN = _single(0.5)  # m; covers that slip, position correction and loose boxes
