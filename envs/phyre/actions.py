"""Actions: three numbers in [0, 1] for each ball, which give its x, y and radius."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from envs.core.errors import UserError, check_integer
from envs.phyre.kernel import placement
from envs.phyre.rules import MAX_BALLS, MAX_RADIUS, MIN_RADIUS, SCENE_SIZE

MAX_STANDARD_ACTIONS = 1_000_000

# The official package finds it invalid, and a policy that is clipped to [0, 1] does not land on it.
NO_BALL = np.array([0.0, 0.0, 0.5], np.float32)
"""The action (0, 0, 0.5), which adds no ball and lets the scene run. In an env it uses an attempt."""
NO_BALL.flags.writeable = False

_SPAN = np.array([SCENE_SIZE - 1, SCENE_SIZE - 1, MAX_RADIUS - MIN_RADIUS])
_LOW = np.array([0, 0, MIN_RADIUS])
STANDARD_SEED = 42


def as_batch(actions: object) -> np.ndarray:
    """Actions as a new float64 array with a row each."""
    try:
        batch = np.array(actions, np.float64, order="C")
    except (TypeError, ValueError):
        raise UserError("Actions must be numbers, and all of one length.") from None
    if batch.shape == (0,):
        return batch.reshape(0, 3)
    if batch.ndim != 2 or batch.shape[1] not in (3, 3 * MAX_BALLS):
        raise UserError(
            f"Actions must have shape (n, 3), or (n, 6) for two balls, not {batch.shape}."
        )
    return batch


def is_no_ball(batch: np.ndarray) -> np.ndarray:
    return np.asarray((batch.reshape(len(batch), batch.shape[1] // 3, 3) == NO_BALL).all((1, 2)))


def to_balls(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole-pixel balls (action, ball, 3), and whether each action could be valid in an empty scene."""
    balls = np.empty((len(batch), batch.shape[1] // 3, 3), np.float32)
    in_scene = np.empty(len(batch), np.bool_)
    placement.snap(batch, balls, in_scene)
    return balls, in_scene


def have_room(obstacles: np.ndarray, balls: np.ndarray) -> np.ndarray:
    """Whether each set of balls overlaps none of the outlines."""
    free = np.empty(len(balls), np.bool_)
    placement.check_room(obstacles, balls, free)
    return free


def are_valid(obstacles: np.ndarray, actions: ArrayLike) -> np.ndarray:
    """Validity follows from geometry alone: it takes no simulation."""
    balls, in_scene = to_balls(as_batch(actions))
    return np.asarray(in_scene & have_room(obstacles, balls))


def to_pixels(actions: np.ndarray) -> np.ndarray:
    """(..., 3 x balls) to (..., balls, 3), without snapping."""
    return np.asarray(
        actions.reshape(*actions.shape[:-1], actions.shape[-1] // 3, 3) * _SPAN + _LOW
    )


def from_pixels(balls: np.ndarray) -> np.ndarray:
    return np.asarray((balls - _LOW) / _SPAN).reshape(*balls.shape[:-2], 3 * balls.shape[-2])


def draw_in_scene(random: np.random.RandomState, count: int, balls: int) -> np.ndarray:
    """The first `count` uniform draws that could be valid."""
    kept = np.empty((0, 3 * balls))
    while len(kept) < count:
        draws = random.uniform(size=(count - len(kept), 3 * balls))
        kept = np.concatenate([kept, draws[to_balls(draws)[1]]])
    return kept


def standard_actions(count: int, balls: int = 1) -> np.ndarray:
    """Gives the start of the standard list, the fixed random actions that PHYRE's papers rank.

    The list is the official package's. Its actions are drawn uniformly, leaving out those that
    would be invalid even in an empty scene.

    Args:
        count: Number of actions, up to 1,000,000. A longer list starts with the same actions.
        balls: Number of balls in each action, 1 or 2.

    Returns:
        A read-only float32 array of shape (count, 3 x balls), with values from 0 to 1.
    """
    check_integer("The number of actions", count, 0, MAX_STANDARD_ACTIONS)
    check_integer("The number of balls", balls, 1, MAX_BALLS)
    return _standard_actions(count, balls)


@functools.lru_cache(8)
def _standard_actions(count: int, balls: int) -> np.ndarray:
    actions = draw_in_scene(np.random.RandomState(STANDARD_SEED), count, balls).astype(np.float32)
    actions.flags.writeable = False
    return actions
