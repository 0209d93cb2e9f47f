"""MuJoCo's own renderer, for those who have GL."""

import sys
import weakref
from typing import Any

import mujoco
import numpy as np

from envs.core.errors import UserError
from envs.render.optics import View

_SPARE_GEOMS = 1000  # for tendons and the like


class GlRenderer:
    def __init__(self, model: Any, height: int, width: int) -> None:
        self._model = model
        model.vis.global_.offheight, model.vis.global_.offwidth = height, width
        try:
            self._gl = mujoco.GLContext(width, height)
            self._gl.make_current()
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except Exception as error:  # each backend raises its own
            raise UserError(
                f"MuJoCo found no GL ({error}). {_advice(sys.platform)}, or use renderer=cpu."
            ) from None
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self.scene = mujoco.MjvScene(model, model.ngeom + model.nsite + _SPARE_GEOMS)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_USER

    def image(self, data: Any, view: View) -> np.ndarray:
        clipping, extent = self._model.vis.map, self._model.stat.extent
        near, far = clipping.znear * extent, clipping.zfar * extent
        top, left = near * (np.array(view.first) - np.array(view.pitch) / 2)
        height, width = near * np.multiply(view.pitch, (view.height, view.width))
        for eye in self.scene.camera:
            eye.pos, eye.forward, eye.up = view.origin, view.forward, np.negative(view.down)
            eye.frustum_near, eye.frustum_far = near, far
            eye.frustum_top, eye.frustum_bottom = -top, -top - height
            eye.frustum_center, eye.frustum_width = left + width / 2, width / 2
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, self.scene
        )
        self._gl.make_current()
        viewport = mujoco.MjrRect(0, 0, view.width, view.height)
        image = np.empty((view.height, view.width, 3), np.uint8)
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
