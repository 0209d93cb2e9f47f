"""What the cloth and rope envs share: an `action_tool`."""

from typing import Any, ClassVar

import numpy as np

from envs.errors import check_integer, check_number
from envs.soft.cameras import Viewpoint
from envs.soft.task import Rig
from envs.soft.tasks.picking import PickingTask
from softgym.action_space.action_space import Picker, PickerPickPlace, PickerQPG
from softgym.envs.flex_env import FlexEnv

_MAX_PICKERS = 64


class PickingEnv(FlexEnv):
    _kind: ClassVar[type[PickingTask]]
    _task: PickingTask

    def __init__(
        self,
        observation_mode: str,
        action_mode: str,
        num_picker: int = 2,
        *,
        picker_radius: float | None = None,
        picker_threshold: float = 0.005,
        **kwargs: Any,
    ) -> None:
        kind = self._kind
        self.num_picker, self.picker_radius = num_picker, picker_radius or kind.picker_radius
        self.picker_threshold = picker_threshold
        check_integer("num_picker", num_picker, 1, _MAX_PICKERS)
        check_number("picker_radius", self.picker_radius, 1e-4, 0.14)
        check_number("picker_threshold", picker_threshold, 0, 1)
        (x, z), count = kind.half_workspace, kind.picker_count(Rig(action_mode, 1, num_picker))
        tool: Any = {"num_picker": count, "picker_radius": self.picker_radius}
        tool |= {"picker_threshold": picker_threshold, "particle_radius": kind.particle_radius}
        tool |= {"picker_low": (-x, 0, -z), "picker_high": (x, kind.ceiling, z)}
        self.action_tool: Picker
        if action_mode == "picker_qpg":
            self.action_tool = PickerQPG(**tool)
        else:
            self.action_tool = (PickerPickPlace if action_mode == "pickerpickplace" else Picker)(
                **tool
            )
        super().__init__(observation_mode, action_mode, **kwargs)

    def _rig(self) -> Rig:
        return Rig(self.action_mode, 1, self.num_picker, self.picker_radius, self.picker_threshold)

    def _begin(self) -> None:
        if hasattr(self._kind, "success"):
            self._task.begin()
        else:  # a user's own task, which has no score of ours
            self.action_tool.reset(self._task.picker_center())
        self.action_tool.take_over(self._scene, self._task.pickers)

    def _step(self, action: np.ndarray) -> None:
        camera = self._scene.camera
        self._task.camera, self._task.aspect = (
            Viewpoint.of(camera),
            camera["width"] / camera["height"],
        )
        super()._step(action)
