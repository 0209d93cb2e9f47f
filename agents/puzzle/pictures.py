"""The `pixels` observation as the input of a convolutional network."""

from typing import Any

import numpy as np

from envs.core.errors import UserError
from envs.phyre.raster import PALETTE
from envs.phyre.rules import SCENE_SIZE, Color

_REDS = PALETTE[Color.GREEN :, 0]  # which alone tell a scene's colours apart
SCENE_COLORS = len(_REDS)  # from green to black


def require_picture(agent: str, observation_space: Any) -> None:
    if (
        "pixels" not in observation_space.spaces
        or observation_space["pixels"].shape[0] != SCENE_SIZE
    ):
        raise UserError(f"{agent} reads the full picture. Use obs_mode=pixels and image_size=256.")


def color_masks(picture: np.ndarray) -> np.ndarray:
    """A mask for each of a scene's colours, with the shape (row, column, colour)."""
    return np.asarray(picture[..., :1] == _REDS)


def pooled(masks: np.ndarray, pooling: int) -> np.ndarray:
    """How many pixels of each square cell are set. Counts place an edge within its cell."""
    cells = [masks[y::pooling, x::pooling] for y in range(pooling) for x in range(pooling)]
    return np.asarray(np.array(cells).sum(0, np.uint8))
