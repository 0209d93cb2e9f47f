"""How far a cloth is spread out, and whether it passes through itself."""

import numpy as np
from scipy.spatial import KDTree

from envs.soft.meshes import sides_of

_CELLS = 100  # along each side of the cloth's bounding box
_SQUARE = 0.7  # spacings from a particle to the sides of its square, so that squares leave no gaps


def covered_area(points: np.ndarray, spacing: float) -> float:
    """The area of the floor's grid cells whose centres lie in a square around some particle."""
    flat, side = points.T[::2], 2 * _SQUARE * spacing
    flat = flat - flat.min(1, keepdims=True)
    cell = (flat.max(1, keepdims=True) + side) / _CELLS
    (left, near), (right, far) = (np.rint(edge / cell).astype(int) for edge in (flat, flat + side))
    # Each square is marked at its corners, and summing along both axes fills it in.
    size = _CELLS + 1
    opened = np.bincount(np.append(left * size + near, right * size + far), minlength=size**2)
    closed = np.bincount(np.append(left * size + far, right * size + near), minlength=size**2)
    depth = (opened - closed).reshape(size, size).cumsum(1).cumsum(0)
    return float(np.count_nonzero(depth) * cell.prod())


def crossings(points: np.ndarray, triangles: np.ndarray) -> int:
    """How many times a side of one triangle passes through another triangle."""
    points, sides = points.astype(float), sides_of(triangles)
    reach = 1.5 * np.median(np.linalg.norm(np.diff(points[sides], axis=1), axis=2))
    trees = [KDTree(points[each].mean(1)) for each in (sides, triangles)]
    near = trees[0].sparse_distance_matrix(trees[1], reach, output_type="ndarray")
    sides, triangles = sides[near["i"]], triangles[near["j"]]
    unrelated = (sides[:, :, None] != triangles[:, None]).all((1, 2))
    ends, corners = points[sides[unrelated]], points[triangles[unrelated]]
    # Solves start + t * direction = corner + u * one side + v * the other, by Cramer's rule.
    start, direction = ends[:, 0] - corners[:, 0], ends[:, 1] - ends[:, 0]
    one, other = (corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)
    normal, sweep = np.cross(one, other), np.cross(start, direction)
    scale = -(direction * normal).sum(1)
    t, u, v = np.sign(scale) * np.sum([start * normal, other * sweep, -one * sweep], 2)
    return int(((t > 0) & (t < abs(scale)) & (u > 0) & (v > 0) & (u + v < abs(scale))).sum())
