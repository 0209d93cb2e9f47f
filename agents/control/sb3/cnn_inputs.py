"""Hands a learner its images channel-first, which is the one layout that SB3's networks read."""

import functools
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from agents.control.images import (
    Layout,
    find_images,
    has_byte_range,
    joined,
    joined_space,
    parts_of,
)
from envs.core.errors import UserError


def images_for_cnn(
    space: gymnasium.Space, least_size: int, *, legacy: bool, any_range: bool
) -> dict[str, Layout]:
    """Finds the images that the CNN will read.

    SB3 flattens bytes whose range is not 0 to 255, such as masks. With `any_range`, they count too.
    """
    parts, found = parts_of(space), find_images(space, least_size, legacy=legacy)
    any_range = any_range and not legacy
    images = {key: own for key, own in found.items() if any_range or has_byte_range(parts[key])}
    for layout in images.values():
        if min(layout.size) < least_size:
            raise UserError(
                f"This agent needs an image_size of at least {least_size}, and the env's images "
                f"have the shape {layout.shape}. Enlarge them, or flatten them in a wrapper."
            )
    return images


def with_channels_first(env: gymnasium.Env, images: dict[str, Layout]) -> gymnasium.Env:
    boxes = {
        key: spaces.Box(0, 255, (layout.channels, *layout.size), np.uint8)
        for key, layout in images.items()
    }
    space = joined_space(parts_of(env.observation_space) | boxes)
    return gymnasium.wrappers.TransformObservation(env, functools.partial(_moved, images), space)


def _moved(images: dict[str, Layout], observation: Any) -> Any:
    parts = parts_of(observation)
    return joined(parts | {key: images[key].channels_first(parts[key]) for key in images})
