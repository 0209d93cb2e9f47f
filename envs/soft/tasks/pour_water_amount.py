"""Pour a given share of the water, up to a line on the other cup."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from envs.core.errors import check_number
from envs.render import scene
from envs.soft import picture
from envs.soft.task import Config, Rig
from envs.soft.tasks.pour_water import PourWater


class PourWaterAmount(PourWater):
    success, best = 0.85, 0.0

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        check_number("target_amount", config["target_amount"], 0, 1)
        super().__init__(config, rig)

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        return super().draw_config(random, coarse) | {"target_amount": random.uniform(0.2, 1)}

    @property
    def line(self) -> float:
        """The height at which the right amount stands."""
        volume = self.config["target_amount"] * len(self.world.positions) * self.world.spacing**3
        return self.target.border / 2 + volume / (self.target.length * self.target.width)

    def measure(self) -> dict[str, float]:
        amount = self.config["target_amount"]
        return {"performance": -abs(self.shares()[0] - amount), "target": amount}

    def _last_key_points(self) -> tuple[float, float]:
        return self.line, self.config["target_amount"]

    def point_cloud(self, size: int) -> np.ndarray:
        return np.append(super().point_cloud(size), np.float32(self.config["target_amount"]))

    def goal_markers(self, palette: picture.Palette) -> list[np.ndarray]:
        cup, x, thin = self.target, self.target.pose[0], 0.003
        across, deep = cup.length / 2 + cup.border, cup.width / 2 + cup.border
        centers = [(x + across, 0), (x - across, 0), (x, deep), (x, -deep)]
        sides = [(thin, 2 * thin, deep)] * 2 + [(across, 2 * thin, thin)] * 2
        return [
            picture.boxes(
                [(x, self.line, z) for x, z in centers], sides, palette["goal"], scene.GOAL
            )
        ]
