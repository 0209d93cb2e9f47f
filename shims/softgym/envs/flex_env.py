"""SoftGym's base env, over one of physzoo's tasks."""

import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

import pyflex
from envs.core.continuous import finite_action
from envs.core.errors import UserError, check_choice, check_integer
from envs.render.rig import space_of
from envs.soft.cameras import DEFAULT
from envs.soft.env import RESOLUTIONS
from envs.soft.materials import NEWEST
from envs.soft.picture import Palette
from envs.soft.task import Config, Rig, SoftTask
from pyflex._scene import Scene, check_image_size
from softgym.envs import _configs, _states
from softgym.envs._variations import Variations
from softgym.envs._viewing import Viewing, checked_cameras

__all__ = ["FlexEnv"]

_TRAINING_SHARE = 0.8
# What a variation draws or works out, whatever the default config says.
_VARIED = ("ClothSize", "spacing", "flatten_area", "target_pos", "fluid", "glass", "particles")
_VARIED_GOALS = ("target_amount", "goal_character", "goal_character_pos")


class FlexEnv(Viewing):
    """A subclass may override `_reset`, `_step`, `_get_obs`, `_get_info`, `compute_reward`,
    `set_scene`, `get_default_config` and `generate_env_variation`."""

    _kind: ClassVar[type[SoftTask]] = SoftTask
    _usual_horizon: ClassVar[int] = 100
    cached_configs: Sequence[Config]
    cached_init_states: Sequence[Any]
    current_config_id: int | None = None
    eval_flag = False
    time_step = 0
    _seed = 0
    _random: np.random.Generator | None = None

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
        if not hasattr(self._kind, "modes"):
            raise UserError(
                "This base has no scene. Build on ClothEnv, RopeNewEnv or a task's env."
            )
        _configs.check_keywords(ignored)
        resolution = resolution or os.environ.get("PHYSZOO_SOFTGYM_RESOLUTION") or RESOLUTIONS[0]
        self.horizon = self._usual_horizon if horizon is None else horizon
        check_choice("observation_mode", observation_mode, ("cam_rgb", "key_point", "point_cloud"))
        check_choice("action_mode", action_mode, self._kind.modes)
        check_choice("resolution", resolution, RESOLUTIONS)
        check_choice("camera_name", camera_name, [DEFAULT])
        check_integer("horizon", self.horizon, 1)
        check_integer("action_repeat", action_repeat, 1)
        check_image_size(camera_width, camera_height)
        self.observation_mode, self.action_mode = observation_mode, action_mode
        self.action_repeat, self.deterministic = action_repeat, deterministic
        self.camera_width, self.camera_height = camera_width, camera_height
        self.render_mode, self.headless = render_mode, headless
        self._coarse = resolution == "coarse"
        self._palette, self._show_pickers = Palette(colors), show_pickers
        self._chosen_cameras = {}
        low, high = self._kind.action_bounds(self._rig())
        self.action_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._make_variations(num_variations)
        # By our own methods, since a subclass's may need what its __init__ has yet to set.
        self._first_config = self._drawn_config(np.random.default_rng(0))
        self._build(self._first_config)
        self.observation_space = space_of(FlexEnv._get_obs(self))

    def seed(self, seed: int | None = None) -> list[int]:
        """The seed decides the variations, and which of them each reset draws."""
        seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
        check_integer("seed", seed, 0)
        self._seed, self._random = seed, np.random.default_rng(seed)
        if isinstance(self.cached_configs, Variations):
            self._make_variations(self.num_variations)
        return [seed]

    def get_cached_configs_and_states(self, path: Any, num_variations: int) -> tuple[Any, Any]:
        """No file is read or written."""
        _configs.warn_of_cache(path)
        self._make_variations(num_variations)
        self._let_a_subclass_vary()
        return self.cached_configs, self.cached_init_states

    def generate_env_variation(
        self, num_variations: int = 1, vary_cloth_size: bool = True, **ignored: Any
    ) -> tuple[list, list]:
        """Without `vary_cloth_size`, every cloth has the size of the default config."""
        _configs.check_keywords(ignored)
        configs = [self._config_of(index, vary_cloth_size) for index in range(num_variations)]
        return configs, [self._start_of(index, config) for index, config in enumerate(configs)]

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
        except Exception:
            vars(self).update(before)
            self._begin()
            raise

    def reset(
        self,
        config: Mapping[str, Any] | None = None,
        initial_state: Mapping[str, Any] | None = None,
        config_id: int | None = None,
    ) -> Any:
        if config is None:
            self._let_a_subclass_vary()
            config_id = self._drawn_id() if config_id is None else config_id
            check_integer("config_id", config_id, 0, len(self.cached_configs) - 1)
            self.set_scene(self.cached_configs[config_id], self.cached_init_states[config_id])
            self.current_config_id = config_id
        else:
            self.set_scene(config, initial_state)
            if initial_state is None and self._is_scored():
                self._activate().task.prepare(np.random.default_rng(self._seed))
        self.particle_num = len(self._activate().world.positions)
        self.prev_reward, self.time_step = 0.0, 0
        observation = self._reset()
        self._begin()
        self._record()
        return observation

    def step(
        self, action: Any, record_continuous_video: bool = False, img_size: int | None = None
    ) -> tuple[Any, float, bool, dict[str, Any]]:
        action, frames = finite_action(np.ravel(action), self.action_space.low.size), []
        size = (self.camera_width, self.camera_height) if img_size is None else (img_size, img_size)
        check_image_size(*size)
        world = self._activate().world
        self._begin()
        if self.recording and self.action_mode in ("pickerpickplace", "picker_qpg"):
            world.on_tick = self._record
        for tick in range(self.action_repeat):
            self._step(action)
            if record_continuous_video and tick % 2 == 0:
                frames.append(self.get_image(*size))
        world.on_tick = None
        observation = self._get_obs()
        reward = self.compute_reward(action, observation, set_prev_reward=True)
        info = self._get_info()
        self._record()
        self.time_step += 1
        if record_continuous_video:
            info["flex_env_recorded_frames"] = frames
        return observation, reward, self.time_step >= self.horizon, info

    def compute_reward(
        self, action: Any = None, obs: Any = None, set_prev_reward: bool = False
    ) -> float:
        self._begin()
        return float(self._task.measure()["performance"])

    def get_state(self) -> dict[str, Any]:
        state = _states.state_of(self._activate()) | {"config_id": self.current_config_id}
        return state | {"camera_params": copy.deepcopy(self.camera_params)}

    def set_state(self, state_dict: Mapping[str, Any]) -> None:
        scene, is_dict = self._activate(), isinstance(state_dict, Mapping)
        cameras = checked_cameras(state_dict.get("camera_params", {}) if is_dict else {})
        _states.restore(scene, state_dict)
        self.camera_params |= cameras | self._chosen_cameras
        scene.camera = self.camera_params[self.camera_name]

    def close(self) -> None:
        if Scene.current is self._scene:
            pyflex.clean()

    def _reset(self) -> Any:
        return self._get_obs()

    def _step(self, action: np.ndarray) -> None:
        self._task.act(np.clip(action, self.action_space.low, self.action_space.high))

    def _get_obs(self) -> np.ndarray:
        self._begin()
        if self.observation_mode == "key_point":
            return self._task.state_vector()
        if self.observation_mode == "point_cloud":
            return self._task.point_cloud(self._task.most_particles(coarse=False))
        size = self.camera_width, self.camera_height
        drawings = self._scene.drawing(), self._task.goal_drawing(self._palette)
        return np.dstack([self._image(drawing, *size) for drawing in drawings if drawing])

    def _get_info(self) -> dict[str, Any]:
        return self._task.info() if self._is_scored() else {}

    def _is_scored(self) -> bool:
        """False for a user's own env on a bare cloth or rope, whose task has no `measure`."""
        return self._kind.measure is not SoftTask.measure

    def _rig(self) -> Rig:
        """The task acts for one tick at a time, since a subclass's `_step` is one tick."""
        return Rig(self.action_mode, 1)

    def _begin(self) -> None:
        """Notes the start of the episode, if that is yet to be done."""
        if not hasattr(self._activate().task, "start") and self._is_scored():
            self._task.begin()

    def _activate(self) -> Scene:
        """As in FleX, a scene from `pyflex.set_scene` becomes the env's, if it is of its material."""
        free = Scene.current
        if free and free.is_free and issubclass(self._kind, type(free.task)):
            free.is_free = False
            self._build(self._first_config | {"spacing": free.world.spacing} | free.task.config)
            self._scene.world = self._task.world = free.world
            self._scene.camera = self.camera_params[self.camera_name] = free.camera
        Scene.current = self._scene
        return self._scene

    def _build(self, config: Mapping[str, Any]) -> None:
        try:
            task = self._kind({"version": NEWEST} | copy.deepcopy(dict(config)), self._rig())
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(
                f"That config lacks a key, or has one of the wrong kind ({error}). Start from "
                "get_default_config()."
            ) from None
        _configs.warn_of_unused(config, self._first_config)
        cameras = self._cameras() | checked_cameras(task.config.get("camera_params", {}))
        cameras |= self._chosen_cameras
        name = [task.config.get("camera_name", DEFAULT), *self._chosen_cameras][-1]
        check_choice("camera_name", name, cameras)
        self._task, self.current_config = task, task.config
        self.camera_params, self.camera_name = cameras, name
        self._scene = Scene(task, cameras[name], self._palette, self._show_pickers)

    def _cameras(self) -> dict[str, Any]:
        return {DEFAULT: self._kind.camera.params(self.camera_width, self.camera_height)}

    def _drawn_config(self, random: np.random.Generator) -> Config:
        config = self._kind.draw_config(random, self._coarse)
        config |= {"version": NEWEST, "camera_name": DEFAULT, "camera_params": self._cameras()}
        return self._kind(config, self._rig()).config

    def _make_variations(self, count: int) -> None:
        check_integer("num_variations", count, 1)
        self.num_variations = count
        self.cached_configs = Variations(count, self._config_of)
        self.cached_init_states = Variations(count, self._start_of)

    def _let_a_subclass_vary(self) -> None:
        has_own = type(self).generate_env_variation is not FlexEnv.generate_env_variation
        if has_own and isinstance(self.cached_configs, Variations):
            made = self.generate_env_variation(self.num_variations)
            self.cached_configs, self.cached_init_states = made

    def _config_of(self, index: int, vary_cloth_size: bool = True) -> Config:
        usual = self.get_default_config()
        if "ClothSize" in usual and not vary_cloth_size:
            return self._kind({"version": NEWEST} | usual, self._rig()).config
        fixed = {key: value for key, value in usual.items() if key not in _VARIED + _VARIED_GOALS}
        return self._drawn_config(np.random.default_rng([self._seed, index])) | fixed

    def _start_of(self, index: int, config: Config | None = None) -> dict[str, Any]:
        """Makes a variation's start state in a scene of its own, so that the env's is untouched."""
        if config is None:
            own = isinstance(self.cached_configs, Variations)
            config = self.cached_configs[index] if own else self._config_of(index)
        before, task = Scene.current, self._kind(config, self._rig())
        task.prepare(np.random.default_rng([self._seed, index, 1]))
        state = _states.state_of(Scene(task, self._scene.camera, self._palette))
        Scene.current = before
        return state | {"config_id": index}

    def _drawn_id(self) -> int:
        count = len(self.cached_configs)
        border = int(_TRAINING_SHARE * count)
        first, end = (border, count) if self.eval_flag else (0, max(border, 1))
        if self.deterministic:
            return first
        draw = self._random.integers if self._random else np.random.randint
        return int(draw(first, end))
