"""Open boxes that hold water. They move in x and y, and tilt about z."""

import math

import numpy as np

from envs.soft.world import World


class Cup:
    """Its origin is the centre of its base. A pose is that point's x and y, and a tilt toward +x."""

    def __init__(
        self, world: World, x: float, length: float, width: float, height: float, border: float
    ) -> None:
        """`length` (along x), `width` and `height` are those of the inside."""
        self.length, self.width, self.height, self.border = length, width, height, border
        wall, out_x, out_z = border / 2, length / 2 + border, width / 2 + border
        rise, half = wall + height / 2, height / 2
        boxes = [
            ((0, 0, 0), (out_x, wall, out_z)),
            *(((side * (out_x - wall), rise, 0), (wall, half, out_z)) for side in (-1, 1)),
            *(((0, rise, side * (out_z - wall)), (out_x, half, wall)) for side in (-1, 1)),
        ]
        indices = [world.add_solid(np.add(center, (x, 0, 0)), sides) for center, sides in boxes]
        self._world, self.rows = world, slice(indices[0], indices[-1] + 1)
        # In the plane, a point is a complex number.
        self._centers = np.array([complex(*center[:2]) for center, _ in boxes])
        self.rim = wall + height
        self._corners = np.array([-1, 1, 1, -1]) * out_x + 1j * np.repeat([-wall, self.rim], 2)

    @property
    def pose(self) -> np.ndarray:
        base = self._world.solids[self.rows.start]
        return np.array([*base["position"][:2], math.atan2(*base["rotation"][1::-1])])

    def outline(self, poses: np.ndarray) -> np.ndarray:
        """Its four corners in the plane, for each pose."""
        return _placed(self._corners, poses)

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Which points lie in the upright box around the cup, even if it is tilted, as in SoftGym."""
        corners, (x, y, z) = self.outline(self.pose), points.T
        across = (x > corners.real.min()) & (x < corners.real.max())
        within = abs(z) < self.width / 2 + self.border
        return across & within & (y > corners.imag.min()) & (y < corners.imag.max())

    def follow(self, poses: np.ndarray) -> None:
        """Simulates a tick for each pose after the first, which must be the cup's present pose."""
        shifts = np.diff(_placed(self._centers, poses), axis=0)
        moves = self._world.no_moves(len(poses) - 1)
        moves[:, self.rows, 0], moves[:, self.rows, 1] = shifts.real, shifts.imag
        moves[:, self.rows, 5] = -np.diff(poses[:, 2:], axis=0)
        self._world.advance(moves)


def overlap(outlines: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether each rectangle in `outlines` overlaps `other`, by the separating axis test."""
    other = np.broadcast_to(other, outlines.shape)
    sides = np.concatenate([np.diff(each[:, :3]) for each in (outlines, other)], 1)
    own, others = ((each[:, None] * sides.conj()[..., None]).real for each in (outlines, other))
    return ((own.max(2) > others.min(2)) & (others.max(2) > own.min(2))).all(1)


def _placed(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    x, y, tilt = poses[..., 0:1], poses[..., 1:2], poses[..., 2:3]
    return x + 1j * y + points * np.exp(-1j * tilt)
