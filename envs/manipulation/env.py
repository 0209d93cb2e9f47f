"""What the tabletop and Adroit envs share: observations, rewards, pictures and saved states."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from envs.core.continuous import (
    MAX_IMAGE_SIZE,
    VIDEO_SAMPLES,
    VIDEO_SIZE,
    check_options,
    checked_action,
    checked_state,
)
from envs.core.errors import UserError, check_choice, check_integer
from envs.manipulation.gl import GlRenderer
from envs.manipulation.shapes import GOAL, Color, SceneShapes
from envs.render.renderer import FAR, Renderer
from envs.render.scene import Camera

_PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION
# What a seed may vary, and what observations read. MuJoCo's own state has neither.
_MODEL_FIELDS = ("body_pos", "body_quat", "body_inertia", "geom_size", "site_pos")
_DATA_FIELDS = ("xpos", "xquat", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "sensordata")


class Verdict(NamedTuple):
    success: bool
    ended: bool
    failure: str | None = None


class ManipulationEnv(gymnasium.Env[Any, np.ndarray]):
    """A subclass supplies the scene and its rules. `docs/manipulation.md` lists the keywords."""

    camera: ClassVar[Camera]
    substeps: ClassVar[int]
    reset_options: ClassVar[tuple[str, ...]] = ()
    tallied: ClassVar[tuple[str, ...]]  # what the rules count during an episode
    tally: dict[str, int]
    blind = False

    def __init__(
        self,
        *,
        obs_mode: str = "state",
        image_size: int = 64,
        reward: str = "sparse",
        depth: bool = False,
        mask: bool = False,
        renderer: str = "cpu",
        render_mode: str | None = None,
    ) -> None:
        check_choice("obs_mode", obs_mode, ("state", "pixels"))
        check_integer("image_size", image_size, 8, MAX_IMAGE_SIZE)
        check_choice("reward", reward, ("sparse", "dense"))
        check_choice("value of depth", depth, (True, False))
        check_choice("value of mask", mask, (True, False))
        check_choice("renderer", renderer, ("cpu", "gl"))
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        if (depth or mask) and obs_mode != "pixels":
            raise UserError("depth and mask come with the image. Add obs_mode=pixels.")
        self._obs_mode, self._image_size, self._reward = obs_mode, image_size, reward
        self._depth, self._mask, self._renderer = depth, mask, renderer
        self.render_mode = render_mode
        self._assemble()
        self._begin(np.random.default_rng(0), {})
        self.action_space = spaces.Box(-1, 1, (self._action_size(),), np.float32)
        seen = self._observation()
        self.observation_space = (
            spaces.Dict({key: _space_of(key, value) for key, value in seen.items()})
            if isinstance(seen, dict)
            else _space_of("state", seen)
        )

    def load_physics(self) -> tuple[Any, Any]:
        """MuJoCo's model and data."""
        raise NotImplementedError

    def visible_parts(self) -> Sequence[tuple[Any, Color, int]]:
        raise NotImplementedError

    def arrange(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def controls(self, action: np.ndarray) -> np.ndarray:
        return action

    def true_state(self) -> np.ndarray:
        raise NotImplementedError

    def robot_signals(self) -> np.ndarray:
        raise NotImplementedError

    def judge(self) -> Verdict:
        """Called once a step. It may add to `tally`."""
        raise NotImplementedError

    def progress(self) -> float:
        """How near the task is to being done. The dense reward pays for its change."""
        raise NotImplementedError

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        check_options(options, self.reset_options)
        self._begin(self.np_random, options or {})
        return self._observation(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, ended, info = self._advance(checked_action(action, self._action_size()))
        return self._observation(), float(reward), bool(ended), False, info

    def get_state(self) -> np.ndarray:
        """All that the rest of the episode depends on. The time limit is a wrapper's own."""
        physics = np.empty(mujoco.mj_stateSize(self.model, _PHYSICS))
        mujoco.mj_getState(self.model, self.data, physics, _PHYSICS)
        fields = [field.ravel() for field in self._fields()]
        return np.concatenate([[self._tag()], list(self.tally.values()), *fields, physics])

    def set_state(self, state: np.ndarray) -> Any:
        """Returns the observation there."""
        checked_state(state, self.get_state(), f"{type(self).__name__}. Choose its own env")
        sizes = [1, len(self.tally), *(field.size for field in self._fields())]
        _, tally, *fields, physics = np.split(state, np.cumsum(sizes))
        self.tally = dict(zip(self.tallied, map(int, tally), strict=True))
        mujoco.mj_setState(self.model, self.data, physics, _PHYSICS)
        for field, values in zip(self._fields(), fields, strict=True):
            field[:] = values.reshape(field.shape)
        self._shapes.resize()
        return self._observation()

    def render(self) -> np.ndarray | None:
        if self.render_mode is None:
            return None
        if self._renderer == "gl":
            return self._gl_image(VIDEO_SIZE)
        return self._video.image(self._shapes.posed(self.data))

    def close(self) -> None:
        while self._gl:
            self._gl.popitem()[1].close()

    def __getstate__(self) -> dict[str, Any]:
        """MuJoCo's objects and the views into them are built again."""
        plain = {key: value for key, value in vars(self).items() if key not in self._assembled}
        return {"attributes": plain, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved["attributes"])
        self._assemble()
        self._begin(np.random.default_rng(0), {})
        self.set_state(saved["state"])

    def _assemble(self) -> None:
        before = set(vars(self))
        self.model, self.data = self.load_physics()
        self._shapes = SceneShapes(self.model, self.visible_parts())
        self._eye = Renderer(self.camera, self._image_size, fixed=self._shapes.fixed)
        self._video = Renderer(self.camera, VIDEO_SIZE, VIDEO_SAMPLES, self._shapes.fixed)
        self._gl: dict[int, GlRenderer] = {}
        self._assembled = {"_assembled", *vars(self)} - before

    def _begin(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        self.tally = dict.fromkeys(self.tallied, 0)
        self._start(random, options)
        self._shapes.resize()

    def _start(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.arrange(random, options)
        mujoco.mj_forward(self.model, self.data)

    def _action_size(self) -> int:
        return self.model.nu

    def _advance(self, action: np.ndarray) -> tuple[float, bool, dict[str, Any]]:
        """Simulates a step. Returns its reward, whether it ends the episode, and its `info`."""
        self.data.ctrl = self.controls(action)
        dense = self._reward == "dense"
        reward = -self.progress() if dense else 0.0
        mujoco.mj_step(self.model, self.data, self.substeps)
        success, ended, failure = self.judge()
        reward += success + (self.progress() if dense else 0.0)
        info: dict[str, Any] = {"is_success": bool(success)}
        if failure and not success:
            info["outcome"] = failure
        return reward, ended, info

    def _observation(self) -> Any:
        if self.blind:
            return None
        if self._obs_mode == "state":
            return self.true_state().astype(np.float32)
        seen = {"robot": self.robot_signals().astype(np.float32)}
        if self._renderer == "cpu" or self._depth or self._mask:
            seen["pixels"] = self._eye.image(self._shapes.posed(self.data))
        if self._renderer == "gl":
            seen["pixels"] = self._gl_image(self._image_size)
        if self._depth:
            seen["depth"] = self._eye.depth()
        if self._mask:
            seen["mask"] = self._eye.mask()
        return seen

    def _gl_image(self, size: int) -> np.ndarray:
        if size not in self._gl:
            self._gl[size] = GlRenderer(self.model, self.camera, size)
        return self._gl[size].image(self.data)

    def _fields(self) -> list[np.ndarray]:
        of_model = [getattr(self.model, name) for name in _MODEL_FIELDS]
        return of_model + [getattr(self.data, name) for name in _DATA_FIELDS]

    def _tag(self) -> int:
        return zlib.crc32(type(self).__name__.encode())


def _space_of(key: str, example: np.ndarray) -> spaces.Box:
    bounds = {"pixels": (0, 255), "depth": (0, FAR), "mask": (0, GOAL)}
    low, high = bounds.get(key, (-np.inf, np.inf))
    return spaces.Box(low, high, example.shape, example.dtype.type)
