"""Cloth of any shape: its vertices, its triangles, and the pairs that springs join."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

_SAMPLES_ACROSS, _MOST_SAMPLES = 60, 50_000


@dataclass(frozen=True, eq=False)
class Mesh:
    """A cloth's vertices, and indices into them. It is immutable, so copies of an env share it."""

    vertices: np.ndarray  # (count, 3), where nothing is stretched
    triangles: np.ndarray  # (count, 3), anticlockwise as seen from the front
    stretch: np.ndarray  # (count, 2), as are the next two
    bend: np.ndarray
    shear: np.ndarray
    pattern: np.ndarray | None = None  # a garment's vertices as it is cut, which give its lengths

    @classmethod
    def of_faces(cls, vertices: np.ndarray, faces: Sequence[Sequence[int]]) -> "Mesh":
        """From triangles and quads. Sides resist stretch, and the diagonals of a quad resist shear."""
        triangles, quads = (
            np.array([face for face in faces if len(face) == sides], int).reshape(-1, sides)
            for sides in (3, 4)
        )
        corners = np.vstack([_corners(triangles), _corners(quads)])
        return cls(
            vertices,
            np.vstack([triangles, quads[:, [0, 1, 3, 3, 1, 2]].reshape(-1, 3)]),
            stretch=distinct_pairs(corners[:, :2]),
            bend=distinct_pairs(_across_sides(corners)),
            shear=distinct_pairs(quads[:, [0, 2, 1, 3]].reshape(-1, 2)),
        )

    def __deepcopy__(self, _: object) -> "Mesh":
        return self

    @cached_property
    def spacing(self) -> float:
        """The median length of a side."""
        return float(np.median(self.lengths(self.stretch)))

    @property
    def extent(self) -> float:
        """The longest side of its bounding box."""
        return float(np.ptp(self.vertices, axis=0).max())

    @cached_property
    def samples(self) -> tuple[sparse.csr_array, float]:
        """A matrix that turns the vertices into points all over the faces, and their spacing."""
        longest = self.lengths(_corners(self.triangles)).reshape(-1, 3).max(1)
        spacing = max(self.extent / _SAMPLES_ACROSS, math.sqrt((longest**2).sum() / _MOST_SAMPLES))
        cuts, parts = np.ceil(longest / spacing).astype(int).clip(1), []
        for count in np.unique(cuts):
            steps = np.argwhere(np.add.outer(*[range(count + 1)] * 2) <= count)
            weights, own = np.c_[steps, count - steps.sum(1)] / count, self.triangles[cuts == count]
            values, columns = (
                np.tile(weights.ravel(), len(own)),
                own.repeat(len(weights), 0).ravel(),
            )
            rows = np.arange(len(values)) // 3
            parts.append(
                sparse.csr_array((values, (rows, columns)), (rows[-1] + 1, len(self.vertices)))
            )
        return sparse.vstack(parts, "csr"), spacing

    def lengths(self, pairs: np.ndarray) -> np.ndarray:
        points = self.vertices if self.pattern is None else self.pattern
        return np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)

    def scaled(self, factor: float) -> "Mesh":
        pattern = None if self.pattern is None else factor * self.pattern
        return replace(self, vertices=factor * self.vertices, pattern=pattern)


def grid_triangles(columns: int, rows: int) -> np.ndarray:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corner + np.array([0, columns, 1, 1, columns, columns + 1])).reshape(-1, 3)


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """The pairs, sorted, without repeats or self-pairs, and with the lower index first."""
    low, high = np.sort(pairs[pairs[:, 0] != pairs[:, 1]].astype(np.int64), 1).T
    return np.stack(np.divmod(np.unique(low << 32 | high), 1 << 32), 1)


def sides_of(triangles: np.ndarray) -> np.ndarray:
    return distinct_pairs(_corners(triangles)[:, :2])


def _corners(faces: np.ndarray) -> np.ndarray:
    """A row for each corner of each face: its vertex, the next one and the one before."""
    return np.stack([faces, np.roll(faces, -1, 1), np.roll(faces, 1, 1)], 2).reshape(-1, 3)


def _across_sides(corners: np.ndarray) -> np.ndarray:
    """The pairs for bending springs: the vertices that face each other across a shared side."""
    rows = np.vstack([corners, corners[:, [0, 2, 1]]])
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    shared = (rows[1:, :2] == rows[:-1, :2]).all(1)
    return np.stack([rows[:-1, 2], rows[1:, 2]], 1)[shared]
