"""The pictures of a MuJoCo simulation: those in observations, and those of videos."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from envs.core.continuous import VIDEO_SAMPLES, VIDEO_SIZE
from envs.core.errors import UserError
from envs.manipulation.cameras import on_body
from envs.manipulation.gl import GlRenderer
from envs.manipulation.shapes import ModelScene, Part
from envs.render.cameras import Locator, Mounts
from envs.render.optics import View, view_of
from envs.render.randomization import Randomization
from envs.render.renderer import SmoothRenderer
from envs.render.rig import CameraRig
from envs.render.scene import Scene


class Vision:
    """Renders a simulation through its cameras, on the CPU or with GL.

    It reads the model's meshes and textures only when the first image is needed. `named` has the
    cameras that a user can choose, and `rig_options` go on to `CameraRig`.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        parts: Callable[[], Sequence[Part]],
        named: Mapping[str, Locator],
        randomization: Randomization,
        *,
        daylight: bool = False,
        use_gl: bool = False,
        **rig_options: Any,
    ) -> None:
        if use_gl and randomization.aspects & {"colors", "lighting"}:
            raise UserError(
                "Only the CPU renderer draws random colors and lighting. Use renderer=cpu."
            )
        self._model, self._data, self._parts = model, data, parts
        self._randomization, self._daylight, self._use_gl = randomization, daylight, use_gl
        mounts = Mounts(named, functools.partial(on_body, model, data))
        self.rig = CameraRig(mounts, randomization, **rig_options)
        self._gl: dict[tuple[int, int], GlRenderer] = {}
        self.jumped = False  # set it after restoring the bodies' poses without simulating

    def observe(self) -> dict[str, np.ndarray]:
        self._follow_bodies()
        seen = self.rig.observe(self.scene()) if self.rig.has_layers or not self._use_gl else {}
        if self._use_gl:
            for name, suffix in self.rig.suffixes.items():
                seen["pixels" + suffix] = self._gl_image(self.rig.view(name))
        return seen

    def video_frame(self, locate: Locator) -> np.ndarray:
        self._follow_bodies()
        if self._use_gl:
            return self._gl_image(view_of(locate(), VIDEO_SIZE, VIDEO_SIZE))
        return self._video.photograph(self.scene(), locate())

    def calibration(self) -> dict[str, dict[str, np.ndarray]]:
        self._follow_bodies()
        return self.rig.calibration()

    def scene(self) -> Scene:
        return self._randomization.scene(self._model_scene.now())

    def close(self) -> None:
        while self._gl:
            self._gl.popitem()[1].close()

    @functools.cached_property
    def _model_scene(self) -> ModelScene:
        return ModelScene(self._model, self._data, self._parts(), self._daylight)

    @functools.cached_property
    def _video(self) -> SmoothRenderer:
        return SmoothRenderer(VIDEO_SIZE, VIDEO_SIZE, VIDEO_SAMPLES)

    def _follow_bodies(self) -> None:
        if self.jumped:
            for matrix, quaternion in zip(self._data.xmat, self._data.xquat, strict=True):
                mujoco.mju_quat2Mat(matrix, quaternion)
            mujoco.mj_camlight(self._model, self._data)
            self.jumped = False

    def _gl_image(self, view: View) -> np.ndarray:
        if (size := (view.height, view.width)) not in self._gl:
            self._gl[size] = GlRenderer(self._model, *size)
        return self._gl[size].image(self._data, view)
