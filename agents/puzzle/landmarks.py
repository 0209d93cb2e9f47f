"""A scene in a few numbers, by which scenes are compared."""

from typing import NamedTuple

import numpy as np

from envs.phyre.observations import Scene, body_boxes
from envs.phyre.rules import Color

SUBJECT, TARGET = 0, 1  # their rows
_BODIES = 12  # that are compared
_ORDER = {Color.GREEN: 0, Color.BLUE: 1, Color.PURPLE: 1, Color.GRAY: 2, Color.BLACK: 3}


class Landmarks(NamedTuple):
    """A row per body: the goal's two, then those that move, then the rest. Missing ones are zero."""

    centers: np.ndarray
    half_sizes: np.ndarray


def landmarks_of(scene: Scene) -> Landmarks:
    centers, half_sizes, colors = body_boxes(scene)
    order = np.argsort([_ORDER[color] for color in colors], kind="stable")[:_BODIES]
    rows = np.zeros((_BODIES, 4))
    rows[: len(order)] = np.column_stack([centers, half_sizes])[order]
    return Landmarks(rows[:, :2], rows[:, 2:])
