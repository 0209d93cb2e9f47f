from typing import Any, ClassVar

import numpy as np

from envs.soft.task import Config
from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.cloth_flatten import covered_area
from softgym.envs._picking import PickingEnv

__all__ = ["ClothEnv"]


class ClothEnv(PickingEnv):
    _kind: ClassVar[type[ClothTask]] = ClothTask
    _task: ClothTask

    @property
    def cloth_particle_radius(self) -> float:
        """The spacing, so that `ClothSize` times this is the cloth's size at either resolution."""
        return self._task.world.spacing

    @cloth_particle_radius.setter
    def cloth_particle_radius(self, radius: float) -> None:
        """Subclasses set it, and it has no effect: the config decides."""

    def get_default_config(self) -> Config:
        """At SoftGym's own spacing, so that a `ClothSize` that is put into it means what it did."""
        config = super().get_default_config() | {"ClothSize": [64, 32]}
        return {
            k: v for k, v in config.items() if k not in ("spacing", "flatten_area", "target_pos")
        }

    def _get_key_point_idx(self) -> np.ndarray:
        return self._task.corners.copy()

    def _get_flat_pos(self) -> Any:
        flat = self._task.world.rest_positions.copy()
        flat[:, ::2] -= flat[:, ::2].mean(0)
        return flat

    def _get_current_covered_area(self, pos: Any) -> float:
        return covered_area(np.reshape(pos, (-1, 4))[:, :3], self._task.world.spacing)

    def _set_to_flatten(self) -> float:
        world = self._activate().world
        world.positions[:], world.velocities[:] = self._get_flat_pos(), 0
        return covered_area(world.positions, world.spacing)
