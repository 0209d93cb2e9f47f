"""Slide a cup of water to a mark, without spilling."""

import math
from typing import ClassVar

import numpy as np

from envs.render import scene
from envs.soft import picture
from envs.soft.cameras import Viewpoint
from envs.soft.pickers import Bounds
from envs.soft.task import Rig
from envs.soft.tasks.water import WaterTask

GOAL, STRIDE = 1.2, 0.011  # m, and m a tick
_TRACK = (-0.25, 1.4)
_SPILL_WEIGHT = 10


class PassWater(WaterTask):
    horizon, success, modes = 75, 0.9, ("direct",)
    camera = Viewpoint((0.64, 1.8, 0.85), 0, math.radians(-65))
    video_camera = Viewpoint((0.6, 0.95, 1.9), 0, math.radians(-24))
    fluid: ClassVar = {"radius": 0.03, "rest_dis_coef": 0.5, "cohesion": 0.02, "viscosity": 0.1}
    clearance, headroom = 0.06, 0.0015

    @classmethod
    def action_bounds(cls, rig: Rig) -> Bounds:
        return np.array([-STRIDE]), np.array([STRIDE])

    def act(self, action: np.ndarray) -> None:
        poses = np.zeros((self.rig.repeat + 1, 3))
        poses[:, 0] = np.clip(self.cup.pose[0] + action * np.arange(len(poses)), *_TRACK)
        self.cup.follow(poses)

    def measure(self) -> dict[str, float]:
        spilled = np.count_nonzero(~self.cup.contains(self.world.positions))
        distance = abs(GOAL - self.cup.pose[0])
        count = len(self.world.positions)
        return {
            "performance": -_SPILL_WEIGHT * spilled / count - distance,
            "distance_to_target": distance,
            "out_water": spilled / count if self.version else spilled,
        }

    def key_points(self) -> np.ndarray:
        cup, points = self.cup, self.world.positions
        inside = cup.contains(points).mean()
        sizes = cup.length, cup.width, cup.height
        return np.array([cup.pose[0], *sizes, points[:, 1].max(), inside, 1 - inside])

    def goal_markers(self, palette: picture.Palette) -> list[np.ndarray]:
        return [picture.boxes([(GOAL, 0, 0)], (0.01, 0.001, 0.3), palette["goal"], scene.GOAL)]
