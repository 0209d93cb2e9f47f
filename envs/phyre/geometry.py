"""A task's shapes as arrays, in pixels.

An outline is a row of nine numbers: four corners (x, y) in scene coordinates, counter-clockwise, then
a radius. A triangle repeats its last corner, and a circle has its centre as all four.
"""

import functools
from collections.abc import Sequence

import numpy as np

from envs.phyre.body import Body
from envs.phyre.rules import MAX_VERTICES, Color
from envs.phyre.task import WALLS, Task

OUTLINE_SIZE = 2 * MAX_VERTICES + 1
CACHED_TASKS = 4096  # more than a whole tier


class Geometry:
    """The shapes of some bodies, in order.

    `outlines` are those that PHYRE paints, for which it rounds each angle to float32. Observations and
    the validity of actions come from `exact_outlines`, which differ by about 1e-5 pixels at most.
    """

    def __init__(self, bodies: Sequence[Body], colors: Sequence[Color]) -> None:
        self.owners = np.repeat(
            np.arange(len(bodies)), np.array([body.shape_count for body in bodies], int)
        )
        self.colors = np.array(colors, np.uint8)[self.owners]
        self.poses = np.array([(body.x, body.y, body.angle) for body in bodies]).reshape(-1, 3)
        self._radii = np.array([body.radius or 0.0 for body in bodies])[self.owners]
        corners = [
            [complex(*polygon[min(index, len(polygon) - 1)]) for index in range(MAX_VERTICES)]
            for body in bodies
            for polygon in body.polygons or [[(0.0, 0.0)]]
        ]
        self._corners = np.array(corners).reshape(-1, MAX_VERTICES)
        self.shapes = self._posed(np.zeros_like(self.poses))  # in their bodies' frames
        self.outlines, self.exact_outlines = self.posed(self.poses), self._posed(self.poses)

    def posed(self, poses: np.ndarray) -> np.ndarray:
        """Outlines (..., shape, 9) for the bodies at poses (..., body, 3) of x, y and angle."""
        rounded = poses.astype(np.float64)
        rounded[..., 2] = poses[..., 2].astype(np.float32)
        return self._posed(rounded)

    def _posed(self, poses: np.ndarray) -> np.ndarray:
        own = poses[..., self.owners, :]
        origins = own[..., 0:1] + 1j * own[..., 1:2]
        outlines = np.empty((*own.shape[:-1], OUTLINE_SIZE))
        corners = np.exp(1j * own[..., 2:3]) * self._corners + origins
        outlines[..., 0:-1:2], outlines[..., 1:-1:2] = corners.real, corners.imag
        outlines[..., -1] = self._radii
        return outlines


WALL_OUTLINES = Geometry(WALLS, [Color.BLACK] * len(WALLS)).outlines


@functools.lru_cache(CACHED_TASKS)
def geometry_of(task: Task) -> Geometry:
    return Geometry(task.bodies, task.colors)


@functools.lru_cache(CACHED_TASKS)
def obstacles_of(task: Task) -> np.ndarray:
    """The outlines that a new ball must not overlap."""
    return np.concatenate([geometry_of(task).exact_outlines, WALL_OUTLINES])


def circle_outlines(centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
    outlines = np.empty((*centers.shape[:-1], OUTLINE_SIZE))
    outlines[..., 0:-1:2], outlines[..., 1:-1:2] = centers[..., 0:1], centers[..., 1:2]
    outlines[..., -1] = radii
    return outlines
