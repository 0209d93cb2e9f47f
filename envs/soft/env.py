"""A soft-body task as a Gymnasium env."""

import functools
import os
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.core.continuous import (
    VIDEO_SAMPLES,
    VIDEO_SIZE,
    check_options,
    checked_action,
    checked_state,
)
from envs.core.errors import UserError, check_choice, check_integer
from envs.core.threads import thread_count
from envs.render.cameras import Mounts
from envs.render.optics import view_of
from envs.render.randomization import Randomization
from envs.render.renderer import SmoothRenderer
from envs.render.rig import PICTURE_MODES, CameraRig, bare_image, check_layers, space_of
from envs.render.scene import Scene
from envs.soft.cameras import Z_UP
from envs.soft.kernel.layout import TICK
from envs.soft.materials import NEWEST
from envs.soft.obj_files import read_obj
from envs.soft.picture import Drawing, Palette, scene_of
from envs.soft.task import Rig, SoftTask, Variant
from envs.soft.tasks import task_named
from envs.soft.tasks.picking import MAX_PICKERS

RESOLUTIONS = ("coarse", "full")
# A variation is any whole number, and its last digit says which split it is in.
SPLITS = {"train": range(7), "dev": range(7, 8), "trainval": range(8), "test": range(8, 10)}
PICK_AND_PLACE_HORIZON = 20
_TICKS_PER_FRAME = 4
_RANDOMIZED = ("friction", "self_friction", "damping", "viscosity", "cohesion")


