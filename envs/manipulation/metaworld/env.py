"""Meta-World's tasks (Yu et al. 2019), simulated and judged by the `metaworld` package."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from envs.core.errors import check_choice
from envs.manipulation.cameras import model_cameras
from envs.manipulation.env import ManipulationEnv
from envs.manipulation.metaworld.original import Original
from envs.manipulation.metaworld.scene import hide_other_markers, labels_of, place_marker
from envs.manipulation.metaworld.tasks import TASKS, original_name
from envs.manipulation.shapes import Part, every_part
from envs.render.cameras import Locator
from envs.render.scene import Camera


class MetaWorldEnv(ManipulationEnv):
    """One of Meta-World's tasks for a Sawyer arm with a parallel gripper, at 80 steps a second.

    An action moves the hand's target in x, y and z, where 1 is 1 cm, and sets the grip, where 1
    closes the fingers. An episode is a success if Meta-World's rule holds on any of its steps.
    These envs need the extra `physzoo[metaworld]`.

    Args:
        name: The task, such as `PickPlace`. The env id sets it.
        obs_mode: What an observation is. `state` is Meta-World's 39 numbers, which include the
            goal. `pixels` is a `Dict` of the camera images and `robot`, which holds the hand's
            position and the gripper's opening, and also the goal's position in tasks whose images
            may not show it. `image` is the bare image, with several cameras joined by channel in
            their order.
        reward: `dense` is Meta-World's reward, from 0 to 10. `sparse` is 1 on each step on which
            the success rule holds, and 0 on the others.
        terminate_on_success: Whether the first successful step ends the episode. This leaves the
            success rate as it is, and makes an evaluation quicker.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}  # noqa: RUF012
    tallied, revision = ("successes",), 1

    def __init__(
        self,
        name: str,
        *,
        obs_mode: str = "state",
        image_size: int | Sequence[int] = 84,
        reward: str = "dense",
        depth: bool = False,
        mask: bool = False,
        cameras: Sequence[str | Mapping[str, Any]] | None = None,
        randomize: Sequence[str] = (),
        renderer: str = "cpu",
        render_mode: str | None = None,
        terminate_on_success: bool = False,
    ) -> None:
        check_choice("Meta-World task", name, TASKS)
        check_choice("terminate_on_success", terminate_on_success, (False, True))
        self.name, self._ends_on_success = name, bool(terminate_on_success)
        super().__init__(
            obs_mode=obs_mode,
            image_size=image_size,
            reward=reward,
            depth=depth,
            mask=mask,
            cameras=cameras,
            randomize=randomize,
            renderer=renderer,
            render_mode=render_mode,
        )

    def load_physics(self) -> tuple[Any, Any]:
        self._task, self._original = TASKS[self.name], Original(original_name(self.name))
        self._scalars = np.empty(0)  # the original's, on their way into or out of a saved state
        model = self._original.env.model
        hide_other_markers(model, self._task)
        return model, self._original.env.data

    def visible_parts(self) -> list[Part]:
        return every_part(self.model, labels_of(self.model, self._task))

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

    def _named_cameras(self) -> dict[str, Locator]:
        named = model_cameras(self.model, self.data)
        named |= {
            name: functools.partial(_upright, named[name]) for name in named if "corner" in name
        }
        return {"default": named["corner4"], "wrist": named["gripperPOV"], **named}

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
        ended = success and self._ends_on_success
        return dense if self._reward == "dense" else success, ended, info

    def _fields(self) -> list[np.ndarray]:
        own = [self.model.site_sameframe, self._scalars, *self._original.arrays()]
        return super()._fields() + own

    def _tag(self) -> int:
        return zlib.crc32(original_name(self.name).encode())


def _upright(locate: Locator) -> Camera:
    """Turns a camera over if its up axis points down, as those of the corner cameras do."""
    camera = locate()
    x, y, z = camera.up
    return camera._replace(up=(-x, -y, -z)) if z < 0 else camera
