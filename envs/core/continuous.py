"""What the manipulation and soft-body envs share: limits on images, and checks of input."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from envs.core.errors import BadAction, UserError, check_choice

MAX_IMAGE_SIZE = 1024
VIDEO_SIZE, VIDEO_SAMPLES = 256, 2


def check_options(options: Any, valid: Iterable[str]) -> None:
    if not isinstance(options, Mapping | None):
        raise UserError(f"Give the reset's options as a dict, not {options!r}.")
    for key in options or {}:
        check_choice("reset option", key, valid)


def finite_action(action: Any, size: int) -> np.ndarray:
    try:
        numbers = np.asarray(action, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (size,) or np.count_nonzero(np.isfinite(numbers)) < size:
        raise BadAction(f"An action here is {size} finite numbers, not {action!r}.")
    return numbers


def checked_action(action: Any, size: int) -> np.ndarray:
    """Clipped to [-1, 1]."""
    return np.minimum(np.maximum(finite_action(action, size), -1.0), 1.0)


def checked_state(state: Any, own: np.ndarray, scene: str) -> np.ndarray:
    """Refuses a state that is not of the same scene as `own`. A state's first number names its scene."""
    fits = isinstance(state, np.ndarray) and (state.shape, state.dtype) == (own.shape, own.dtype)
    if not fits or state[0] != own[0] or not np.isfinite(state).all():
        raise UserError(f"That is no state of {scene}, or use one from get_state().")
    return state
