"""The base class of the MuJoCo envs, with their observations, rewards, images and saved states."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from envs.core.continuous import check_options, checked_action, checked_state
from envs.core.errors import check_choice
from envs.manipulation.cameras import model_cameras, on_body
from envs.manipulation.dynamics import Dynamics
from envs.manipulation.shapes import Part
from envs.manipulation.vision import Vision
from envs.render.cameras import Locator
from envs.render.randomization import Randomization
from envs.render.rig import PICTURE_MODES, bare_image, check_layers, space_of
from envs.render.scene import Camera

_PHYSICS = mujoco.mjtState.mjSTATE_INTEGRATION
# A saved state adds to MuJoCo's own the fields that a reset varies, and those that observations read.
_MODEL_FIELDS = ("body_pos", "body_quat", "body_inertia", "geom_size", "site_pos")
_DATA_FIELDS = ("xpos", "xquat", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "sensordata")


class Verdict(NamedTuple):
    """What a task's rules say after a step. `failure` becomes `info["outcome"]`."""

    success: bool
    ended: bool
    failure: str | None = None


class ManipulationEnv(gymnasium.Env[Any, np.ndarray]):
    """A MuJoCo task that is observed as a state vector or through cameras.

    A subclass supplies the model, the start of an episode, the observations and the rules. The
    methods that only our own subclasses write have comments in place of docstrings, which keeps
    them out of the API reference.

    Args:
        obs_mode: What an observation is. `state` is a vector with the state of the robot and the
            objects. `pixels` is a `Dict` of the camera images and `robot`, a vector that describes
            only the robot. `image` is the bare image, for libraries that refuse a `Dict`, with
            several cameras joined by channel in their order.
        image_size: The size of each image in pixels: one number for a square, or a height and a
            width. Each side is from 8 to 1,024.
        reward: `sparse` pays 1 for success. `dense` also pays for each step's progress, which is
            the change in a weighted sum of the distances that remain, so standing still earns
            nothing.
        depth: Whether to add a `depth` image, in metres along the camera's axis. Everything beyond
            10 m reads as 10. It needs `obs_mode="pixels"`.
        mask: Whether to add a segmentation `mask`, in which 0 is the background, 1 the robot, 2 an
            object and 3 the goal. It needs `obs_mode="pixels"`.
        cameras: A list of up to 16 cameras, each a name or a
            [pose](../cameras.md#placing-your-own-camera). `None` is the camera named `default`. One
            camera gives the entries `pixels`, `depth` and `mask`, and several give `pixels_<name>`,
            `depth_<name>` and `mask_<name>`.
        randomize: Which of `colors`, `lighting`, `camera` and `dynamics` to
            [randomise](../cameras.md#domain-randomisation) at each reset.
        renderer: `cpu` is physzoo's renderer, which needs no GL. `gl` is MuJoCo's own, which cannot
            randomise colours or lighting.
        render_mode: `rgb_array` makes `render()` return a video frame. With `None`, it returns
            nothing.

    Attributes:
        model: MuJoCo's `MjModel` of the scene.
        data: MuJoCo's `MjData`, which holds the running simulation.
    """

    camera: ClassVar[Camera]  # the one named `default`
    other_cameras: ClassVar[Mapping[str, Camera]] = {}
    wrist_camera: ClassVar[tuple[str, Camera] | None] = None  # a body, and a pose in its frame
    revision: ClassVar[int] = 0  # 0 has the inertia and looks of `manip/` and `adroit/` -v0
    substeps: ClassVar[int]
    reset_options: ClassVar[tuple[str, ...]] = ()
    tallied: ClassVar[tuple[str, ...]]  # the keys of `tally`, the rules' counters for an episode
    tally: dict[str, int]
    blind = False  # a planner sets it on its copies, which then skip observations

    def __init__(
        self,
        *,
        obs_mode: str = "state",
        image_size: int | Sequence[int] = 64,
        reward: str = "sparse",
        depth: bool = False,
        mask: bool = False,
        cameras: Sequence[str | Mapping[str, Any]] | None = None,
        randomize: Sequence[str] = (),
        renderer: str = "cpu",
        render_mode: str | None = None,
    ) -> None:
        check_choice("obs_mode", obs_mode, ("state", *PICTURE_MODES))
        check_choice("reward", reward, ("sparse", "dense"))
        check_layers(obs_mode, depth, mask)
        check_choice("renderer", renderer, ("cpu", "gl"))
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self._obs_mode, self._image_size, self._reward = obs_mode, image_size, reward
        self._depth, self._mask, self._renderer = depth, mask, renderer
        self._cameras, self._randomization = cameras, Randomization(randomize)
        self.render_mode = render_mode
        self._assemble()
        self._begin(np.random.default_rng(0), {})
        self.action_space = spaces.Box(-1, 1, (self._action_size(),), np.float32)
        self.observation_space = space_of(self._observation())

    def load_physics(self) -> tuple[Any, Any]:
        # Returns MuJoCo's model and data.
        raise NotImplementedError

    def visible_parts(self) -> Sequence[Part]:
        # The geoms and sites to draw, each with its label in a mask.
        raise NotImplementedError

    def arrange(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        # Sets the start of an episode, with every random choice drawn from `random`.
        raise NotImplementedError

    def controls(self, action: np.ndarray) -> np.ndarray:
        return action

    def true_state(self) -> np.ndarray:
        # The observation of `obs_mode="state"`.
        raise NotImplementedError

    def robot_signals(self) -> np.ndarray:
        # The entry `robot` of `obs_mode="pixels"`.
        raise NotImplementedError

    def judge(self) -> Verdict:
        # Applies the task's rules, once a step. It may add to `tally`.
        raise NotImplementedError

    def progress(self) -> float:
        # How near the task is to being done. The dense reward is the change in this number.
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
        """Saves the episode at its present step, so that `set_state` can return to it.

        Returns:
            A flat array with everything that the rest of the episode depends on, including what
            `randomize` drew. It leaves out the count of steps toward the time limit, which
            Gymnasium's `TimeLimit` wrapper keeps.
        """
        physics = np.empty(mujoco.mj_stateSize(self.model, _PHYSICS))
        mujoco.mj_getState(self.model, self.data, physics, _PHYSICS)
        fields = [field.ravel() for field in self._fields()]
        seed = [self._randomization.seed] if self._randomization.aspects else []
        return np.concatenate([[self._tag()], seed, list(self.tally.values()), *fields, physics])

    def set_state(self, state: np.ndarray) -> Any:
        """Returns the episode to a saved step, from which the same actions give the same results.

        Args:
            state: An array from `get_state()` of this env, or of another env with the same id and
                the same `randomize`. A state of another task is refused.

        Returns:
            The observation at that step.
        """
        checked_state(state, self.get_state(), f"{type(self).__name__}. Choose its own env")
        is_random = bool(self._randomization.aspects)
        sizes = [1, is_random, len(self.tally), *(field.size for field in self._fields())]
        _, seed, tally, *fields, physics = np.split(state, np.cumsum(sizes))
        if is_random and seed[0] != self._randomization.seed:
            self._randomization.draw(abs(int(seed[0])))
            self._dynamics.randomize(self._randomization)
        self.tally = dict(zip(self.tallied, map(int, tally), strict=True))
        mujoco.mj_setState(self.model, self.data, physics, _PHYSICS)
        for field, values in zip(self._fields(), fields, strict=True):
            field[:] = values.reshape(field.shape)
        self._fit_to_sizes()
        self._vision.jumped = True
        return self._observation()

    def calibration(self) -> dict[str, dict[str, np.ndarray]]:
        """Gives the present calibration of each camera, in OpenCV's convention.

        Returns:
            For each camera's name, a dict of its 3 by 3 `intrinsics` and its 4 by 4
            `camera_to_world`.
        """
        return self._vision.calibration()

    def render(self) -> np.ndarray | None:
        """Draws a video frame from the `default` camera, whatever `cameras` and `image_size` are.

        Returns:
            An antialiased RGB image of 256 by 256 pixels, or `None` if the env has no
            `render_mode`.
        """
        return self._vision.video_frame(self._video_camera) if self.render_mode else None

    def close(self) -> None:
        self._vision.close()

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out MuJoCo's objects and the views into them, which `__setstate__` rebuilds."""
        plain = {key: value for key, value in vars(self).items() if key not in self._assembled}
        return {"attributes": plain, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update({"_cameras": None, "_randomization": Randomization(())})
        vars(self).update(saved["attributes"])
        self._assemble()
        self._begin(np.random.default_rng(0), {})
        self.set_state(saved["state"])

    def _assemble(self) -> None:
        before = set(vars(self))
        self.model, self.data = self.load_physics()
        named = self._named_cameras()
        self._video_camera, self._dynamics = named["default"], Dynamics(self.model)
        self._vision = Vision(
            self.model,
            self.data,
            self.visible_parts,
            named,
            self._randomization,
            daylight=self.revision == 0,
            use_gl=self._renderer == "gl",
            cameras=self._cameras,
            image_size=self._image_size,
            depth=self._depth,
            mask=self._mask,
        )
        self._assembled = {"_assembled", *vars(self)} - before

    def _named_cameras(self) -> dict[str, Locator]:
        """The cameras that a user can choose by name, with `default` first."""
        poses = {"default": self.camera, **self.other_cameras}
        named: dict[str, Locator] = {name: (lambda pose=pose: pose) for name, pose in poses.items()}  # type: ignore[misc]
        if self.wrist_camera:
            named["wrist"] = on_body(self.model, self.data, *self.wrist_camera)
        return named | model_cameras(self.model, self.data)

    def _begin(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        self.tally = dict.fromkeys(self.tallied, 0)
        self._randomization.draw_beside(random)
        self._dynamics.randomize(self._randomization)
        self._start(random, options)

    def _start(self, random: np.random.Generator, options: Mapping[str, Any]) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.arrange(random, options)
        self._fit_to_sizes()
        mujoco.mj_forward(self.model, self.data)

    def _fit_to_sizes(self) -> None:
        """Called once an episode's sizes and inertias are in the model."""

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
        if self._obs_mode == "image":
            return bare_image(self._vision.observe())
        return {"robot": self.robot_signals().astype(np.float32), **self._vision.observe()}

    def _fields(self) -> list[np.ndarray]:
        """The arrays that a saved state holds beside MuJoCo's own state."""
        of_model = [getattr(self.model, name) for name in _MODEL_FIELDS]
        return of_model + [getattr(self.data, name) for name in _DATA_FIELDS]

    def _tag(self) -> int:
        """The first number of a saved state, by which another task's state is refused."""
        return zlib.crc32(type(self).__name__.encode())
