"""The four maps of a task, and how well a ball fits the last. Row 0 is the bottom."""

import dataclasses

import numpy as np
from scipy import ndimage, signal

from agents.puzzle.pictures import pooled
from envs.phyre import NO_BALL, Task, rollout
from envs.phyre.actions import to_pixels
from envs.phyre.rules import MAX_RADIUS, MIN_RADIUS, SCENE_SIZE, Color

MAPS = BASE, TARGET, ACTION, PLACEMENT = "base", "target", "action", "placement"
POOLING = 4  # pixels of the scene in a cell, each way
CELLS = SCENE_SIZE // POOLING

_STRIDE = 5  # steps between the frames that make up a path


def true_maps(task: Task, solutions: np.ndarray) -> np.ndarray:
    """A task's training targets, with the shape (map, row, column), in the order of `MAPS`.

    No prediction depends on which solution is meant. The mean over the solutions therefore gives
    the same gradient as one example for each would, at the cost of a single example.
    """
    base = _maps_of(task, NO_BALL)[0]
    return np.vstack([[base], np.mean([_maps_of(task, action) for action in solutions], 0)])


def _maps_of(task: Task, action: np.ndarray) -> np.ndarray:
    """The green body's path, the red ball's path, and where the ball starts."""
    motion = rollout(task, action, stride=_STRIDE, contacts=False)
    assert motion is not None
    frames, first = motion.rasters(CELLS), dataclasses.replace(motion, poses=motion.poses[:1])
    disc = pooled(first.rasters()[0] == Color.RED, POOLING) / POOLING**2
    return np.array([(frames == int(Color.GREEN)).any(0), (frames == int(Color.RED)).any(0), disc])


class DiscScores:
    """The logarithm of mass^1.5 / area, for the mass of the placement map that a ball covers.

    Where the map is a disc, a ball of that disc's size and place has the highest score.
    """

    def __init__(self, placement: np.ndarray) -> None:
        radii = np.arange(MIN_RADIUS, MAX_RADIUS + 1)[:, None, None] / POOLING
        offsets = np.arange(-MAX_RADIUS, MAX_RADIUS + 1, POOLING) / POOLING
        discs = (radii + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1)
        maps = np.broadcast_to(placement, (len(discs), *placement.shape))
        mass = signal.fftconvolve(maps, discs, "same", axes=(1, 2)).clip(min=1e-9)
        self._scores = np.log(mass**1.5 / discs.sum((1, 2), keepdims=True))

    def __call__(self, actions: np.ndarray) -> np.ndarray:
        x, y, radius = to_pixels(actions)[:, 0].T
        # The simulator rounds a centre down, by half a pixel on average.
        row, column = (np.array([y, x]) - 0.5) / POOLING - 0.5
        indices = [radius - MIN_RADIUS, row, column]
        return np.asarray(ndimage.map_coordinates(self._scores, indices, order=1, mode="nearest"))
