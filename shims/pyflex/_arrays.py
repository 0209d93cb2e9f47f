"""Checks the arrays that scripts pass, which may have any shape and any type of number."""

from typing import Any

import numpy as np

from envs.core.errors import UserError
from envs.soft.world import LARGEST


def numbers(what: str, given: Any, rows: int, columns: int) -> np.ndarray:
    """Reshapes what a script gave into a table, which it must fill exactly."""
    try:
        table = np.asarray(given, np.float64).reshape(rows, columns)
    except (TypeError, ValueError):
        raise UserError(
            f"This scene's {what} are {rows:,} times {columns} numbers. These are not, so they may "
            "be from another scene. Set the scene from their config first."
        ) from None
    if not (np.abs(table) < LARGEST).all():
        raise UserError(f"The {what} must be finite numbers.")
    return table


def first_numbers(what: str, given: Any, rows: int, columns: int) -> np.ndarray:
    """As `numbers`, but ignores any surplus. FleX checks no sizes, and forks rely on that."""
    return numbers(what, np.ravel(given)[: rows * columns], rows, columns)


def indices(what: str, given: Any, columns: int, count: int) -> np.ndarray:
    """Rows of indices into `count` vertices."""
    flat = np.ravel(given)
    if len(flat) % columns or not np.isin(flat, np.arange(count)).all():
        raise UserError(f"The {what} must be rows of {columns} indices, each below {count:,}.")
    return flat.astype(int).reshape(-1, columns)


def checked_shapes(rows: np.ndarray) -> np.ndarray:
    if not rows[:, 6:10].any(1).all():
        raise UserError("A shape's quaternion is all zeros. Upright is (0, 0, 0, 1).")
    return rows
