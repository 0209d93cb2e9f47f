"""Pour all the water from one cup into another."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from envs.soft.cameras import Viewpoint
from envs.soft.cups import Cup, overlap
from envs.soft.pickers import Bounds
from envs.soft.task import Config, Rig
from envs.soft.tasks.water import WaterTask

STRIDES = np.array([0.01, 0.01, 0.015])  # m, m and radians a tick
_TARGET_CLEARANCE, _TARGET_BORDER = 0.07, 0.03
_LEAST_GAP = 0.02  # between the cups, which SoftGym's rule can make overlap


class PourWater(WaterTask):
    success, best = 0.9, 1.0
    modes: ClassVar[tuple[str, ...]] = ("rotation_bottom", "rotation_top")
    camera = Viewpoint((1.4, 1.5, 0.1), math.radians(81), math.radians(-60))
    video_camera = Viewpoint((0.5, 1.05, 2.0), 0, math.radians(-19))
    fluid: ClassVar = {"radius": 0.033, "rest_dis_coef": 0.55, "cohesion": 0.1, "viscosity": 2}
    clearance, headroom = 0.1, 0.001

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        glass, (length, width) = config["glass"], self.block_sides + _TARGET_CLEARANCE
        sizes = length, width, glass["poured_height"], glass["poured_border"]
        self.target = Cup(self.world, glass["glass_distance"], *sizes)
        self.pivot = self.cup.rim if rig.mode == "rotation_top" else 0.0  # above the cup's origin

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        config = super().draw_config(random, coarse)
        fluid, glass = config["fluid"], config["glass"]
        spacing = fluid["radius"] * fluid["rest_dis_coef"]
        narrow = min(fluid["dim_x"], fluid["dim_z"])
        distance = random.uniform(0.05, 0.09) * narrow + (fluid["dim_x"] + 4) * spacing / 2
        touching = fluid["dim_x"] * spacing + (cls.clearance + _TARGET_CLEARANCE) / 2
        touching += glass["border"] + _TARGET_BORDER
        glass["glass_distance"] = max(distance, touching + _LEAST_GAP)
        glass["poured_border"] = _TARGET_BORDER
        glass["poured_height"] = glass["height"] + random.uniform(0, 0.1)
        return config

    @classmethod
    def action_bounds(cls, rig: Rig) -> Bounds:
        return -STRIDES, STRIDES

    def capacity(self) -> float:
        base = (self.block_sides + _TARGET_CLEARANCE).prod()
        return min(super().capacity(), base * self.config["glass"]["poured_height"])

    def pivot_pose(self) -> np.ndarray:
        return _raised(self.cup.pose, self.pivot)

    def act(self, action: np.ndarray) -> None:
        """The cup stops for the rest of the step before it would hit the floor or the other cup."""
        ticks = np.arange(self.rig.repeat + 1)
        poses = _raised(self.pivot_pose() + action * ticks[:, None], -self.pivot)
        outlines = self.cup.outline(poses[1:])
        blocked = outlines.imag.min(1) < -self.cup.border / 2 - 1e-9
        blocked |= overlap(outlines, self.target.outline(self.target.pose))
        self.cup.follow(poses[np.minimum(ticks, np.append(blocked, True).argmax())])

    def shares(self) -> tuple[float, float]:
        """The share of the water in the target but not the source, and the share in the source."""
        source, target = (cup.contains(self.world.positions) for cup in (self.cup, self.target))
        return (target & ~source).mean(), source.mean()

    def measure(self) -> dict[str, float]:
        return {"performance": self.shares()[0]}

    def key_points(self) -> np.ndarray:
        cup, target, pose = self.cup, self.target, self.pivot_pose()
        sizes = target.height, target.length, target.width
        own = [*pose, cup.length, cup.width, cup.height, target.pose[0] + pose[0], *sizes]
        return np.array([*own, self.world.positions[:, 1].max(), *self._last_key_points()])

    def _last_key_points(self) -> tuple[float, float]:
        """The shares in the target and the source. From version 1, water in both counts in both."""
        poured, left = self.shares()
        return self.target.contains(self.world.positions).mean() if self.version else poured, left


def _raised(poses: np.ndarray, height: float) -> np.ndarray:
    """The poses of the point that is `height` further up the cup's own axis."""
    tilt = poses[..., 2]
    return poses + height * np.stack([np.sin(tilt), np.cos(tilt), 0 * tilt], -1)
