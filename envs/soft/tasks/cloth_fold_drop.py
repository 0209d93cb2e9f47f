"""Fold a hanging cloth in half."""

from envs.soft.tasks.cloth_fold import ClothFold
from envs.soft.tasks.hanging import HangingTask


class ClothFoldDrop(HangingTask, ClothFold):
    success = 0.4
