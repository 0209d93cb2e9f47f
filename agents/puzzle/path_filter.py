"""Which balls could meet a moving body, going by the paths that an attempt showed."""

import numpy as np

from envs.phyre.observations import PATH_STRIDE, Scene, body_boxes
from envs.phyre.rules import STEPS_PER_SECOND, Color

_GRAVITY = 58.8  # pixels/s²
_FRAMES = 24  # a ball has landed by then
_MARGIN = 2.0  # pixels


def could_meet(scene: Scene, paths: np.ndarray, balls: np.ndarray) -> np.ndarray:
    """For balls (..., 3) in pixels: whether each would fall onto a dynamic body, or into its way."""
    centers, half_sizes, colors = body_boxes(scene)
    movers = np.flatnonzero((colors != Color.PURPLE) & (colors != Color.BLACK))
    where = paths[:_FRAMES, movers, :2] - paths[0, movers, :2] + centers[movers]
    x, y, radius = np.moveaxis(balls[..., None, None, :].astype(np.float32), -1, 0)
    seconds = np.arange(_FRAMES)[:, None] * PATH_STRIDE / STEPS_PER_SECOND
    across = np.abs(x - where[..., 0]) < radius + half_sizes[movers, 0] + _MARGIN
    reach = radius + half_sizes[movers, 1] + _MARGIN
    fallen_to_it = y - _GRAVITY / 2 * seconds**2 - reach < where[..., 1]
    started_above = y + reach > where[..., 1]
    return (across & fallen_to_it & started_above).any((-1, -2))
