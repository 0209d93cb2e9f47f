"""Pixels for any MuJoCo env, without GL."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from envs.core.errors import UserError, check_choice
from envs.manipulation.cameras import free_camera, model_cameras
from envs.manipulation.dynamics import Dynamics
from envs.manipulation.shapes import every_part
from envs.manipulation.vision import Vision
from envs.render.randomization import Randomization
from envs.render.rig import PICTURE_MODES, bare_image, check_layers, space_of


class Pixels(gymnasium.ObservationWrapper[Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """A Gymnasium wrapper that gives any MuJoCo env image observations, without GL.

    If the env's `render_mode` is `rgb_array`, the wrapper also draws its video frames, through the
    first camera.

    Args:
        env: The env to wrap. Its `unwrapped.model` and `unwrapped.data` must be MuJoCo's, as they
            are in Gymnasium's MuJoCo envs from `-v4` on.
        camera: The name of one of the model's cameras, a
            [pose](../cameras.md#placing-your-own-camera), or a list of up to 16 of them. The name
            `free` is the view with which the env's own viewer starts. `None` is the model's `track`
            camera if it has one, and otherwise `free`.
        image_size: The size of each image in pixels: one number for a square, or a height and a
            width. Each side is from 8 to 1,024.
        obs_mode: `pixels` gives a `Dict` with the image under `pixels`, or under `pixels_<name>`
            for each of several cameras. `image` gives the bare image, with several cameras joined
            by channel in their order.
        depth: Whether to add a `depth` image, in metres along the camera's axis. Everything beyond
            10 m reads as 10. It needs `obs_mode="pixels"`.
        mask: Whether to add a segmentation `mask`, which holds the id of the geom at each pixel
            plus 1, or 0 where there is none. Sites are numbered after the geoms. It needs
            `obs_mode="pixels"`.
        state: Whether to keep the env's own observation, under `state`. If that observation is a
            `Dict`, its entries keep their own keys. It needs `obs_mode="pixels"`.
        randomize: Which of `colors`, `lighting`, `camera` and `dynamics` to
            [randomise](../cameras.md#domain-randomisation) at each reset.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        camera: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None = None,
        image_size: int | Sequence[int] = 84,
        *,
        obs_mode: str = "pixels",
        depth: bool = False,
        mask: bool = False,
        state: bool = False,
        randomize: Sequence[str] = (),
    ) -> None:
        keywords: dict[str, Any] = {
            "camera": camera,
            "image_size": image_size,
            "obs_mode": obs_mode,
        }
        keywords |= {"depth": depth, "mask": mask, "state": state, "randomize": randomize}
        gymnasium.utils.RecordConstructorArgs.__init__(self, **keywords)
        gymnasium.ObservationWrapper.__init__(self, env)
        check_choice("obs_mode", obs_mode, PICTURE_MODES)
        check_choice("value of state", state, (True, False))
        check_layers(obs_mode, depth, mask)
        if state and obs_mode != "pixels":
            raise UserError("The state comes beside the image, in a Dict. Use obs_mode=pixels.")
        self._options: dict[str, Any] = {
            "cameras": camera,
            "image_size": image_size,
            "depth": depth,
            "mask": mask,
        }
        self._is_bare, self._keeps_state = obs_mode == "image", state
        self._randomization, self._random = Randomization(randomize), np.random.default_rng()
        self._attach()
        self.observation_space = self._space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._randomization.draw(int(self._random.integers(2**52)))
        self._dynamics.randomize(self._randomization)
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Any:
        seen = self._current_vision().observe()
        if self._is_bare:
            return bare_image(seen)
        if not self._keeps_state:
            return seen
        return seen | dict(
            observation if isinstance(observation, Mapping) else {"state": observation}
        )

    def calibration(self) -> dict[str, dict[str, np.ndarray]]:
        """Gives the present calibration of each camera, in OpenCV's convention.

        Returns:
            For each camera's name, a dict of its 3 by 3 `intrinsics` and its 4 by 4
            `camera_to_world`.
        """
        return self._current_vision().calibration()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(("_model", "_data", "_shown", "_vision", "_dynamics"))

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._attach()

    def _video_frame(self) -> np.ndarray:
        vision = self._current_vision()
        return vision.video_frame(next(iter(vision.rig.cameras.values())))

    def _current_vision(self) -> Vision:
        core: Any = self.env.unwrapped
        if core.model is not self._model or core.data is not self._data:  # some reload theirs
            self._attach()
        if self._shown is not self._data:
            _place_markers(core, self._shown)
        return self._vision

    def _attach(self) -> None:
        core: Any = self.env.unwrapped
        self._model: Any = getattr(core, "model", None)
        self._data: Any = getattr(core, "data", None)
        if not isinstance(self._model, mujoco.MjModel) or not isinstance(self._data, mujoco.MjData):
            raise UserError(
                f"Pixels needs an env with MuJoCo's `model` and `data`, and {core} has none. "
                "For Gymnasium's MuJoCo envs, use -v4 or later."
            )
        self._shown = (
            mujoco.MjData(self._model) if hasattr(core, "_render_callback") else self._data
        )
        self._vision, self._dynamics = self._new_vision(), Dynamics(self._model)
        if core.render_mode == "rgb_array":  # so that a recorder beneath this wrapper needs no GL
            core.render = self._video_frame

    def _new_vision(self) -> Vision:
        model, viewer = self._model, getattr(self.env.unwrapped, "mujoco_renderer", None)
        free = free_camera(model, getattr(viewer, "default_cam_config", None) or {})
        own, count = model_cameras(model, self._shown), model.ngeom + model.nsite
        named = {"track": own["track"]} if "track" in own else {}
        named |= {"free": lambda: free} | own
        return Vision(
            model,
            self._shown,
            lambda: every_part(model, range(1, count + 1)),
            named,
            self._randomization,
            mask_type=np.int32,
            **self._options,
        )

    def _space(self) -> spaces.Space:
        vision, own = self._vision, self.env.observation_space
        # A model or a camera that cannot be drawn is refused now, and not at the first reset.
        vision.scene()
        for locate in vision.rig.cameras.values():
            locate()
        seen, highest_id = vision.rig.blank(), self._model.ngeom + self._model.nsite
        space: Any = space_of(bare_image(seen) if self._is_bare else seen, highest_id)
        if not self._keeps_state:
            return space
        kept = own.spaces if isinstance(own, spaces.Dict) else {"state": own}
        if clashes := sorted(seen.keys() & kept.keys()):
            raise UserError(f"The env's observation has {clashes[0]} too. Leave out state=True.")
        return spaces.Dict(space.spaces | kept)


def _place_markers(core: Any, copy: Any) -> None:
    """Runs Gymnasium-Robotics' placing of goal markers on a copy, since it disturbs the env's data."""
    model, data, everything = core.model, core.data, mujoco.mjtState.mjSTATE_INTEGRATION
    state = np.empty(mujoco.mj_stateSize(model, everything))
    mujoco.mj_getState(model, data, state, everything)
    mujoco.mj_setState(model, copy, state, everything)
    mujoco.mj_forward(model, copy)
    core.data = copy
    try:
        core._render_callback()
    finally:
        core.data = data
