"""DeepPHY's actions: a ball goes to the middle of one of 8 x 8 cells, with one of 8 radii.

Cells are numbered from 1, by rows from the top left. Radius levels are numbered from 1 too.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.phyre.actions import standard_actions

SIDE = LEVELS = 8
CELLS = SIDE * SIDE

_MIDDLES = (np.arange(SIDE) + 0.5) / SIDE
_RADII = np.linspace(1 / 16, 1, LEVELS)  # 4, 8, ... 32 pixels, and one in each eighth of the range

GRID_ACTIONS = np.array([(x, y, r) for y in _MIDDLES[::-1] for x in _MIDDLES for r in _RADII], "f4")
GRID_ACTIONS.flags.writeable = False


class GridSpace(spaces.Box):
    """It stays a `Box`, so that every PHYRE agent and checkpoint can play on the grid."""

    def __init__(self) -> None:
        super().__init__(0, 1, (3,), np.float32)

    def sample(self, mask: None = None, probability: None = None) -> np.ndarray:
        return snapped(super().sample(mask, probability))


def grid_action(cell: int, level: int) -> np.ndarray:
    return GRID_ACTIONS[(cell - 1) * LEVELS + level - 1].copy()


def snapped(action: Any) -> np.ndarray:
    """The grid action whose cell and level the action lies in. One outside [0, 1] stays invalid."""
    if not all(0 <= number <= 1 for number in action):
        return np.asarray(action)
    column, row, level = (min(int(number * SIDE), SIDE - 1) for number in action)
    return grid_action((SIDE - 1 - row) * SIDE + column + 1, level + 1)


def listed_actions(space: gymnasium.Space, count: int) -> np.ndarray:
    """What a ranker starts from: the whole grid, or else the start of the standard list."""
    if isinstance(space, GridSpace):
        return GRID_ACTIONS
    return standard_actions(count, space.shape[0] // 3)  # type: ignore[index]
