"""Summarises a scene by the bounding boxes of its bodies, so that scenes can be compared."""

from typing import NamedTuple

import numpy as np

from envs.phyre.observations import Scene, body_boxes
from envs.phyre.rules import SCENE_SIZE, Color

SUBJECT, TARGET = 0, 1  # the rows of the green body, and of the blue or purple one
_GOAL = 2  # bodies
_BODIES = 12  # that are compared
_UNLIKE = 60.0**2  # squared pixels, past which two bodies are not taken for the same
_ORDER = {Color.GREEN: 0, Color.BLUE: 1, Color.PURPLE: 1, Color.GRAY: 2, Color.BLACK: 3}


class Landmarks(NamedTuple):
    """A box per body: the two goal bodies, the other dynamic ones, and the rest. Padding is zero."""

    centers: np.ndarray
    half_sizes: np.ndarray


def landmarks_of(scene: Scene, bodies: int = _BODIES) -> Landmarks:
    centers, half_sizes, colors = body_boxes(scene)
    order = np.argsort([_ORDER[color] for color in colors], kind="stable")[:bodies]
    rows = np.zeros((bodies, 4))
    rows[: len(order)] = np.column_stack([centers, half_sizes])[order]
    return Landmarks(rows[:, :2], rows[:, 2:])


def match(scene: Scene, known: Landmarks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs the bodies of many known scenes with this scene's, since a picture gives no order.

    It returns how far each body has moved, with the shape (known, body, 2). For each known scene,
    it also returns the squared change in the bodies' sizes, and a penalty in squared pixels for the
    bodies that found no partner.
    """
    own = _in_view(landmarks_of(scene, max(scene.owners[-1] + 1, _GOAL + 1)))
    theirs = _in_view(known)
    costs = (theirs**2).sum(2)[..., None] + (own**2).sum(1) - 2 * theirs @ own.T
    roles = [np.arange(count).clip(max=_GOAL) for count in costs.shape[1:]]
    present, shown = theirs[..., 2:].min(2) > 0, own[:, 2:].min(1) > 0
    costs[~(present[..., None] & shown & (roles[0][:, None] == roles[1]))] = np.inf
    paired = present & (costs.min(2) < _UNLIKE)
    changes = (own[costs.argmin(2)] - theirs) * paired[..., None]
    # A known scene that fills all its rows may have had more bodies.
    extra = ((costs.min(1) >= _UNLIKE) & shown).sum(1) * ~known.half_sizes[:, -1].any(1)
    unexplained = _UNLIKE * (extra + (present & ~paired).sum(1))
    return changes[..., :2], (changes[..., 2:] ** 2).sum((1, 2)), unexplained


def _in_view(landmarks: Landmarks) -> np.ndarray:
    """The centre and half size of the part of each box that is within the scene."""
    centers, half_sizes = landmarks
    low, high = ((centers + side * half_sizes).clip(0, SCENE_SIZE) for side in (-1, 1))
    return np.concatenate([high + low, high - low], -1, dtype=np.float32) / 2
