"""Rasters as images."""

from collections.abc import Iterable

import numpy as np

from envs.phyre.raster import PALETTE

__all__ = ["WAD_COLORS", "observations_to_float_rgb", "observations_to_uint8_rgb"]

WAD_COLORS = np.vstack([PALETTE, np.array([252, 223, 227], np.uint8)])  # with an unused light red
_MARK = (255, 0, 0)
_BANNER_COLORS = {False: (121, 6, 4), True: (11, 102, 35)}
_BANNER_SIZE = 5  # its height, and its margin on either side


def observations_to_uint8_rgb(
    scene: np.ndarray, user_input: Iterable[tuple[int, int]] = (), is_solved: bool | None = None
) -> np.ndarray:
    """The upright image, with points (x, y) marked, under a banner if `is_solved` is given."""
    image = WAD_COLORS[scene]
    for x, y in user_input:
        if x in range(image.shape[1]) and y in range(image.shape[0]):
            image[y, x] = _MARK
    if is_solved is None:
        return image[::-1]
    banner = np.full((_BANNER_SIZE, image.shape[1], 3), 255, np.uint8)
    banner[:, _BANNER_SIZE:-_BANNER_SIZE] = _BANNER_COLORS[bool(is_solved)]
    return np.vstack([banner, image[::-1]])


def observations_to_float_rgb(
    scene: np.ndarray, user_input: Iterable[tuple[int, int]] = (), is_solved: bool | None = None
) -> np.ndarray:
    return observations_to_uint8_rgb(scene, user_input, is_solved) / 255
