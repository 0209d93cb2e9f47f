"""Lay a rope in the shape of a letter."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from envs.core.errors import check_choice
from envs.soft import picture
from envs.soft.task import Config, Rig
from envs.soft.tasks.rope import RopeTask


def _arc(center: complex, start: float, end: float) -> np.ndarray:
    return center + np.exp(1j * np.radians(np.linspace(start, end, 60)))


# Strokes on a page, as complex numbers.
LETTERS = {
    "S": np.append(_arc(1j, 30, 270), _arc(-1j, 90, -150)),
    "O": _arc(0, 100, 440),
    "M": np.array([-1.2 - 1j, -0.8 + 1j, -0.5j, 0.8 + 1j, 1.2 - 1j]),
    "C": _arc(0, 50, 310),
    "U": np.array([-1 + 1.6j, *_arc(0, 180, 360), 1 + 1.6j]),
}


class RopeConfiguration(RopeTask):
    """Key points are matched to the letter's, unless SoftGym's `reward_type` is `index`."""

    success = 0.7

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        check_choice("goal_character", config["goal_character"], LETTERS)
        stroke, count = LETTERS[config["goal_character"]], len(self.world.positions)
        along = np.append(0, abs(np.diff(stroke)).cumsum())
        points = np.interp(np.linspace(0, along[-1], count), along, stroke)
        points = (points - points.mean()) * self.world.spacing * (count - 1) / along[-1]
        own = np.stack([points.real, np.full(count, self.world.gap), -points.imag], 1)
        self.goal = self.goal_points("goal_character_pos", own)

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        letter = str(random.choice(list(LETTERS)))
        return super().draw_config(random, coarse) | {"goal_character": letter}

    def measure(self) -> dict[str, float]:
        if self.config.get("reward_type") == "index":
            return {"performance": -np.linalg.norm(self.world.positions - self.goal, axis=1).mean()}
        distances = np.linalg.norm(super().key_points()[:, None] - self.goal[self.keys], axis=2)
        return {"performance": -distances[linear_sum_assignment(distances)].mean()}

    def key_points(self) -> np.ndarray:
        return np.concatenate([super().key_points(), self.goal[self.keys]])

    def point_cloud(self, size: int) -> np.ndarray:
        return np.insert(super().point_cloud(size), 3 * size, self.goal.ravel())

    def goal_drawing(self, palette: picture.Palette) -> picture.Drawing:
        return [picture.tube(self.goal, self.world.gap, palette["rope"])], None
