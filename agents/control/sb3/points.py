"""Appends the offsets between key points to an observation, since an MLP is slow to learn them."""

import functools
import itertools
from collections.abc import Sequence

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.core.errors import UserError, check_integer

_NEAR = 0.05  # m, about the reach of a grip


def with_point_features(env: gymnasium.Env, points: Sequence[int]) -> gymnasium.Env:
    shape = env.observation_space.shape or ()
    if len(shape) != 1 or shape[0] % 3 or not isinstance(points, list | tuple) or len(points) < 2:
        raise UserError("points lists two or more of a flat observation's xyz points. Or give [].")
    for point in points:
        check_integer("Each of points", point, 0, shape[0] // 3 - 1)
    features = functools.partial(_features, np.array(list(itertools.combinations(points, 2))))
    space = spaces.Box(-np.inf, np.inf, features(np.zeros(shape)).shape, np.float32)
    return gymnasium.wrappers.TransformObservation(env, features, space)


def _features(pairs: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Appends each pair's offset, squashed to a length below 1, and its logarithmic distance."""
    ends = np.reshape(flat, (-1, 3))[pairs]
    ways = (ends[:, 1] - ends[:, 0]) / _NEAR
    lengths = np.sqrt((ways * ways).sum(1, keepdims=True))
    parts = flat, (ways / (1 + lengths)).ravel(), np.log1p(lengths).ravel()
    return np.concatenate(parts, dtype=np.float32)
