"""SoftGym's base env, over one of physzoo's tasks."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from PIL import Image

import pyflex
from envs.control import finite_action
from envs.errors import UserError, check_choice, check_integer
from envs.soft.cameras import DEFAULT, Viewpoint
from envs.soft.env import RESOLUTIONS, space_of
from envs.soft.picture import Drawing, Palette
from envs.soft.task import Config, Rig, Task
from pyflex._scene import Scene
from softgym.envs import _states
from softgym.envs._variations import Variations
from softgym.utils.visualization import save_numpy_as_gif

__all__ = ["FlexEnv"]

_TRAINING_SHARE = 0.8
_SMOOTHED_UP_TO = 400  # pixels; a smaller image takes four rays for each


class FlexEnv:
    """A subclass may override `_reset`, `_step`, `_get_obs`, `_get_info` and `compute_reward`."""

    _kind: ClassVar[type[Task]] = Task
    cached_configs: Sequence[Config]
    cached_init_states: Sequence[Any]
    current_config_id: int | None
    _random: np.random.Generator | None

    def __init__(
        self,
        observation_mode: str,
        action_mode: str,
        *,
        horizon: int | None = None,
        action_repeat: int = 8,
        num_variations: int = 1,
        deterministic: bool = True,
        camera_name: str = DEFAULT,
        camera_width: int = 720,
        camera_height: int = 720,
        render_mode: str = "particle",
        headless: bool = False,
        resolution: str | None = None,
        colors: Mapping[str, Any] | None = None,
        show_pickers: bool = True,
        **ignored: Any,
    ) -> None:
        resolution = resolution or os.environ.get("PHYSZOO_SOFTGYM_RESOLUTION") or RESOLUTIONS[0]
        check_choice("observation_mode", observation_mode, ("cam_rgb", "key_point", "point_cloud"))
        check_choice("action_mode", action_mode, self._kind.modes)
        check_choice("resolution", resolution, RESOLUTIONS)
        self.horizon = horizon or self._usual_horizon()
        for name, count in (("horizon", self.horizon), ("action_repeat", action_repeat)):
            check_integer(name, count, 1)
        self.observation_mode, self.action_mode = observation_mode, action_mode
        self.action_repeat, self.deterministic = action_repeat, deterministic
        self.camera_name, self.camera_width, self.camera_height = (
            camera_name,
            camera_width,
            camera_height,
        )
        self.render_mode, self.headless, self.num_variations = render_mode, headless, num_variations
        self._coarse, self._palette, self._show_pickers = (
            resolution == "coarse",
            Palette(colors),
            show_pickers,
        )
        self.eval_flag, self.recording, self.time_step, self.current_config_id = (
            False,
            False,
            0,
            None,
        )
        self._seed, self._random = 0, None
        low, high = self._kind.action_bounds(self._rig())
        self.action_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._make_variations()
        # On our own methods, since a subclass's may need what its __init__ has yet to set.
        self._build(self._drawn_config(np.random.default_rng(0)))
        self._begin()
        example = FlexEnv._get_obs(self)
        self.observation_space = space_of(example)

    def seed(self, seed: int | None = None) -> list[int]:
        """It decides the variations, and which of them are drawn."""
        self._seed = int(np.random.default_rng().integers(2**32) if seed is None else seed)
        self._random = np.random.default_rng(self._seed)
        if isinstance(self.cached_configs, Variations):
            self._make_variations()
        return [self._seed]

    def get_cached_configs_and_states(self, path: Any, num_variations: int) -> tuple[Any, Any]:
        """No file is read or written."""
        self.num_variations = num_variations
        self._make_variations()
        if type(self).generate_env_variation is not FlexEnv.generate_env_variation:
            self.cached_configs, self.cached_init_states = self.generate_env_variation(
                num_variations
            )
        return self.cached_configs, self.cached_init_states

    def generate_env_variation(self, num_variations: int = 1, **ignored: Any) -> tuple[list, list]:
        indices = range(num_variations)
        return list(map(self._config_of, indices)), list(map(self._start_of, indices))

    def get_default_config(self) -> Config:
        return self._drawn_config(np.random.default_rng(0))

    def get_current_config(self) -> Config:
        return self.current_config

    def set_scene(self, config: Mapping[str, Any], state: Mapping[str, Any] | None = None) -> None:
        before = dict(vars(self))
        try:
            self._build(config)
            if state is not None:
                self.set_state(state)
        except UserError:
            vars(self).update(before)
            self._activate()
            raise

    def reset(
        self,
        config: Mapping[str, Any] | None = None,
        initial_state: Mapping[str, Any] | None = None,
        config_id: int | None = None,
    ) -> Any:
        if config is None:
            config_id = self._drawn_id() if config_id is None else config_id
            check_integer("config_id", config_id, 0, len(self.cached_configs) - 1)
            self.set_scene(self.cached_configs[config_id], self.cached_init_states[config_id])
            self.current_config_id = config_id
        else:
            self.set_scene(config, initial_state)
            if initial_state is None and hasattr(self._kind, "success"):
                self._task.prepare(np.random.default_rng(self._seed))
        self.particle_num, self.prev_reward, self.time_step = pyflex.get_n_particles(), 0.0, 0
        observation = self._reset()
        self._record()
        return observation

    def step(
        self, action: Any, record_continuous_video: bool = False, img_size: int | None = None
    ) -> tuple[Any, float, bool, dict[str, Any]]:
        action, frames = finite_action(np.ravel(action), self.action_space.low.size), []
        world = self._activate().world
        world.on_tick = (
            self._record if self.recording and self.action_mode != self._kind.modes[0] else None
        )
        for tick in range(self.action_repeat):
            self._step(action)
            if record_continuous_video and tick % 2 == 0:
                frames.append(
                    self.get_image(img_size or self.camera_width, img_size or self.camera_height)
                )
        world.on_tick = None
        observation = self._get_obs()
        reward, info = (
            self.compute_reward(action, observation, set_prev_reward=True),
            self._get_info(),
        )
        self._record()
        self.time_step += 1
        if record_continuous_video:
            info["flex_env_recorded_frames"] = frames
        return observation, reward, self.time_step >= self.horizon, info

    def compute_reward(
        self, action: Any = None, obs: Any = None, set_prev_reward: bool = False
    ) -> float:
        return float(self._task.measure()["performance"])

    def get_state(self) -> dict[str, Any]:
        cameras = copy.deepcopy(self.camera_params)
        own = {"camera_params": cameras, "config_id": self.current_config_id}
        return _states.state_of(self._activate()) | own

    def set_state(self, state_dict: Mapping[str, Any]) -> None:
        _states.restore(self._activate(), state_dict)
        self.camera_params |= copy.deepcopy(state_dict.get("camera_params", {}))
        self.update_camera(self.camera_name)

    def update_camera(
        self, camera_name: str, camera_param: Mapping[str, Any] | None = None
    ) -> None:
        if camera_param is not None:
            self.camera_params[camera_name] = camera_param
        check_choice("camera", camera_name, self.camera_params)
        self._scene.camera, self.camera_name = dict(self.camera_params[camera_name]), camera_name
        self._task.camera = Viewpoint.of(self._scene.camera)

    def get_camera_params(self) -> tuple[np.ndarray, np.ndarray]:
        return self._scene.camera["pos"], self._scene.camera["angle"]

    def render(self, mode: str = "rgb_array") -> np.ndarray:
        check_choice("render mode", mode, ["rgb_array"])
        return self.get_image(int(self._scene.camera["width"]), int(self._scene.camera["height"]))

    def get_image(self, width: int = 720, height: int = 720) -> np.ndarray:
        return self._image(self._activate().drawing(), width, height)

    def start_record(self) -> None:
        self.video_frames: list[np.ndarray] = []
        self.recording = True

    def end_record(self, video_path: str | None = None, **kwargs: Any) -> None:
        if not self.recording:
            raise UserError("Nothing is being recorded. Call start_record() first.")
        self.recording = False
        if video_path is not None:
            save_numpy_as_gif(np.array(self.video_frames), video_path, **kwargs)
        del self.video_frames

    def close(self) -> None:
        if Scene.current is self._scene:
            pyflex.clean()

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if not isinstance(value, Variations)
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.num_variations = saved["num_variations"]
        self._make_variations()
        vars(self).update(saved)

    def _reset(self) -> Any:
        self._begin()
        return self._get_obs()

    def _step(self, action: np.ndarray) -> None:
        self._task.act(np.clip(action, self.action_space.low, self.action_space.high))

    def _get_obs(self) -> np.ndarray:
        if self.observation_mode == "key_point":
            return self._task.state_vector()
        if self.observation_mode == "point_cloud":
            return self._task.point_cloud(self._task.most_particles(coarse=False))
        drawings = self._scene.drawing(), self._task.goal_drawing(self._palette)
        return np.dstack(
            [self._image(d, self.camera_width, self.camera_height) for d in drawings if d]
        )

    def _get_info(self) -> dict[str, Any]:
        return self._task.info() if hasattr(self._task, "start") else {}

    def _usual_horizon(self) -> int:
        return 100

    def _rig(self) -> Rig:
        """A tick at a time, since a subclass's `_step` is one tick."""
        return Rig(self.action_mode, 1)

    def _begin(self) -> None:
        self._task.begin()

    def _activate(self) -> Scene:
        Scene.current = self._scene
        return self._scene

    def _build(self, config: Mapping[str, Any]) -> None:
        try:
            self._task = self._kind(copy.deepcopy(config), self._rig())
        except (KeyError, TypeError) as error:
            raise UserError(
                f"That config lacks {error}. Start from get_default_config()."
            ) from None
        self.current_config = self._task.config
        self.camera_params = self._cameras() | self.current_config.get("camera_params", {})
        self._scene = Scene(self._task, {}, self._palette, self._show_pickers)
        named = self.current_config.get("camera_name", self.camera_name)
        self.update_camera(named if named in self.camera_params else DEFAULT)

    def _cameras(self) -> dict[str, Any]:
        return {DEFAULT: self._kind.camera.params(self.camera_width, self.camera_height)}

    def _drawn_config(self, random: np.random.Generator) -> Config:
        cameras = {"camera_name": DEFAULT, "camera_params": self._cameras()}
        return self._kind(
            self._kind.draw_config(random, self._coarse) | cameras, self._rig()
        ).config

    def _make_variations(self) -> None:
        check_integer("num_variations", self.num_variations, 1)
        self.cached_configs = Variations(self.num_variations, self._config_of)
        self.cached_init_states = Variations(self.num_variations, self._start_of)

    def _config_of(self, index: int) -> Config:
        return self._drawn_config(np.random.default_rng([self._seed, index]))

    def _start_of(self, index: int) -> dict[str, Any]:
        """It is made in a scene of its own, so that the env's stays as it is."""
        before, task = Scene.current, self._kind(self._config_of(index), self._rig())
        task.prepare(np.random.default_rng([self._seed, index, 1]))
        state = _states.state_of(Scene(task, {}, self._palette)) | {"config_id": index}
        Scene.current = before
        return state

    def _drawn_id(self) -> int:
        count = len(self.cached_configs)
        border = int(_TRAINING_SHARE * count)
        first, end = (border, count) if self.eval_flag else (0, max(border, 1))
        if self.deterministic:
            return first
        draw = self._random.integers if self._random else np.random.randint
        return int(draw(first, end))

    def _image(self, drawing: Drawing, width: int, height: int) -> np.ndarray:
        """The camera's view, stretched to that size."""
        camera, samples = self._scene.camera, 2 if max(width, height) <= _SMOOTHED_UP_TO else 1
        across = max(round(height * camera["width"] / camera["height"]), 1)
        image = self._scene.picture(across, height, samples).image(drawing)
        return (
            image if across == width else np.array(Image.fromarray(image).resize((width, height)))
        )

    def _record(self) -> None:
        if self.recording:
            self.video_frames.append(self.render())
