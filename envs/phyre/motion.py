"""The recorded motion of a scene, and pictures of it."""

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
    """The recorded motion of one valid action, as `rollout` returns it.

    Along a `body` axis, the task's bodies come first, in order, and then the player's balls. Frame
    i is the state after step `i * stride + 1`. Lengths are in pixels, angles are in radians, and y
    points up.

    Args:
        task: The task that was simulated.
        balls: The x, y and radius of each ball as it was placed, with shape (ball, 3).
        steps: Number of steps that were run, at 60 a second.
        longest_touch: The most consecutive steps on which the two goal bodies touched.
        poses: The x, y and angle of each body's origin, with shape (frame, body, 3).
        final_poses: The poses after the last step, with shape (body, 3).
        velocities: The velocity of each body's centre of mass in x and y, and its angular velocity,
            per second, with shape (frame, body, 3). It is None under the `official` engine.
        contacts: A structured array with an event for each time that two bodies begin or cease to
            touch, whatever the stride. Its fields are `step`, `body`, `other` and `began`, which is
            false where a touch ends. In `other`, -1 to -4 stand for the floor, left wall, ceiling
            and right wall. It is None with `contacts=False`, and under the `official` engine.
        contact_positions: The x and y of each event in `contacts`, with shape (event, 2). That is
            the mean of the points at which the two bodies touch after the event's step, or where a
            touch ends, of the points at which they last touched. It is None if `contacts` is.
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
        """`Status.SOLVED` if the goal bodies touched on 180 steps in a row, else `NOT_SOLVED`."""
        return Status.SOLVED if self.longest_touch >= STEPS_TO_SOLVE else Status.NOT_SOLVED

    @property
    def goal_distance(self) -> float:
        """The gap in pixels between the surfaces of the two goal bodies after the last step."""
        geometry = geometry_of(self.task)
        outlines = geometry.posed(self.final_poses)
        return gap_between(*(outlines[geometry.owners == body] for body in self.task.goal))

    def rasters(self, size: int = SCENE_SIZE) -> np.ndarray:
        """Draws the frames in PHYRE's own image format, which has a colour code at each pixel.

        The codes are 0 for empty space, 1 red, 2 green, 3 blue, 4 purple, 5 gray and 6 black.

        Args:
            size: Width and height of a frame in pixels, from 1 to 4,096.

        Returns:
            A uint8 array of shape (frame, size, size). Row 0 is the bottom of the scene.
        """
        codes = _with_balls(self.task, len(self.balls))[2]
        return rasterize(self._outlines(), codes, _checked(size))

    def images(self, size: int = SCENE_SIZE) -> np.ndarray:
        """Draws the frames as RGB images.

        Args:
            size: Width and height of a frame in pixels, from 1 to 4,096. A smaller image than
                256 is averaged down from that size, so that thin bars do not vanish.

        Returns:
            A uint8 array of shape (frame, size, size, 3). Row 0 is the top of the scene.
        """
        if _checked(size) >= SCENE_SIZE:
            return to_rgb(self.rasters(size))
        images = [shrunk(to_rgb(raster), size) for raster in self.rasters()]
        return np.array(images, np.uint8).reshape(-1, size, size, 3)

    def masks(self, size: int = SCENE_SIZE) -> np.ndarray:
        """Draws a mask of each body, which covers the whole body even where another hides it.

        Args:
            size: Width and height of a frame in pixels, from 1 to 4,096.

        Returns:
            A boolean array of shape (frame, body, size, size). Row 0 is the bottom of the scene.
        """
        outlines, size = self._outlines(), _checked(size)
        shapes = [outlines[:, own] for own in self._shapes_by_body()]
        return np.stack([rasterize(own, np.ones(own.shape[1]), size) for own in shapes], 1).view(
            bool
        )

    def boxes(self) -> np.ndarray:
        """Finds the axis-aligned bounding box of each body in each frame.

        Returns:
            An array of shape (frame, body, 4) with the left, bottom, right and top, in pixels.
        """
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
