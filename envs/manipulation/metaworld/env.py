"""Meta-World's tasks (Yu et al. 2019), simulated and judged by the `metaworld` package."""

import zlib
from collections.abc import Mapping
from typing import Any, ClassVar

import mujoco
import numpy as np

from envs.core.errors import check_choice
from envs.manipulation.env import ManipulationEnv
from envs.manipulation.metaworld.original import Original
from envs.manipulation.metaworld.scene import hide_other_markers, labels_of, place_marker
from envs.manipulation.metaworld.tasks import TASKS, original_name
from envs.manipulation.shapes import Color
from envs.render.scene import Camera

_PRIMITIVES = range(mujoco.mjtGeom.mjGEOM_SPHERE.value, mujoco.mjtGeom.mjGEOM_BOX.value + 1)
_DRAWN_GROUPS = 3


class MetaWorldEnv(ManipulationEnv):
    """A Sawyer arm with a parallel gripper, at 80 steps a second.

    Actions:
        The move of the hand's target in x, y and z (1 is 1 cm), and the grip (1 closes).

    Observations:
        `state` is Meta-World's 39 numbers, with the goal. `pixels` has the image and `robot`: the
        hand's position and the opening, and then the goal in the tasks whose images do not show it.

    Reward:
        Meta-World's own, from 0 to 10.

    End:
        The time limit. It is a success if Meta-World's rule held on any step.

    Args:
        name: The task, such as `PickPlace`.
        obs_mode: `state` or `pixels`.
        image_size: The side of the image, in pixels.
        reward: `dense` is Meta-World's reward. `sparse` is 1 on each step that succeeds.
        depth: Whether to add a depth image to a `pixels` observation.
        mask: Whether to add each pixel's label to a `pixels` observation.
        renderer: `cpu`, or `gl` for MuJoCo's own.
        render_mode: `rgb_array` makes `render()` return a frame.

    Attributes:
        labels: The mask's label for each of the model's `bodies`, `geoms` and `sites`.
        wrist: The name of the body that carries the gripper.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}  # noqa: RUF012
    camera = Camera((0.75, 0.075, 0.7), (0.0, 0.7, 0.1), 60)
    substeps, tallied = 5, ("successes",)
    wrist: ClassVar[str] = "hand"

    def __init__(
        self,
        name: str,
        *,
        obs_mode: str = "state",
        image_size: int = 64,
        reward: str = "dense",
        depth: bool = False,
        mask: bool = False,
        renderer: str = "cpu",
        render_mode: str | None = None,
    ) -> None:
        check_choice("Meta-World task", name, TASKS)
        self.name = name
        super().__init__(
            obs_mode=obs_mode,
            image_size=image_size,
            reward=reward,
            depth=depth,
            mask=mask,
            renderer=renderer,
            render_mode=render_mode,
        )

    def load_physics(self) -> tuple[Any, Any]:
        self._task, self._original = TASKS[self.name], Original(original_name(self.name))
        self._scalars = np.empty(0)  # the original's, on their way into or out of a saved state
        model = self._original.env.model
        hide_other_markers(model, self._task)
        self.labels = labels_of(model, self._task)
        return model, self._original.env.data

    def visible_parts(self) -> list[tuple[Any, Color, int]]:
        parts = [
            (geom, tuple(geom.rgba), self.labels.geoms[geom.id])
            for geom in map(self.model.geom, range(self.model.ngeom))
            if geom.type[0] in _PRIMITIVES and geom.group[0] < _DRAWN_GROUPS and geom.rgba[3] > 0
        ]
        if self._task.marker:
            site = self.model.site(self._task.marker)
            parts.append((site, tuple(site.rgba), self.labels.sites[site.id]))
        return parts

    def true_state(self) -> np.ndarray:
        return self._original.state.copy()

    def robot_signals(self) -> np.ndarray:
        state = self.true_state()
        return np.concatenate([state[:4], state[-3:]]) if self._task.goal == "given" else state[:4]

    def get_state(self) -> np.ndarray:
        self._scalars = self._original.scalars()
        return super().get_state()

    def set_state(self, state: np.ndarray) -> Any:
        observation = super().set_state(state)
        self._original.set_scalars(self._scalars)
        return observation

    def _start(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        self._original.reset(random)
        # WindowClose moves its window last, and would be drawn where it was before. `mj_forward`
        # would also change the solver's warm start, and with it the trajectory.
        mujoco.mj_kinematics(self.model, self.data)
        if self._task.marker:
            place_marker(self.model, self.data, self._task.marker, self._original.env._target_pos)

    def _action_size(self) -> int:
        return 4

    def _advance(self, action: np.ndarray) -> tuple[float, bool, dict[str, Any]]:
        dense, info = self._original.step(action)
        success = bool(info["success"])
        self.tally["successes"] += success
        info["is_success"] = self.tally["successes"] > 0
        return dense if self._reward == "dense" else success, False, info

    def _fields(self) -> list[np.ndarray]:
        own = [self.model.site_sameframe, self._scalars, *self._original.arrays()]
        return super()._fields() + own

    def _tag(self) -> int:
        return zlib.crc32(original_name(self.name).encode())
