"""Rasters as images and GIFs."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from envs.core.errors import UserError
from envs.core.storage import atomic_path
from envs.phyre.raster import PALETTE

__all__ = [
    "SOLVE_STATUS_COLORS",
    "WAD_COLORS",
    "compose_gifs",
    "compose_gifs_compact",
    "observations_to_float_rgb",
    "observations_to_uint8_rgb",
    "save_observation_series_to_gif",
]

_File = str | os.PathLike[str]

WAD_COLORS = np.vstack([PALETTE, np.array([252, 223, 227], np.uint8)])  # with an unused light red
SOLVE_STATUS_COLORS = np.array([(121, 6, 4), (11, 102, 35)], np.uint8)  # failed, solved
_MARK = (255, 0, 0)
_FRAME_TIME = 100  # ms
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
    banner[:, _BANNER_SIZE:-_BANNER_SIZE] = SOLVE_STATUS_COLORS[int(bool(is_solved))]
    return np.vstack([banner, image[::-1]])


def observations_to_float_rgb(
    scene: np.ndarray, user_input: Iterable[tuple[int, int]] = (), is_solved: bool | None = None
) -> np.ndarray:
    return observations_to_uint8_rgb(scene, user_input, is_solved) / 255


def save_observation_series_to_gif(
    batched_observation_series: Sequence[Sequence[np.ndarray]],
    fpath: _File,
    solved_states: Sequence[bool] | None = None,
) -> None:
    """Several runs side by side, each under a banner if `solved_states` is given."""
    states = [None] * len(batched_observation_series) if solved_states is None else solved_states
    if any(series is None or np.ndim(series) != 3 for series in batched_observation_series):
        raise UserError("Give a list of runs, each the `images` of a valid action's simulation.")
    films = [
        [observations_to_uint8_rgb(raster, is_solved=state) for raster in series]
        for series, state in zip(batched_observation_series, states, strict=True)
    ]
    _write_gif(fpath, _joined(films, axis=1))


def compose_gifs(input_fpathes: Iterable[_File], output_fpath: _File) -> None:
    """One above another."""
    _write_gif(output_fpath, _joined([*map(_read_gif, input_fpathes)], axis=0))


def compose_gifs_compact(input_fpathes: Iterable[_File], output_fpath: _File) -> None:
    """A frame for each GIF, with its start above its end."""
    if frames := [np.vstack([film[0], film[-1]]) for film in map(_read_gif, input_fpathes)]:
        _write_gif(output_fpath, frames)


def _joined(films: list[list[np.ndarray]], axis: int) -> list[np.ndarray]:
    """A film that has ended stays on its last frame."""
    if not films or not all(films):
        raise UserError("A GIF needs one run or more, and a frame in each.")
    return [
        np.concatenate([film[min(index, len(film) - 1)] for film in films], axis)
        for index in range(max(map(len, films)))
    ]


def _read_gif(path: _File) -> list[np.ndarray]:
    """Equal frames are stored as one that lasts longer."""
    with Image.open(path) as gif:
        return [
            np.array(frame.convert("RGB"))
            for frame in ImageSequence.Iterator(gif)
            for _ in range(max(frame.info.get("duration", 0) // _FRAME_TIME, 1))
        ]


def _write_gif(path: _File, frames: list[np.ndarray]) -> None:
    first, *rest = map(Image.fromarray, frames)
    with atomic_path(Path(path)) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=_FRAME_TIME, loop=0)
