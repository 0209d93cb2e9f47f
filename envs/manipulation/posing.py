"""Finds the pose that gives an observation, by Gauss-Newton steps."""

from collections.abc import Callable, Sequence

import numpy as np

_ROUNDS = 30
_NUDGE = 1e-6  # for finite differences
_SETTLED, _LONGEST_STEP = 1e-5, 0.5  # metres or radians
_UNSEEN = 1e-4  # a direction with this share of the largest effect, or less, is left alone


def solve(
    observe: Callable[[], np.ndarray], wanted: np.ndarray, unknown: Sequence[np.ndarray]
) -> float:
    """Changes the arrays in `unknown`, as little as it can, until `observe()` is nearest `wanted`.

    Returns the largest error that is left in an entry which depends on them.
    """
    cells = [(array, index) for array in unknown for index in range(len(array))]
    for _ in range(_ROUNDS):
        seen, columns = observe(), []
        for array, index in cells:
            array[index] += _NUDGE
            columns.append(_wrapped(observe() - seen) / _NUDGE)
            array[index] -= _NUDGE
        jacobian, error = np.transpose(columns), _wrapped(wanted - seen)
        step = np.linalg.lstsq(jacobian, error, rcond=_UNSEEN)[0]
        if (length := np.abs(step).max()) < _SETTLED:
            break
        for (array, index), change in zip(
            cells, step * min(_LONGEST_STEP / length, 1), strict=True
        ):
            array[index] += change
    return np.abs(error[jacobian.any(axis=1)]).max()


def _wrapped(difference: np.ndarray) -> np.ndarray:
    """Some entries are Euler angles. The others are too small for this to change them."""
    return (difference + np.pi) % (2 * np.pi) - np.pi
