"""What a simulation showed."""

import functools
from dataclasses import dataclass

import numpy as np

from envs.core.errors import check_integer
from envs.phyre.geometry import CACHED_TASKS, circle_outlines, geometry_of
from envs.phyre.kernel.placement import gap_between
from envs.phyre.raster import pose_outlines, rasterize, shrunk, to_rgb
from envs.phyre.rules import SCENE_SIZE, STEPS_TO_SOLVE, Color, Status
from envs.phyre.task import Task

CONTACT_EVENT = np.dtype([("step", "i4"), ("body", "i2"), ("other", "i2"), ("began", "?")])
_MAX_SIZE = 4096  # pixels, of a drawing


@dataclass(frozen=True, eq=False)
class Rollout:
    """One valid action's motion. Bodies are the task's, in order, then the player's balls.

    Frame i is the state after step `i * stride + 1`. Lengths are in pixels, angles in radians, and y
    points up. The `official` engine reports no velocities and no contacts.

    Attributes:
        balls: (ball, 3), each ball's x, y and radius as placed.
        steps: Steps run, at 60 a second.
        longest_touch: The most consecutive steps on which the goal bodies touched.
        poses: (frame, body, 3), the x, y and angle of each body's origin.
        final_poses: (body, 3), the same after the last step.
        velocities: (frame, body, 3), per second, of each body's centre of mass and its angle.
        contacts: Events, with the fields `step`, `body`, `other` and `began` (false where a touch
            ends). As `other`, -1 to -4 are the floor, left wall, ceiling and right wall.
        contact_positions: (event, 2), the x and y of each event: the mean of the points at which
            the two bodies touch after its step. Where a touch ends, it is the last such place.
    """

    task: Task
    balls: np.ndarray
    steps: int
    longest_touch: int
    poses: np.ndarray
    final_poses: np.ndarray
    velocities: np.ndarray | None = None
    contacts: np.ndarray | None = None
    contact_positions: np.ndarray | None = None

    @property
    def status(self) -> Status:
        return Status.SOLVED if self.longest_touch >= STEPS_TO_SOLVE else Status.NOT_SOLVED

    @property
    def goal_distance(self) -> float:
        """The gap between the surfaces of the two goal bodies at the end."""
        geometry = geometry_of(self.task)
        outlines = geometry.posed(self.final_poses)
        return gap_between(*(outlines[geometry.owners == body] for body in self.task.goal))

    def rasters(self, size: int = SCENE_SIZE) -> np.ndarray:
        """(frame, size, size) colour codes. Row 0 is the bottom, as in the official PHYRE."""
        codes = _with_balls(self.task, len(self.balls))[2]
        return rasterize(self._outlines(), codes, _checked(size))

    def images(self, size: int = SCENE_SIZE) -> np.ndarray:
        """(frame, size, size, 3), upright RGB. Under 256 pixels, they are averaged down from that."""
        if _checked(size) >= SCENE_SIZE:
            return to_rgb(self.rasters(size))
        images = [shrunk(to_rgb(raster), size) for raster in self.rasters()]
        return np.array(images, np.uint8).reshape(-1, size, size, 3)

    def masks(self, size: int = SCENE_SIZE) -> np.ndarray:
        """(frame, body, size, size), true on all of a body, hidden or not. Laid out as `rasters`."""
        outlines, size = self._outlines(), _checked(size)
        shapes = [outlines[:, own] for own in self._shapes_by_body()]
        return np.stack([rasterize(own, np.ones(own.shape[1]), size) for own in shapes], 1).view(
            bool
        )

    def boxes(self) -> np.ndarray:
        """(frame, body, 4), each body's left, bottom, right and top."""
        outlines = self._outlines()
        corners = outlines[..., :-1].reshape(*outlines.shape[:-1], outlines.shape[-1] // 2, 2)
        low, high = corners.min(-2) - outlines[..., -1:], corners.max(-2) + outlines[..., -1:]
        boxes = [
            np.hstack([low[:, own].min(1), high[:, own].max(1)]) for own in self._shapes_by_body()
        ]
        return np.stack(boxes, 1)

    def _outlines(self) -> np.ndarray:
        shapes, owners, _ = _with_balls(self.task, len(self.balls))
        outlines = pose_outlines(shapes, owners, self.poses)
        outlines[:, len(shapes) - len(self.balls) :, -1] = self.balls[:, 2]
        return outlines

    def _shapes_by_body(self) -> list[np.ndarray]:
        owners = _with_balls(self.task, len(self.balls))[1]
        return list(owners == np.arange(self.poses.shape[1])[:, None])


def body_numbers(motion: Rollout, numbers: np.ndarray) -> np.ndarray:
    """Rasters in which each body is painted with its own number."""
    return rasterize(motion._outlines(), numbers[_with_balls(motion.task, len(motion.balls))[1]])


@functools.lru_cache(CACHED_TASKS)
def _with_balls(task: Task, balls: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shapes, owners and colours of a task's geometry, followed by balls of radius 1."""
    geometry = geometry_of(task)
    return (
        np.vstack([geometry.shapes, circle_outlines(np.zeros((balls, 2)), np.ones(balls))]),
        np.concatenate([geometry.owners, len(task.bodies) + np.arange(balls)]),
        np.concatenate([geometry.colors, np.full(balls, Color.RED, np.uint8)]),
    )


def _checked(size: int) -> int:
    check_integer("size", size, 1, _MAX_SIZE)
    return int(size)
