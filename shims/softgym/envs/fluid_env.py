from typing import Any, ClassVar

import numpy as np

from envs.soft.tasks.pour_water import PourWater
from envs.soft.tasks.pour_water_amount import PourWaterAmount
from envs.soft.tasks.water import WaterTask
from softgym.envs.flex_env import FlexEnv

__all__ = ["FluidEnv"]


class FluidEnv(FlexEnv):
    _kind: ClassVar[type[WaterTask]]
    _task: WaterTask

    def get_state(self) -> dict[str, Any]:
        """The `glass_` keys are for reading. `set_state` puts the cups where `shape_pos` says."""
        state, task = super().get_state(), self._task
        shapes = state["shape_pos"].reshape(-1, 14)
        x, y, tilt = task.pivot_pose() if isinstance(task, PourWater) else task.cup.pose
        state |= {"glass_x": x, "glass_states": shapes[task.cup.rows].copy()}
        state["glass_params"] = dict(task.config["glass"])
        if isinstance(task, PourWater):
            state |= {"glass_y": y, "glass_rotation": tilt}
            state["poured_glass_states"] = np.array(shapes[task.target.rows])
        if isinstance(task, PourWaterAmount):
            state |= {"line_box_x": task.target.pose[0], "line_box_y": task.line}
        return state
