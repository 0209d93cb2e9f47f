"""Splits an observation into its pictures and one vector, and scales actions to and from [-1, 1]."""

import math
from collections.abc import Collection
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agents.control.images import Layout, find_images, parts_of
from envs.core.errors import UserError

_LEAST_SIZE = 8  # pixels along each side of a grey image or a stack


class ObservationSplitter:
    """Separates the pictures of an observation from the rest, which it flattens into one vector.

    The pictures are the images, and any depth maps and masks of the same size. `legacy` is as for
    `find_images`.
    """

    def __init__(self, space: gymnasium.Space, *, legacy: bool = False) -> None:
        shapes = {
            k: part.shape for k, part in parts_of(space).items() if isinstance(part, spaces.Box)
        }
        if len(shapes) < len(parts_of(space)):
            raise UserError(f"This agent needs a Box observation, or a Dict of them, not {space}.")
        size = _picture_size(find_images(space, _LEAST_SIZE, legacy=legacy).values())
        self._pictures = {
            key: layout
            for key, shape in shapes.items()
            if (layout := _layout_with(size, shape, legacy))
        }
        self._vectors = {k: math.prod(s) for k, s in shapes.items() if k not in self._pictures}
        self.shapes = {key: (*own.size, own.channels) for key, own in self._pictures.items()}
        self.vector_size = sum(self._vectors.values())

    def split(self, observations: Any) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Splits a batch into pictures (count, height, width, channels) by key, and vectors."""
        parts = parts_of(observations)
        count = len(next(iter(parts.values())))
        flat = [parts[key].reshape(count, size) for key, size in self._vectors.items()]
        vectors = np.concatenate([np.empty((count, 0)), *flat], 1, dtype=np.float32)
        return {key: own.channels_last(parts[key]) for key, own in self._pictures.items()}, vectors

    def split_one(self, observation: Any) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Splits one observation, and returns it as a batch of one."""
        return self.split({k: np.asarray(part)[None] for k, part in parts_of(observation).items()})


def _picture_size(images: Collection[Layout]) -> tuple[int, ...] | None:
    """The pictures' height and width. Among grey planes, only the largest counts as a picture."""
    sizes = {image.size for image in images if len(image.shape) > 2}
    if len(sizes) > 1:
        raise UserError("This agent needs its images to be of one size. Resize them in a wrapper.")
    return max(sizes or [image.size for image in images], key=math.prod, default=None)


def _layout_with(
    size: tuple[int, ...] | None, shape: tuple[int, ...], legacy: bool
) -> Layout | None:
    """The way to read `shape` as layers of that size, if there is one."""
    axes = [0] if legacy or len(shape) < 3 else [Layout.of(shape).height_axis, *range(3)]
    return next((Layout(shape, axis) for axis in axes if shape[axis : axis + 2] == size), None)


def check_bounded_box(action_space: gymnasium.Space) -> spaces.Box:
    if not isinstance(action_space, spaces.Box) or not action_space.is_bounded():
        raise UserError(f"This agent needs continuous actions with bounds, not {action_space}.")
    return action_space


def to_unit(action: np.ndarray, space: spaces.Box) -> np.ndarray:
    """Scales an action from the space's bounds to [-1, 1]."""
    return (2 * action - space.low - space.high) / np.maximum(space.high - space.low, 1e-9)


def from_unit(action: np.ndarray, space: spaces.Box) -> np.ndarray:
    stretched = (
        space.low + space.high + action.reshape(space.shape) * (space.high - space.low)
    ) / 2
    return np.minimum(np.maximum(stretched, space.low), space.high).astype(space.dtype)
