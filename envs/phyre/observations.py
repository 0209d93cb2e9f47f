"""What an agent sees of a task, and of its own recent attempts."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from envs.core.errors import UserError, check_choice
from envs.phyre.body import MAX_LENGTH
from envs.phyre.geometry import OUTLINE_SIZE, geometry_of
from envs.phyre.motion import Rollout, body_numbers
from envs.phyre.raster import rasterize, shrunk, to_rgb
from envs.phyre.rules import MAX_STEPS, SCENE_SIZE, Color
from envs.phyre.task import Task

OBJECT_ROWS = 64  # enough for every official task
DEFAULT_FRAME_KEYS = ("frames", "boxes", "masks")
FRAME_KEYS = ("images", *DEFAULT_FRAME_KEYS)
PATH_STRIDE = 10  # steps between the points of a path
RECENT_ATTEMPTS = 8
ATTEMPT_EXTRAS = 4  # columns after the action: status, goal distance, longest touch, attempts used

_ROLES = np.arange(Color.GREEN, Color.BLACK + 1)
_BOUND = 3 * MAX_LENGTH / SCENE_SIZE


class Scene(NamedTuple):
    """An `objects` observation, read back: a row per shape, in pixels."""

    outlines: np.ndarray
    colors: np.ndarray
    owners: np.ndarray


def objects_space(rows: int) -> spaces.Box:
    return spaces.Box(-_BOUND, _BOUND, (rows, OUTLINE_SIZE + len(_ROLES) + 1), np.float32)


def attempts_shape(balls: int) -> tuple[int, int]:
    return RECENT_ATTEMPTS, 3 * balls + ATTEMPT_EXTRAS


def attempts_space(balls: int) -> spaces.Box:
    return spaces.Box(-1, 1, attempts_shape(balls), np.float32)


def encode_objects(task: Task, rows: int) -> np.ndarray:
    geometry = geometry_of(task)
    same_body = np.diff(geometry.owners, prepend=-1) == 0
    roles = geometry.colors[:, None] == _ROLES
    shapes = np.column_stack([geometry.exact_outlines / SCENE_SIZE, roles, same_body])
    objects = np.zeros((rows, shapes.shape[1]), np.float32)
    objects[: len(shapes)] = shapes
    return objects


def decode_objects(objects: np.ndarray) -> Scene:
    shapes = objects[objects[:, OUTLINE_SIZE:-1].any(1)]
    return Scene(
        outlines=shapes[:, :OUTLINE_SIZE].astype(np.float64) * SCENE_SIZE,
        colors=_ROLES[shapes[:, OUTLINE_SIZE:-1].argmax(1)],
        owners=np.cumsum(shapes[:, -1] == 0) - 1,
    )


def scene_of(task: Task) -> Scene:
    geometry = geometry_of(task)
    return Scene(geometry.exact_outlines, geometry.colors, geometry.owners)


def body_boxes(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each body's centre, half size and colour."""
    corners, radii = scene.outlines[:, :-1].reshape(-1, 4, 2), scene.outlines[:, -1:]
    firsts = np.flatnonzero(np.diff(scene.owners, prepend=-1))
    low = np.minimum.reduceat(corners.min(1) - radii, firsts)
    high = np.maximum.reduceat(corners.max(1) + radii, firsts)
    return (low + high) / 2, (high - low) / 2, scene.colors[firsts]


def encode_pixels(task: Task, size: int) -> np.ndarray:
    geometry = geometry_of(task)
    image = to_rgb(rasterize(geometry.outlines, geometry.colors))
    return image if size == SCENE_SIZE else shrunk(image, size)


def checked_frame_keys(keys: Any, stride: int) -> list[str]:
    listed = [*keys] if isinstance(keys, list | tuple) else [str(keys)]
    for key in listed:
        check_choice("frame key", key, FRAME_KEYS)
    if not stride and tuple(listed) != DEFAULT_FRAME_KEYS:
        raise UserError("frame_keys has no effect without frames. Set frame_stride too.")
    return listed


def encode_paths(motion: Rollout, rows: int, balls: int) -> np.ndarray:
    """Padded as in `encode_motion`."""
    paths = np.zeros((MAX_STEPS // PATH_STRIDE, rows + balls, 3), np.float32)
    frames, columns = len(motion.poses), _body_columns(motion, rows)
    paths[:frames, columns], paths[frames:, columns] = motion.poses, motion.final_poses
    return paths


def encode_motion(
    motion: Rollout, keys: Sequence[str], frames: int, size: int, rows: int, balls: int
) -> dict[str, Any]:
    """The frames of an attempt, padded to one shape for every task, which vector envs need.

    The last frame is repeated, and the balls come after `rows` bodies.
    """
    motion = dataclasses.replace(motion, poses=motion.poses[:frames])
    padded = np.minimum(np.arange(frames), len(motion.poses) - 1)
    columns = _body_columns(motion, rows)

    def boxes() -> np.ndarray:
        every = np.zeros((len(motion.poses), rows + balls, 4), np.float32)
        every[:, columns] = motion.boxes()
        return every

    drawings: dict[str, Callable[[], np.ndarray]] = {
        "images": lambda: motion.images(size),
        "frames": motion.rasters,
        "boxes": boxes,
        "masks": lambda: body_numbers(motion, columns + 1),
    }
    return {"frame_count": len(motion.poses)} | {key: drawings[key]()[padded] for key in keys}


def _body_columns(motion: Rollout, rows: int) -> np.ndarray:
    """Where each of the rollout's bodies goes in a padded array."""
    return np.asarray(np.r_[: len(motion.task.bodies), rows : rows + len(motion.balls)])
