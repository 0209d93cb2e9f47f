"""Simplifies a mesh by collapsing edges, within a bound on how far its surface moves.

Each vertex answers for the planes of the original triangles that have been merged into it. Their
quadric (Garland and Heckbert 1997) picks the neighbour that it would collapse into, and the furthest
of them (Ronfard and Rossignac 1996) decides whether it may. A round collapses many vertices at once.
"""

from collections.abc import Iterable, Iterator

import numpy as np

_ROUNDS, _STALLED = 40, 0.01  # for one tolerance; and the share of vertices that is no progress
_TURN = 0.2  # the least cosine between a triangle's normals before and after


def simplified(
    vertices: np.ndarray, triangles: np.ndarray, tolerances: Iterable[float]
) -> Iterator[np.ndarray]:
    """Yields the triangles that are left at each of some rising tolerances. No vertex moves."""
    points = np.column_stack([vertices, np.ones(len(vertices))])
    planes, owners = _planes(vertices, triangles)
    quadrics = np.zeros((len(vertices), 4, 4))
    np.add.at(quadrics, owners, planes[:, :, None] * planes[:, None])
    random = np.random.Generator(np.random.PCG64(0)).random
    for tolerance in tolerances:
        for _ in range(_ROUNDS):
            if not len(triangles):
                break
            targets = _cheapest_neighbours(points, triangles, quadrics, random(triangles.size))
            allowed = ~_would_fold(vertices, triangles, targets)
            strays = np.abs(np.einsum("ij,ij->i", planes, points[targets[owners]])) > tolerance
            allowed[owners[strays]] = False
            moved = _apart(triangles, allowed * random(len(vertices)))
            np.add.at(quadrics, targets[moved], quadrics[moved])
            merged = np.where(moved, targets, np.arange(len(vertices)))
            triangles, owners = merged[triangles], merged[owners]
            triangles = triangles[(triangles != np.roll(triangles, 1, 1)).all(1)]
            if moved.sum() <= _STALLED * len(triangles) / 2:
                break
        yield triangles


def face_normals(corners: np.ndarray) -> np.ndarray:
    """Each triangle's normal, with a length of twice the triangle's area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def normalized(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def _planes(vertices: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The faces' planes, and the vertex that owns each. An upright plane holds each open edge."""
    normals = normalized(face_normals(vertices[triangles])).repeat(3, 0)
    starts, ends = triangles.ravel(), np.roll(triangles, -1, 1).ravel()
    open_ = ~np.isin(starts * len(vertices) + ends, ends * len(vertices) + starts)
    walls = normalized(np.cross(vertices[ends[open_]] - vertices[starts[open_]], normals[open_]))
    normals = np.concatenate([normals, walls, walls])
    owners = np.concatenate([starts, starts[open_], ends[open_]])
    return np.column_stack([normals, -np.einsum("ij,ij->i", normals, vertices[owners])]), owners


def _cheapest_neighbours(
    points: np.ndarray, triangles: np.ndarray, quadrics: np.ndarray, luck: np.ndarray
) -> np.ndarray:
    """Each vertex's best collapse. The costs are noisy, so a refused one is not proposed for ever."""
    starts = triangles.ravel()
    after, before = np.roll(triangles, -1, 1).ravel(), np.roll(triangles, 1, 1).ravel()
    ends = np.where(luck * 1024 % 1 < 0.75, after, before)  # an open edge runs only one way
    places, steps = points[ends], points[ends] - points[starts]
    costs = np.einsum("ij,ij->i", np.einsum("ijk,ik->ij", quadrics[starts], places), places)
    costs = (costs + 1e-4 * np.einsum("ij,ij->i", steps, steps)) * (0.3 + luck)
    least, targets = np.full(len(points), np.inf), np.arange(len(points))
    np.minimum.at(least, starts, costs)
    best = costs == least[starts]
    targets[starts[best]] = ends[best]
    return targets


def _would_fold(vertices: np.ndarray, triangles: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Whether moving each vertex to its target would turn one of its triangles over."""
    folds, before = np.zeros(len(vertices), bool), normalized(face_normals(vertices[triangles]))
    for corner in range(3):
        moved = triangles.copy()
        moved[:, corner] = targets[triangles[:, corner]]
        stays = (moved != np.roll(moved, 1, 1)).all(1) & before.any(1)
        after = normalized(face_normals(vertices[moved]))
        folds[triangles[stays & (np.einsum("ij,ij->i", before, after) < _TURN), corner]] = True
    return folds


def _apart(triangles: np.ndarray, priorities: np.ndarray) -> np.ndarray:
    """Vertices with a priority above 0, of which no two share a triangle."""
    chosen = np.zeros(len(priorities), bool)
    for _ in range(3):
        highest = np.zeros(len(priorities))
        np.maximum.at(highest, triangles.ravel(), priorities[triangles].max(1).repeat(3))
        chosen |= (priorities == highest) & (priorities > 0)
        priorities[triangles[chosen[triangles].any(1)]] = 0
    return chosen
