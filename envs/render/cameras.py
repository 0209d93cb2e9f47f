"""Reads the keywords `cameras` and `image_size`, which every 3D env shares."""

import re
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from envs.core.continuous import MAX_IMAGE_SIZE
from envs.core.errors import UserError, check_choice, check_integer, check_number
from envs.core.keywords import listed
from envs.render.scene import Camera

MAX_CAMERAS = 16
_PLACING, _LENS = ("position", "target", "up", "body"), ("fovy", "intrinsics")
_USUAL_FOVY = 45.0
_EXAMPLE = '{"name": "side", "position": [1, 0, 0.5], "target": [0, 0, 0]}'

Locator = Callable[[], Camera]  # where a camera is now, in the renderer's frame


class Mounts(NamedTuple):
    """The cameras that an env offers by name, and what it needs to place a user's own."""

    named: Mapping[str, Locator]  # the first is the default
    on_body: Callable[[str, Camera], Locator] | None = None  # for a camera in that body's frame
    to_z_up: np.ndarray = np.eye(3)  # from the env's frame to the renderer's


def image_shape(image_size: Any) -> tuple[int, int]:
    is_pair = isinstance(image_size, list | tuple | np.ndarray) and len(image_size) == 2
    if not is_pair and not isinstance(image_size, Integral):
        raise UserError(
            f"image_size must be a whole number, or a height and a width, not {image_size!r}."
        )
    height, width = image_size if is_pair else (image_size, image_size)
    for side in (height, width):
        check_integer("image_size", side, 8, MAX_IMAGE_SIZE)
    return int(height), int(width)


def chosen_cameras(cameras: Any, mounts: Mounts, size: tuple[int, int]) -> dict[str, Locator]:
    if cameras is None:
        cameras = next(iter(mounts.named))
    entries = listed(cameras)
    entries = [entries] if isinstance(entries, Mapping) else entries
    if not isinstance(entries, list | tuple) or not 0 < len(entries) <= MAX_CAMERAS:
        raise UserError(
            f"Give cameras as a list of 1 to {MAX_CAMERAS} names or poses, not {cameras!r}."
        )
    chosen: dict[str, Locator] = {}
    for index, entry in enumerate(entries):
        pose = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(pose, Mapping):
            raise UserError(f"A camera is a name, or a pose such as {_EXAMPLE}, not {entry!r}.")
        for key in pose:
            check_choice("key of a camera", key, ("name", *_PLACING, *_LENS))
        name = pose.get("name", str(index))
        if not isinstance(name, str) or not re.fullmatch(r"[\w /.-]+", name):
            raise UserError(
                f"{name!r} is no camera's name, which has letters, digits and underscores. On the "
                "command line, join names by commas alone, as in cameras=default,top."
            )
        name = re.sub(r"[ /.]", "_", name)  # it becomes a key of HDF5 files and of torch modules
        if name in chosen:
            raise UserError(f"Two cameras are named {name!r}. Give each its own name.")
        chosen[name] = _locator(pose, mounts, _lens(pose, size))
    return chosen


def _locator(pose: Mapping[str, Any], mounts: Mounts, lens: dict[str, Any]) -> Locator:
    if "name" in pose and not any(key in pose for key in _PLACING):
        check_choice("camera", pose["name"], mounts.named)
        locate = mounts.named[pose["name"]]
        return (lambda: locate()._replace(**lens)) if lens else locate
    if "position" not in pose or "target" not in pose:
        raise UserError(f"A camera's pose needs a position and a target, as in {_EXAMPLE}.")
    position, target = (mounts.to_z_up @ _numbers(pose, key, 3) for key in ("position", "target"))
    if not (forward := target - position).any():
        raise UserError("A camera's position is its target. Move one of them.")
    ups = [mounts.to_z_up @ _numbers(pose, "up", 3)] if "up" in pose else [(0, 0, 1), (0, 1, 0)]
    across = 1e-6 * np.linalg.norm(forward)
    up = next((up for up in ups if np.linalg.norm(np.cross(forward, up)) > across), None)
    if up is None:
        raise UserError("A camera looks along its `up`. Choose one that lies across its view.")
    camera = Camera(tuple(position), tuple(target), _USUAL_FOVY, tuple(up))._replace(**lens)  # type: ignore[arg-type]
    if "body" not in pose:
        return lambda: camera
    if mounts.on_body is None:
        raise UserError("This env has no body to fix a camera to. Leave out `body`.")
    return mounts.on_body(pose["body"], camera)


def _lens(pose: Mapping[str, Any], size: tuple[int, int]) -> dict[str, Any]:
    """The fields of `Camera` that the pose sets."""
    if all(key in pose for key in _LENS):
        raise UserError("A camera's intrinsics decide its fovy. Give only one of them.")
    if "fovy" in pose:
        check_number("A camera's fovy", pose["fovy"], 1, 170)
        return {"field_of_view": float(pose["fovy"]), "lens": None}
    if "intrinsics" not in pose:
        return {}
    numbers = _numbers(pose, "intrinsics", 4, 9)
    if len(numbers) == 9 and numbers[[1, 3, 6, 7, 8]].tolist() != [0, 0, 0, 0, 1]:
        raise UserError("Give a matrix of intrinsics as [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
    fx, fy, cx, cy = (numbers[[0, 4, 2, 5]] if len(numbers) == 9 else numbers).tolist()
    if min(fx, fy) < 1:
        raise UserError(f"Give a camera's focal lengths in pixels, not as {fx:g} and {fy:g}.")
    height, width = size  # as in OpenCV, the first pixel's centre is at 0
    return {"lens": (fx / width, fy / height, (cx + 0.5) / width, (cy + 0.5) / height)}


def _numbers(pose: Mapping[str, Any], key: str, *counts: int) -> np.ndarray:
    try:
        numbers = np.asarray(pose[key], float).ravel()
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        wanted = " or ".join(map(str, counts))
        raise UserError(f"A camera's {key} is {wanted} finite numbers, not {pose[key]!r}.")
    return numbers
