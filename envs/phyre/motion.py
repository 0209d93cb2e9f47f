"""What a simulation showed."""

from dataclasses import dataclass

import numpy as np

from envs.phyre.geometry import circle_outlines, geometry_of
from envs.phyre.kernel.placement import gap_between
from envs.phyre.raster import rasterize, to_rgb
from envs.phyre.rules import STEPS_TO_SOLVE, Color, Status
from envs.phyre.task import Task

CONTACT_EVENT = np.dtype([("step", "i4"), ("body", "i2"), ("other", "i2"), ("began", "?")])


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

    def rasters(self) -> np.ndarray:
        """(frame, 256, 256) colour codes. Row 0 is the bottom, as in the official PHYRE."""
        red = np.full(len(self.balls), Color.RED)
        return rasterize(self._outlines(), np.concatenate([geometry_of(self.task).colors, red]))

    def images(self) -> np.ndarray:
        """(frame, 256, 256, 3), upright RGB."""
        return to_rgb(self.rasters())

    def masks(self) -> np.ndarray:
        """(frame, body, 256, 256), true on all of a body, hidden or not. Laid out as `rasters`."""
        outlines = self._outlines()
        shapes = [outlines[:, own] for own in self._shapes_by_body()]
        return np.stack([rasterize(own, np.ones(own.shape[1])) for own in shapes], 1).view(bool)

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
        balls = circle_outlines(self.poses[:, len(self.task.bodies) :, :2], self.balls[:, 2])
        return np.concatenate([geometry_of(self.task).posed(self.poses), balls], 1)

    def _shapes_by_body(self) -> list[np.ndarray]:
        bodies = np.arange(self.poses.shape[1])
        owners = np.concatenate([geometry_of(self.task).owners, bodies[len(self.task.bodies) :]])
        return [owners == body for body in bodies]