class SoftEnv(gymnasium.Env[Any, np.ndarray]):
    """A cloth, rope or water task.

    Actions are scaled to [-1, 1]. The reward is the task's `performance` after the step, and an
    episode ends only at its horizon. `info["normalized_performance"]` rescales the performance so
    that the start is 0 and the best possible is 1, and `info["is_success"]` says whether it has
    reached the task's threshold. Lengths are in metres, and y is up.

    `reset` takes one option, `variation`, a whole number that decides the episode's sizes and its
    start. Without that option, the seed draws a variation from the `split`.

    Args:
        name: The task, such as `ClothFold`. The env id sets it. For a task of your own, give a
            subclass of `SoftTask`, or its name as `module:Class`.
        obs_mode: What an observation is. `state` is a vector of SoftGym's key points, and `points`
            is the position of every particle. `pixels` is an image, or a `Dict` if there is also
            depth, a mask, a second camera or an image of the goal. `image` is always one array,
            which joins the cameras' images by channel in their order, and then the goal's images.
        image_size: The size of each image in pixels: one number for a square, or a height and a
            width. Each side is from 8 to 1,024.
        depth: Whether to add a `depth` image, in metres along the camera's axis. Everything beyond
            10 m reads as 10. It needs `obs_mode="pixels"`.
        mask: Whether to add a segmentation `mask`, in which 0 is the background, 1 the pickers, 2
            the soft material and 3 the goal. It needs `obs_mode="pixels"`.
        cameras: A list of up to 16 cameras, each a [pose](../cameras.md#placing-your-own-camera) or
            one of the names `default`, `top`, `front` and `side`. `None` is `default`, which is
            SoftGym's camera. One camera gives the entries `pixels`, `depth` and `mask`, and several
            give `pixels_<name>`, `depth_<name>` and `mask_<name>`.
        randomize: Which of `colors`, `lighting`, `camera` and `dynamics` to
            [randomise](../cameras.md#domain-randomisation). The episode's variation decides the
            draws.
        action_mode: [What an action means](../soft.md#actions). Cloth and rope take `picker`,
            `pickerpickplace` or `picker_qpg`, though the two drop tasks take only `picker`.
            PassWater takes `direct`, and the pouring tasks take `rotation_bottom` or
            `rotation_top`. `None` is `picker` for cloth and rope, `direct` for PassWater, and
            `rotation_bottom` for the pouring tasks.
        resolution: `coarse` has few particles and is fast. `full` has as many particles as SoftGym.
            The sizes in metres are the same in both.
        split: Which variations a reset may use: `train`, `dev`, `trainval` (both of those) or
            `test`.
        horizon: The number of steps in an episode. `None` is the task's own number, or 20 with the
            action modes `pickerpickplace` and `picker_qpg`.
        colors: A dict that recolours any of `front` and `back` (the sides of a cloth), `rope`,
            `water`, `cup`, `picker`, `goal` and `floor`. A colour is a name such as `teal`, a code
            such as `#ff8800`, or three numbers from 0 to 1.
        show_pickers: Whether images show the pickers, the balls that grip a cloth or a rope.
        mesh: The path of a [Wavefront OBJ file](../soft.md#garments), whose mesh takes the place of
            the cloth in a cloth or shirt task. `None` keeps the task's own cloth.
        size: The size of the cloth or rope in metres. For a rectangular cloth, give its two sides,
            as in `[0.3,0.4]`, or one number for both (0.05 to 2). For a rope, give its length (0.2
            to 0.65); for a shirt, its span from cuff to cuff (0.3 to 1); and for a mesh, its
            longest side (0.05 to 2). With `None`, each variation draws the size of a cloth or a
            shirt, a rope has SoftGym's nominal 0.5, and a mesh keeps its own size.
        stiffness: The stiffness of the cloth or rope, from 0 to 1. Give one number for all springs,
            or a list of stretch, bend and shear for cloth, or of stretch and bend for rope. Stretch
            must be 0.01 or more. `None` is the task's own stiffness.
        num_picker: The number of pickers in a cloth or rope task, up to 64. `None` is two, or one
            with `picker_qpg`, which allows no more. The two drop tasks need two, and the `scripted`
            agent steers two.
        threads: The largest number of threads that the solver may use. It uses up to two from 800
            particles on, and up to four from 3,200. The number of threads changes no result.
        version: The [version of the physics](../soft.md#the--v0-ids): 0 is that of release 0.1, and
            1 is the newer. The env id sets it. Give 1 when you register a task of your own.
        render_mode: `rgb_array` makes `render()` return a video frame. With `None`, it returns
            nothing.

    Attributes:
        task: The `SoftTask` of the present episode. Each reset makes a new one.
        variation: The variation of the present episode, which the reset's `info` also gives.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": round(1 / (TICK * _TICKS_PER_FRAME)),
        "scores": ("normalized_performance",),
        "curves": ("reward", "normalized_performance"),
    }
    blind = False  # a planner sets it on its copies, which then skip observations

    def __init__(
        self,
        name: str | type[SoftTask],
        *,
        obs_mode: str = "state",
        image_size: int | Sequence[int] = 128,
        depth: bool = False,
        mask: bool = False,
        cameras: Sequence[str | Mapping[str, Any]] | None = None,
        randomize: Sequence[str] = (),
        action_mode: str | None = None,
        resolution: str = "coarse",
        split: str = "train",
        horizon: int | None = None,
        colors: Mapping[str, Any] | None = None,
        show_pickers: bool = True,
        mesh: str | os.PathLike[str] | None = None,
        size: float | Sequence[float] | None = None,
        stiffness: float | Sequence[float] | None = None,
        num_picker: int | None = None,
        threads: int = 1,
        version: int = 0,
        render_mode: str | None = None,
    ) -> None:
        self._kind = kind = task_named(name)
        mode = kind.modes[0] if action_mode is None else action_mode
        check_choice("obs_mode", obs_mode, ("state", "points", *PICTURE_MODES))
        check_layers(obs_mode, depth, mask)
        check_choice("action_mode", mode, kind.modes)
        check_choice("resolution", resolution, RESOLUTIONS)
        check_choice("split", split, SPLITS)
        check_choice("value of show_pickers", show_pickers, (True, False))
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        usual = (
            PICK_AND_PLACE_HORIZON if mode in ("pickerpickplace", "picker_qpg") else kind.horizon
        )
        self.horizon = usual if horizon is None else horizon
        check_integer("horizon", self.horizon, 1)
        self._obs_mode, self._split = obs_mode, split
        self._camera_options = cameras, image_size, depth, mask
        self._randomization = Randomization(randomize)
        check_integer("version", version, 0, NEWEST)
        if not isinstance(mesh, str | os.PathLike | None):
            raise UserError(f"mesh must be the path of an OBJ file, not {mesh!r}.")
        self._variant = Variant(version, None if mesh is None else read_obj(mesh), size, stiffness)
        self._rig, self._coarse = _rig_of(kind, mode, num_picker), resolution == "coarse"
        self._threads = thread_count(threads)
        self._palette, self._show_pickers = Palette(colors), show_pickers
        self.render_mode = render_mode
        low, _ = kind.action_bounds(self._rig)
        self.action_space: spaces.Box = spaces.Box(-1, 1, low.shape, np.float32)
        self._begin(0, prepared=False)
        varies = mesh is None and size is None
        self._points = max(
            len(self.task.world.positions), varies * kind.most_particles(self._coarse)
        )
        cameras_in_use = self._cameras  # made now, so that bad keywords are refused in any mode
        if mode == "picker_qpg" and obs_mode in PICTURE_MODES:
            self._check_first_image(cameras_in_use)
        self.observation_space = space_of(self._observation())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        check_options(options, ["variation"])
        drawn = 10 * self.np_random.integers(10**8) + self.np_random.choice(SPLITS[self._split])
        variation = (options or {}).get("variation", int(drawn))
        check_integer("variation", variation, 0)
        if variation % 10 not in SPLITS[self._split]:
            digits = ", ".join(map(str, SPLITS[self._split]))
            raise UserError(
                f"Variation {variation} is not in {self._split}, where they end in {digits}."
            )
        self._begin(int(variation))
        return self._observation(), self._info() | {"variation": self.variation}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action = checked_action(action, self.action_space.low.size)
        self._motion, world = list[np.ndarray](), self.task.world
        world.on_tick = self._note_motion if self.render_mode and not self.blind else None
        self.task.act_scaled(action)
        world.on_tick = None
        self._steps += 1
        info = self._info()
        return self._observation(), info["performance"], False, self._steps >= self.horizon, info

    def get_state(self) -> np.ndarray:
        """Saves the episode at its present step, so that `set_state` can return to it.

        Returns:
            A flat array with everything that the rest of the episode depends on, including what the
            pickers hold and the count of steps.
        """
        return np.append([self._tag, self._steps], self.task.world.get_state())

    def set_state(self, state: np.ndarray) -> Any:
        """Returns the episode to a saved step, from which the same actions give the same results.

        Args:
            state: An array from `get_state()`. The env must be in the variation that the state is
                from, with the same physical keywords. To reach that variation, call
                `reset(options={"variation": ...})` first.

        Returns:
            The observation at that step.
        """
        advice = (
            f"variation {self.variation} of {self._kind.__name__}. Reset to its variation first"
        )
        world = checked_state(state, self.get_state(), advice)[2:]
        if not self.task.world.is_valid_state(world):
            raise UserError("That state is damaged. Use one from get_state().")
        self._steps = int(state[1])
        self.task.world.set_state(world)
        return self._observation()

    def render(self) -> np.ndarray | None:
        """Draws a video frame from the `default` camera, or from the side in the water tasks.

        Returns:
            An antialiased RGB image of 256 by 256 pixels, or `None` if the env has no
            `render_mode`.
        """
        return self._video_frame() if self.render_mode else None

    def calibration(self) -> dict[str, dict[str, np.ndarray]]:
        """Gives the present calibration of each camera, in OpenCV's convention.

        Returns:
            For each camera's name, a dict of its 3 by 3 `intrinsics` and its 4 by 4
            `camera_to_world`. In the world's frame, y is up.
        """
        return self._cameras.calibration()

    def render_motion(self) -> list[np.ndarray]:
        """Draws the motion within the last step, which may last from a few ticks to hundreds.

        Returns:
            A frame like that of `render()` for every fourth tick, which makes 25 frames a second.
            Without a `render_mode` the motion is not recorded, and the list has only the present
            frame.
        """
        world, frames = self.task.world, []
        now = world.get_state()
        for state in self._motion or [now]:
            world.set_state(state)
            frames.append(self._video_frame())
        world.set_state(now)
        return frames

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value for key, value in vars(self).items() if key not in ("_cameras", "_video")
        }

    @functools.cached_property
    def _cameras(self) -> CameraRig:
        own = self.task.camera
        poses = {name: view.camera() for name, view in {"default": own, **own.others()}.items()}
        named = {name: (lambda pose=pose: pose) for name, pose in poses.items()}
        return CameraRig(Mounts(named, to_z_up=Z_UP), self._randomization, *self._camera_options)

    @functools.cached_property
    def _video(self) -> SmoothRenderer:
        return SmoothRenderer(VIDEO_SIZE, VIDEO_SIZE, VIDEO_SAMPLES)

    def _begin(self, variation: int, prepared: bool = True) -> None:
        random = np.random.default_rng(variation)
        config = self._kind.adapted(self._kind.draw_config(random, self._coarse), self._variant)
        self.task: SoftTask = self._kind(config, self._rig)
        self.task.world.threads = self._threads
        self._randomization.draw(variation)
        if is_varied := "dynamics" in self._randomization.aspects:
            (factors,) = self._randomization.factors(len(_RANDOMIZED))
            scales = dict(zip(_RANDOMIZED, factors, strict=True))
            self.task.world.scale_material(**scales, floor_friction=scales["friction"])
        if prepared:
            self.task.prepare(random)
        self.task.begin()
        self.variation, self._steps, self._motion = variation, 0, []
        identity = self._kind.__name__, self._rig, self._coarse, variation
        self._tag = is_varied + zlib.crc32(repr(identity + self._variant.tag_values()).encode())

    def _check_first_image(self, rig: CameraRig) -> None:
        """An action of `picker_qpg` names a pixel of the default camera's square image."""
        usual = view_of(self.task.camera.camera(), rig.size[0], rig.size[0])
        if rig.view(next(iter(rig.cameras))) != usual:
            raise UserError(
                "picker_qpg acts through the default camera. Put that first in cameras, use a square "
                "image_size, and do not randomize the camera. Or choose another action_mode."
            )

    def _note_motion(self) -> None:
        if self.task.world.ticks % _TICKS_PER_FRAME == 0:
            self._motion.append(self.task.world.get_state())

    def _info(self) -> dict[str, Any]:
        info = self.task.info()
        return info | {"is_success": info["normalized_performance"] >= self.task.success}

    def _observation(self) -> Any:
        if self.blind:
            return None
        if self._obs_mode == "state":
            return self.task.state_vector()
        if self._obs_mode == "points":
            return self.task.point_cloud(self._points)
        goals = {}
        if goal := self.task.goal_drawing(self._palette):
            seen = self._cameras.observe(self._scene(goal))
            goals = {f"goal{end}": seen[f"pixels{end}"] for end in self._cameras.suffixes.values()}
        seen = self._cameras.observe(self._scene()) | goals
        return bare_image(seen) if self._obs_mode == "image" or len(seen) == 1 else seen

    def _video_frame(self) -> np.ndarray:
        viewpoint = self.task.video_camera or self.task.camera
        return self._video.photograph(self._scene(), viewpoint.camera())

    def _scene(self, drawing: Drawing | None = None) -> Scene:
        drawing = drawing or self.task.drawing(self._palette, self._show_pickers)
        return self._randomization.scene(scene_of(drawing, self._palette["floor"]))


def _rig_of(kind: type[SoftTask], mode: str, num_picker: int | None) -> Rig:
    if num_picker is None:
        return Rig(mode, kind.repeat)
    if "picker" not in kind.modes:
        raise UserError(f"num_picker is for the cloth and rope tasks, not for {kind.__name__}.")
    most = 1 if mode == "picker_qpg" else MAX_PICKERS
    check_integer(f"With action_mode={mode}, num_picker", num_picker, 1, most)
    return Rig(mode, kind.repeat, num_picker)
