"""What cloth and rope tasks share: their pickers."""

from typing import ClassVar

import numpy as np

from envs.soft import pickers
from envs.soft.task import Rig, SoftTask

Box = tuple[tuple[float, ...], tuple[float, ...]]

MAX_PICKERS = 64
_WORKSPACES: dict[str, Box] = {
    "pickerpickplace": ((-0.5, 0, -0.5), (0.5, 0.3, 0.5)),
    "picker_qpg": ((-0.3, 0, -0.3), (0.3, 0.3, 0.3)),
}


class PickingTask(SoftTask):
    modes: ClassVar[tuple[str, ...]] = tuple(pickers.MODES)
    picker_radius: ClassVar[float]
    particle_radius: ClassVar[float]  # SoftGym's, which adds to the reach of a grip
    half_workspace: ClassVar[tuple[float, float]]  # in x and z, around where the pickers start
    ceiling: ClassVar[float]
    # From version 1, whether the pick-and-place workspace is centred on the pickers' start.
    recenters: ClassVar[bool] = True

    @classmethod
    def action_bounds(cls, rig: Rig) -> pickers.Bounds:
        return pickers.action_bounds(rig.mode, cls.picker_count(rig))

    @staticmethod
    def picker_count(rig: Rig) -> int:
        return 1 if rig.mode == "picker_qpg" else rig.pickers

    def picker_center(self) -> np.ndarray:
        raise NotImplementedError

    def picker_starts(self, radius: float) -> np.ndarray:
        return pickers.ring(self.picker_center(), self.picker_count(self.rig), radius)

    def workspace(self) -> Box:
        (x, _, z), (across, deep) = self.picker_center(), self.half_workspace
        own = (x - across, 0, z - deep), (x + across, self.ceiling, z + deep)
        if self.rig.mode not in _WORKSPACES:
            return own
        shift = np.array([x, 0, z]) * (self.recenters and self.version > 0)
        low, high = _WORKSPACES[self.rig.mode] + shift
        return tuple(low), tuple(high)

    def over_the_middle(self, height: float) -> np.ndarray:
        x, _, z = (self.world.positions.min(0) + self.world.positions.max(0)) / 2
        return np.array([x, height, z])

    def begin(self) -> None:
        if not hasattr(self, "pickers"):
            self.place_pickers()
        super().begin()

    def place_pickers(self) -> None:
        radius = self.rig.picker_radius or self.picker_radius
        reach = self.rig.picker_threshold + radius + self.particle_radius
        self.pickers = pickers.Pickers(self.world, self.picker_starts(radius), radius, reach)
        self.pickers.confine(*self.workspace())

    def act(self, action: np.ndarray) -> None:
        if self.rig.mode == "picker":
            self.pickers.move(action, self.rig.repeat)
        elif self.rig.mode == "pickerpickplace":
            self.pickers.go_to(action)
        else:
            point = self.camera.point_at(action[0], action[1], self.particle_radius)
            self.pickers.pick_and_place(point, action[2:])

    def info(self) -> dict[str, float]:
        ticks = {"total_steps": self.world.ticks} if self.rig.mode == "picker_qpg" else {}
        return super().info() | ticks

    def tool_count(self) -> int:
        return self.pickers.indices[-1] + 1 if hasattr(self, "pickers") else 0

    def tool_points(self) -> np.ndarray:
        return self.pickers.positions.ravel()
