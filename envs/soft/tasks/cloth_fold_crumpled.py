"""Fold a crumpled cloth in half."""

import numpy as np

from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.cloth_fold import ClothFold


class ClothFoldCrumpled(ClothFold):
    success = 0.4
    half_workspace = ClothTask.half_workspace

    def prepare(self, random: np.random.Generator) -> None:
        self.crumple(random)

    def picker_center(self) -> np.ndarray:
        return np.array([0, 0.2, 0])
