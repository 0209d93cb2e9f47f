"""Refuses an action that a dataset must not hold."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.demonstrations.checks import is_possible
from envs.core.errors import BadAction


def storable_action(action: Any, space: spaces.Space) -> Any:
    """The action in the type that it is stored in. Playing that makes its replay exact."""
    try:
        return _converted(action, space)
    except (TypeError, ValueError, OverflowError) as error:
        shown = reprlib.repr(action.tolist() if isinstance(action, np.ndarray) else action)
        raise BadAction(f"the action {shown} does not fit {space}: {error}") from None


def _converted(action: Any, space: spaces.Space) -> Any:
    if isinstance(space, spaces.Dict):
        if not isinstance(action, Mapping) or set(action) != set(space):
            raise ValueError(f"it needs the keys {list(space)}")
        return {key: _converted(action[key], part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        if len(action) != len(space):
            raise ValueError(f"it needs {len(space)} parts")
        return tuple(map(_converted, action, space))
    if isinstance(space, spaces.Text):
        if action not in space:
            raise ValueError("it is not such a text")
        return action
    if (numbers := np.asarray(action)).dtype.kind not in "biuf":
        raise TypeError("it is not made of numbers")
    if numbers.shape != space.shape:
        raise ValueError(f"its shape is {numbers.shape}, and not {space.shape}")
    if not np.isfinite(numbers).all():
        raise ValueError("it has a NaN or an infinity")
    with np.errstate(all="ignore"):
        stored = numbers.astype(space.dtype)
    kept = np.isfinite(stored) if stored.dtype.kind == "f" else stored == numbers
    if not (kept & is_possible(stored, space)).all():
        raise ValueError("it is out of range, or not whole")
    return int(stored) if isinstance(space, spaces.Discrete) else stored
