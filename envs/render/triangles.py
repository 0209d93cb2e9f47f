"""Rasterises triangles into the pixel buffer."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, cross, dot, minus, vector
from envs.render.optics import Rectangle, View, covered, projected

BACK, BOTH, FRONT = -1, 0, 1  # the faces to draw, by the sign of their area in rows and columns
_SEAM = -1e-9  # neighbours overlap by this share, so that rounding leaves no gap


@inlined
def project(view: View, point: Vector, places: np.ndarray, index: int) -> None:
    """Stores its row, column and inverse depth, which is linear across the image, or 0 if too near."""
    row, column, depth = projected(view, point)
    places[index, 0], places[index, 1] = row, column
    places[index, 2] = 1 / depth if depth > view.near else 0.0


@inlined
def fill(
    a: Vector,
    b: Vector,
    c: Vector,
    faces: int,
    owner: tuple[int, int],
    size: tuple[int, int],
    pixels: np.ndarray,
) -> None:
    """The corners are as `project` stores them. `owner` is the shape and the triangle."""
    if not may_cover(a, b, c, faces, size):
        return
    rows, columns = _bounds(a, b, c, size)
    for row in range(*rows):
        line = pixels[row]
        for column in range(*columns):
            weights = shares(a, b, c, row, column)
            nearness, pixel = dot(weights, (a[2], b[2], c[2])), line[column]
            if (min(weights[0], weights[1], weights[2]) >= _SEAM) & (nearness * pixel.depth > 1):
                pixel.depth, pixel.lit = 1 / nearness, 1
                pixel.shape, pixel.triangle = owner


@inlined
def may_cover(a: Vector, b: Vector, c: Vector, faces: int, size: tuple[int, int]) -> bool:
    """Whether a triangle may cover a pixel. It has no branch, since one would be hard to predict."""
    area, (rows, columns) = cross(minus(b, a), minus(c, a))[2], _bounds(a, b, c, size)
    return (area * faces >= 0) & (area != 0) & (rows[0] < rows[1]) & (columns[0] < columns[1])


@inlined
def _bounds(a: Vector, b: Vector, c: Vector, size: tuple[int, int]) -> Rectangle:
    rows = covered(min(a[0], b[0], c[0]), max(a[0], b[0], c[0]), size[0])
    return rows, covered(min(a[1], b[1], c[1]), max(a[1], b[1], c[1]), size[1])


@inlined
def shares(a: Vector, b: Vector, c: Vector, row: int, column: int) -> Vector:
    """The barycentric coordinates of a pixel's centre, in the image."""
    b, c, point = minus(b, a), minus(c, a), minus((float(row), float(column), 0.0), a)
    per_area = 1 / cross(b, c)[2]
    second, third = cross(point, c)[2] * per_area, cross(b, point)[2] * per_area
    return 1 - second - third, second, third


@inlined
def places_of(places: np.ndarray, corners: np.ndarray) -> tuple[Vector, Vector, Vector]:
    return vector(places[corners[0]]), vector(places[corners[1]]), vector(places[corners[2]])


@compiled
def fill_clipped(
    a: Vector,
    b: Vector,
    c: Vector,
    faces: int,
    owner: tuple[int, int],
    view: View,
    pixels: np.ndarray,
) -> None:
    """For a triangle that crosses the near plane. Its corners are `homogeneous`."""
    while not (a[2] > view.near >= c[2]):
        a, b, c = b, c, a
    size, last = (view.height, view.width), _cut(a, c, view.near)
    if b[2] > view.near:
        middle = _cut(b, c, view.near)
        fill(_flat(a), _flat(b), middle, faces, owner, size, pixels)
    else:
        middle = _cut(a, b, view.near)
    fill(_flat(a), middle, last, faces, owner, size, pixels)


@inlined
def _cut(seen: Vector, unseen: Vector, near: float) -> Vector:
    return _flat(along(seen, minus(unseen, seen), (seen[2] - near) / (seen[2] - unseen[2])))


@inlined
def _flat(point: Vector) -> Vector:
    return point[0] / point[2], point[1] / point[2], 1 / point[2]
