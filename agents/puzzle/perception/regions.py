"""The connected regions of one colour, and the straight runs of their boundaries."""

from collections.abc import Iterator
from typing import NamedTuple

import contourpy
import numpy as np
from scipy import ndimage

from envs.phyre.rules import SCENE_SIZE

_LEVEL = 0.4999  # under a half, so that pixels which share only a corner are joined
_NUDGE = 0.25 + 0.25j  # from a boundary point into the pixel on one side of it
_STRAIGHT = 0.95  # pixels by which the staircase of a straight edge may leave its chord


class Region(NamedTuple):
    """A connected region, with a boundary point between each pixel and each unlike neighbour.

    The true edge passes within half a pixel of that point. The inside is to the left of its
    tangent.
    """

    pixels: np.ndarray
    points: np.ndarray
    tangents: np.ndarray
    cut: np.ndarray  # whether a point is on the scene's border, past which the shape may go on
    abutting: np.ndarray  # whether it is that, or beside another colour, which may hide the shape
    runs: list[list[np.ndarray]]  # for each loop of the boundary, the indices of its straight runs


def regions_of(mask: np.ndarray, background: np.ndarray) -> Iterator[Region]:
    """Row 0 of the masks is the bottom."""
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        own = np.pad(labels[rows, columns] == label, 1)
        origin = complex(columns.start - 0.5, rows.start - 0.5)
        lines = contourpy.contour_generator(z=own, line_type="Separate").lines(_LEVEL)
        loops = [np.asarray(line)[:-1] @ (1, 1j) + origin for line in lines]
        points, starts = np.concatenate(loops), np.cumsum([0, *map(len, loops)])
        chords = np.concatenate([np.roll(loop, -2) - np.roll(loop, 2) for loop in loops])
        middle = complex(SCENE_SIZE, SCENE_SIZE) / 2
        reach = np.maximum(abs((points - middle).real), abs((points - middle).imag))
        beside = np.floor(np.array([points + _NUDGE, points - _NUDGE]).view(np.float64))
        beside = beside.astype(int).clip(0, SCENE_SIZE - 1)
        y, x = own.nonzero()
        yield Region(
            pixels=x + 1j * y + origin,
            points=points,
            tangents=chords / (abs(chords) + 1e-9),
            cut=reach > SCENE_SIZE / 2 - 0.25,
            abutting=~np.logical_or(*background[beside[:, 1::2], beside[:, ::2]]),
            runs=[
                [start + run for run in _straight_runs(loop)]
                for start, loop in zip(starts, loops, strict=False)
            ],
        )


def _straight_runs(loop: np.ndarray) -> list[np.ndarray]:
    """Splits a loop by the Douglas-Peucker method, starting from two far-apart corners."""
    first = abs(loop - loop[0]).argmax()
    order = (first + np.arange(len(loop) + 1)) % len(loop)
    far = abs(loop[order] - loop[first]).argmax()
    runs, waiting = [], [order[far:], order[: far + 1]]
    while waiting:
        run = waiting.pop()
        offsets = loop[run] - loop[run[0]]
        aside = abs((offsets * offsets[-1].conjugate()).imag)
        if aside[corner := aside.argmax()] > _STRAIGHT * abs(offsets[-1]):
            waiting += [run[corner:], run[: corner + 1]]
        else:
            runs.append(run)
    return runs
