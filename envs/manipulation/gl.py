"""MuJoCo's own renderer, for those who have GL."""

import math
import sys
import weakref
from typing import Any

import mujoco
import numpy as np

from envs.core.errors import UserError
from envs.render.scene import Camera

_MAX_GEOMS = 1000


class GlRenderer:
    def __init__(self, model: Any, camera: Camera, size: int) -> None:
        self._model, self._size = model, size
        settings = model.vis.global_
        settings.offwidth, settings.offheight, settings.fovy = size, size, camera.field_of_view
        try:
            self._gl = mujoco.GLContext(size, size)
            self._gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except Exception as error:  # each backend raises its own
            raise UserError(
                f"MuJoCo found no GL ({error}). {_advice(sys.platform)}, or use renderer=cpu."
            ) from None
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self.scene, self._options = mujoco.MjvScene(model, _MAX_GEOMS), mujoco.MjvOption()
        x, y, z = np.subtract(camera.target, camera.position)
        self._camera = mujoco.MjvCamera()
        self._camera.lookat, self._camera.distance = camera.target, math.hypot(x, y, z)
        self._camera.azimuth = math.degrees(math.atan2(y, x))
        self._camera.elevation = math.degrees(math.atan2(z, math.hypot(x, y)))

    def image(self, data: Any) -> np.ndarray:
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, self.scene
        )
        self._gl.make_current()
        viewport = mujoco.MjrRect(0, 0, self._size, self._size)
        image = np.empty((self._size, self._size, 3), np.uint8)
        mujoco.mjr_render(viewport, self.scene, self._context)
        mujoco.mjr_readPixels(image, None, viewport, self._context)
        return image[::-1].copy()


def _advice(platform: str) -> str:
    """EGL and OSMesa are for Linux. Elsewhere, naming either one stops MuJoCo from importing."""
    if platform == "linux":
        return "Set MUJOCO_GL to egl or osmesa and install that library"
    return "Leave MUJOCO_GL unset and run in a desktop session with an OpenGL driver"


def _free(gl: Any, context: Any) -> None:
    gl.make_current()  # or this would free the buffers of another env
    context.free()
    gl.free()
