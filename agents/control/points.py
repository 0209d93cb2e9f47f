"""Tells a learner how an observation's points lie to each other, which an MLP is slow to work out."""

import functools

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.errors import UserError

_MAX_POINTS = 64


def with_point_features(env: gymnasium.Env, distance: float) -> gymnasium.Env:
    shape = env.observation_space.shape or ()
    if len(shape) != 1 or shape[0] % 3 or shape[0] > 3 * _MAX_POINTS:
        raise UserError(f"points needs a flat observation of up to {_MAX_POINTS} xyz points. Use 0.")
    features = functools.partial(_features, distance, *np.triu_indices(shape[0] // 3, 1))
    space = spaces.Box(-np.inf, np.inf, features(np.zeros(shape)).shape, np.float32)
    return gymnasium.wrappers.TransformObservation(env, features, space)


def _features(distance: float, first: np.ndarray, second: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """For each pair: the way from one to the other, shortened to below 1, and its length."""
    points = np.reshape(flat, (-1, 3))
    ways = (points[second] - points[first]) / distance
    lengths = np.sqrt((ways * ways).sum(1, keepdims=True))
    parts = points, ways / (1 + lengths), np.log1p(lengths)
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
