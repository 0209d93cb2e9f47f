"""What the frames of an attempt show: where each colour went, and how near it came to another."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from envs.core.jit import cached_under, compiled, source_hash
from envs.phyre.rules import MAX_STEPS, SCENE_SIZE, STEPS_PER_SECOND, Color

SECONDS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 16])  # of the frames that are read
FRAMES = {"frame_stride": STEPS_PER_SECOND, "frame_keys": ["frames"]}  # what to ask of the env

# A track is (second, column) of complex numbers, in pixels. An absent colour has zeros.
RED, GREEN, BLUE, GRAY = range(4)  # centroids
GREEN_AXIS, GRAY_AXIS = 4, 5  # twice the angle of the long side; of length 0 for a disc
TO_GOAL, TO_RED = 6, 7  # the shortest way from the green body
COLUMNS = 8

_MOVING = np.array([Color.RED, Color.GREEN, Color.BLUE, Color.GRAY])
_RED, _GREEN, _BLUE, _PURPLE = map(int, (Color.RED, Color.GREEN, Color.BLUE, Color.PURPLE))
_WORD = 8  # pixels that are skipped at once where all are white

_entry_point = cached_under(source_hash(Path(__file__)))


def track_in(info: Mapping[str, Any]) -> np.ndarray | None:
    """The track of a failed attempt, or None unless `info` has full-size frames, one a second."""
    frames = np.asarray(info.get("frames", ()))
    if frames.shape[1:] != (SCENE_SIZE, SCENE_SIZE) or len(frames) <= SECONDS[-1]:
        return None
    rasters = frames[SECONDS * STEPS_PER_SECOND * len(frames) // MAX_STEPS]
    return track_of(rasters) if rasters.dtype == np.uint8 and rasters.max() < len(Color) else None


def track_of(rasters: np.ndarray) -> np.ndarray:
    """Measures a track from the frames that are taken at `SECONDS`."""
    sums = np.zeros((len(rasters), len(Color), 3), complex)
    ways = np.zeros((len(rasters), 2), complex)
    spans = np.empty((len(Color), SCENE_SIZE, 2), np.int64)
    _measure(rasters, rasters.view(np.uint64), spans, sums, ways)
    area, first, second = np.moveaxis(sums[:, _MOVING], -1, 0)
    area = area.real.clip(min=1)
    centers = first / area
    axes = (second / area - centers**2)[:, [GREEN, GRAY]]
    # The floor keeps a disc's ragged edge from giving it a direction.
    return np.hstack([centers, axes / (abs(axes) + 20), ways]).astype(np.complex64)


@_entry_point
def _measure(
    rasters: np.ndarray, words: np.ndarray, spans: np.ndarray, sums: np.ndarray, ways: np.ndarray
) -> None:
    """`spans` is room for the first and last column of each colour in each row."""
    for frame in range(len(rasters)):
        for row in range(SCENE_SIZE):
            for color in range(len(spans)):
                spans[color, row, 0] = spans[color, row, 1] = -1
            for word in range(SCENE_SIZE // _WORD):
                for column in range(word * _WORD, (word + bool(words[frame, row, word])) * _WORD):
                    color, point = rasters[frame, row, column], complex(column + 0.5, row + 0.5)
                    for power, term in enumerate((1 + 0j, point, point * point)):
                        sums[frame, color, power] += term
                    if spans[color, row, 0] < 0:
                        spans[color, row, 0] = column
                    spans[color, row, 1] = column
        goal = _BLUE if sums[frame, _BLUE, 0] else _PURPLE
        ways[frame, 0] = _shortest_way(spans[_GREEN], spans[goal])
        ways[frame, 1] = _shortest_way(spans[_GREEN], spans[_RED])


@compiled
def _shortest_way(origin: np.ndarray, target: np.ndarray) -> complex:
    """The shortest offset between two colours' spans. A ball inside a jar is at no distance from it."""
    least, way = math.inf, 0j
    for row in range(SCENE_SIZE):
        for other in range(SCENE_SIZE if origin[row, 0] >= 0 else 0):
            if target[other, 0] >= 0:
                across = max(target[other, 0] - origin[row, 1], 0)
                across -= max(origin[row, 0] - target[other, 1], 0)
                squared = float(across * across + (other - row) * (other - row))
                if squared < least:
                    least, way = squared, complex(across, other - row)
    return way
