"""Spread out a crumpled cloth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from envs.soft.task import Rig
from envs.soft.tasks.cloth import ClothTask

_CELLS = 100  # along each side of the cloth's bounding box
_SQUARE = 0.7  # spacings from a particle to the sides of its square, so that squares leave no gaps


class ClothFlatten(ClothTask):
    success = 0.8

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        self.best = self.config["flatten_area"] = covered_area(
            self.world.positions, self.world.spacing
        )

    def prepare(self, random: np.random.Generator) -> None:
        self.crumple(random)

    def measure(self) -> dict[str, float]:
        return {"performance": covered_area(self.world.positions, self.world.spacing)}


def covered_area(points: np.ndarray, spacing: float) -> float:
    """Of the cells of the floor whose centres lie in a square around some particle."""
    flat, side = points.T[::2], 2 * _SQUARE * spacing
    flat = flat - flat.min(1, keepdims=True)
    cell = (flat.max(1, keepdims=True) + side) / _CELLS
    (left, near), (right, far) = (np.rint(edge / cell).astype(int) for edge in (flat, flat + side))
    # Each square is marked at its corners, and summing along both axes fills it in.
    size = _CELLS + 1
    opened = np.bincount(np.append(left * size + near, right * size + far), minlength=size**2)
    closed = np.bincount(np.append(left * size + far, right * size + near), minlength=size**2)
    depth = (opened - closed).reshape(size, size).cumsum(1).cumsum(0)
    return float(np.count_nonzero(depth) * cell.prod())
