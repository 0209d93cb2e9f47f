"""A MuJoCo model's own cameras, and cameras that are fixed to its bodies."""

import math
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from envs.core.errors import UserError, check_choice
from envs.render.cameras import Locator
from envs.render.scene import Camera

_CLOSEST = 0.1  # m. The least distance to the target that is guessed for a model's camera.


def model_cameras(model: Any, data: Any) -> dict[str, Locator]:
    """The model's cameras by name, or by number if unnamed. They follow changes to the model."""
    return {model.camera(i).name or str(i): _locator(model, data, i) for i in range(model.ncam)}


def free_camera(model: Any, settings: Mapping[str, Any]) -> Camera:
    """The view of the whole model with which MuJoCo's viewer starts, with Gymnasium's `settings`."""
    mujoco.mjv_defaultFreeCamera(model, free := mujoco.MjvCamera())
    for name in settings.keys() & {"lookat", "distance", "azimuth", "elevation"}:
        setattr(free, name, settings[name])
    azimuth, elevation = np.radians([free.azimuth, free.elevation])
    level = np.array([math.cos(azimuth), math.sin(azimuth), 0])
    forward = math.cos(elevation) * level + (0, 0, math.sin(elevation))
    up = (0, 0, math.cos(elevation)) - math.sin(elevation) * level
    position = free.lookat - free.distance * forward
    return Camera(tuple(position), tuple(free.lookat), model.vis.global_.fovy, tuple(up))


def on_body(model: Any, data: Any, name: str, camera: Camera) -> Locator:
    """Fixes a camera to the body called `name`. The camera's pose is given in that body's frame."""
    check_choice("body", name, filter(None, (model.body(i).name for i in range(model.nbody))))
    origin, rotation = data.body(name).xpos, data.body(name).xmat.reshape(3, 3)
    own = np.array([camera.position, camera.target, camera.up])

    def locate() -> Camera:
        turned = own @ rotation.T
        turned[:2] += origin
        position, target, up = map(tuple, turned.tolist())
        return camera._replace(position=position, target=target, up=up)

    return locate


def _locator(model: Any, data: Any, index: int) -> Locator:
    camera, near = model.camera(index), model.vis.map.znear * model.stat.extent
    is_carried = model.body_weldid[camera.bodyid[0]] != 0
    distance = max(math.dist(camera.pos, (0, 0, 0) if is_carried else model.stat.center), _CLOSEST)
    renamed = hasattr(model, "cam_projection")  # after MuJoCo 3.3
    is_orthographic = (model.cam_projection if renamed else model.cam_orthographic)[index]
    position, rotation, fovy = data.cam_xpos[index], data.cam_xmat[index], camera.fovy
    sensor, intrinsic = model.cam_sensorsize[index], model.cam_intrinsic[index]

    def locate() -> Camera:
        if is_orthographic:
            raise UserError(f"The camera {camera.name!r} is orthographic. Choose another one.")
        (x, y, z), axes, (width, height) = position.tolist(), rotation.tolist(), sensor.tolist()
        target, lens = (
            (x - distance * axes[2], y - distance * axes[5], z - distance * axes[8]),
            None,
        )
        if width and height:
            fx, fy, left, up = intrinsic.tolist()
            lens = fx / width, fy / height, 0.5 - left / width, 0.5 - up / height
        return Camera((x, y, z), target, fovy.item(), tuple(axes[1::3]), lens, near)

    return locate
