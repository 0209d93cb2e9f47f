"""Tells which observations are images, and along which axes their pixels lie."""

import math
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

_WHOLE = ""  # the key of an observation that is no Dict


class Layout(NamedTuple):
    """Which axes of an array are an image's height and width. All others count as channels."""

    shape: tuple[int, ...]
    height_axis: int  # the width's is the next

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Layout":
        """Reads a shape as (H, W), (H, W, C) or (C, H, W), perhaps after an axis of frames."""
        if len(shape) == 2:
            return cls(shape, 0)
        first, second, third = shape[-3:]
        channels_first = first < min(second, third) or first != second == third
        return cls(shape, len(shape) - 3 + channels_first)

    @property
    def size(self) -> tuple[int, ...]:
        return self.shape[self.height_axis : self.height_axis + 2]

    @property
    def channels(self) -> int:
        return math.prod(self.shape) // math.prod(self.size)

    def channels_last(self, images: np.ndarray) -> np.ndarray:
        """Reshapes a batch to (count, height, width, channels). A frame's channels stay together."""
        moved = np.moveaxis(images, (self.height_axis + 1, self.height_axis + 2), (1, 2))
        return moved.reshape(len(images), *self.size, self.channels)

    def channels_first(self, image: np.ndarray) -> np.ndarray:
        """Reshapes one image to (channels, height, width)."""
        return self.channels_last(np.asarray(image)[None])[0].transpose(2, 0, 1)


def parts_of(whole: Any) -> dict[str, Any]:
    """The entries of a space or an observation, by key. One that is not a dict has a single entry."""
    return dict(whole.items()) if isinstance(whole, spaces.Dict | dict) else {_WHOLE: whole}


def joined(parts: dict[str, Any]) -> Any:
    """Puts an observation together again. It is the inverse of `parts_of`."""
    return parts.get(_WHOLE, parts)


def joined_space(parts: dict[str, Any]) -> Any:
    return parts[_WHOLE] if _WHOLE in parts else spaces.Dict(list(parts.items()))


def has_byte_range(space: gymnasium.Space) -> bool:
    return (
        isinstance(space, spaces.Box)
        and space.dtype == np.uint8
        and not space.low.any()
        and bool((space.high == 255).all())
    )


def find_images(space: gymnasium.Space, least_size: int, *, legacy: bool) -> dict[str, Layout]:
    """Finds the images of an observation space, by key. Bytes on three axes are always an image.

    Bytes on two or four axes may also be a board or stacked RAM. They are an image if they range
    from 0 to 255, and have the size of an image beside them, or else sides of at least
    `least_size`.

    `legacy` is for the checkpoints of release 0.1, which read every image as (H, W, C).
    """
    parts = {k: p for k, p in parts_of(space).items() if getattr(p, "dtype", None) == np.uint8}
    shapes = {key: part.shape for key, part in parts.items() if isinstance(part, spaces.Box)}
    if legacy:
        return {key: Layout(shape, 0) for key, shape in shapes.items() if len(shape) == 3}
    layouts = {key: Layout.of(shape) for key, shape in shapes.items() if 2 <= len(shape) <= 4}
    sizes = {layout.size for layout in layouts.values() if len(layout.shape) == 3}

    def is_image(key: str, layout: Layout) -> bool:
        fits = layout.size in sizes if sizes else min(layout.size) >= least_size
        return len(layout.shape) == 3 or (fits and has_byte_range(parts[key]))

    return {key: layout for key, layout in layouts.items() if is_image(key, layout)}
