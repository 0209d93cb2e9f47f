"""What the cloth and rope envs share: an `action_tool`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import pyflex
from envs.core.errors import check_integer, check_number
from envs.soft.task import Rig
from envs.soft.tasks.picking import MAX_PICKERS, PickingTask
from softgym.action_space.action_space import Picker, PickerPickPlace, PickerQPG
from softgym.envs.flex_env import FlexEnv

_TOOLS: dict[str, type[Picker]] = {"pickerpickplace": PickerPickPlace, "picker_qpg": PickerQPG}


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
        self.num_picker = num_picker
        self.picker_radius = kind.picker_radius if picker_radius is None else picker_radius
        self.picker_threshold = picker_threshold
        check_integer("num_picker", num_picker, 1, MAX_PICKERS)
        check_number("picker_radius", self.picker_radius, 1e-4, 0.14)
        check_number("picker_threshold", picker_threshold, 0, 1)
        (x, z), count = kind.half_workspace, kind.picker_count(Rig(action_mode, 1, num_picker))
        tool: Any = {"num_picker": count, "picker_radius": self.picker_radius}
        tool |= {"picker_threshold": picker_threshold, "particle_radius": kind.particle_radius}
        tool |= {"picker_low": (-x, 0, -z), "picker_high": (x, kind.ceiling, z)}
        self.action_tool: Picker = _TOOLS.get(action_mode, Picker)(**tool)
        super().__init__(observation_mode, action_mode, **kwargs)

    def _rig(self) -> Rig:
        return Rig(self.action_mode, 1, self.num_picker, self.picker_radius, self.picker_threshold)

    def _build(self, config: Mapping[str, Any]) -> None:
        super()._build(config)
        self.action_tool._scene = None

    def _begin(self) -> None:
        self._activate()
        task = self._task
        if not hasattr(task, "pickers"):
            task.place_pickers()
        if self.action_tool._scene is None:
            self.action_tool._take_over(self._scene, task.pickers)
        super()._begin()

    def _step(self, action: np.ndarray) -> None:
        self.action_tool.step(action)
        if self.action_mode == "picker":
            pyflex.step()
