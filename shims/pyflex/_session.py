"""The calls that start, step and draw the simulation."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from envs.core.errors import UserError
from envs.core.storage import atomic_path
from envs.render.renderer import FAR
from envs.soft.picture import Drawing
from pyflex._arrays import first_numbers
from pyflex._scene import Scene, camera_of


def init(headless: bool = True, render: bool = True, width: int = 720, height: int = 720) -> None:
    """There is nothing to set up."""


def clean() -> None:
    Scene.current, Scene.colors = None, {}


def step(update_params: Any = None, capture: int = 0, path: Any = None, render: int = 0) -> None:
    """One tick. With `capture`, it saves a picture in the format that the suffix of `path` names."""
    Scene.active().tick()
    if capture:
        _frame(Scene.active().drawing(), True, capture, path)


def render(capture: int = 0, path: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """RGBA and metric depth, each flat and with the bottom row first."""
    return _frame(Scene.active().drawing(), True, capture, path)


def render_cloth(capture: int = 0, path: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """As `render`, without the floor and the shapes."""
    scene = Scene.active()
    return _frame(scene.task.material_drawing(scene.palette), False, capture, path)


def set_camera_params(params: Any) -> None:
    """Sets the position, the angles, the width and the height, until the next scene is set."""
    camera = camera_of(first_numbers("camera parameters", params, 1, 8)[0].tolist())
    if Scene.current:
        Scene.current.camera = camera


def get_camera_params() -> np.ndarray:
    """The width, the height, the position and the angles, in that order."""
    camera = Scene.active().camera
    return np.array(
        [camera["width"], camera["height"], *camera["pos"], *camera["angle"]], np.float32
    )


def _frame(drawing: Drawing, floor: bool, capture: int, path: Any) -> tuple[np.ndarray, np.ndarray]:
    scene = Scene.active()
    picture = scene.picture(int(scene.camera["width"]), int(scene.camera["height"]), floor=floor)
    image, depth = picture.image(drawing), picture.depth()
    depth[depth >= min(FAR, scene.look.far)] = scene.look.far
    if capture:
        if Path(path or "").suffix.lower() not in Image.registered_extensions():
            raise UserError(f"To capture a picture, give a path such as frame.png, not {path!r}.")
        with atomic_path(Path(path)) as scratch:
            Image.fromarray(image).save(scratch)
    image = np.pad(image, ((0, 0), (0, 0), (0, 1)), constant_values=255)
    return image[::-1].flatten(), depth[::-1].flatten()
