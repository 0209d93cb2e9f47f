"""What every pass shares: the pixel buffer and the camera's rays."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from envs.core import vectors
from envs.core.jit import cached_under, compiled, inlined, source_hash
from envs.core.vectors import Vector, along, cross, divided, dot, minus, turned, turned_back, vector
from envs.render.scene import Camera

NOTHING, SOFT = -1, 32_767  # what a pixel shows, if not a shape
PIXEL = np.dtype([("depth", "f8"), ("triangle", "i4"), ("shape", "i2"), ("lit", "i2")])
Range = tuple[int, int]
Rectangle = tuple[Range, Range]  # rows and columns
EMPTY = ((0, 0), (0, 0))

entry_point = cached_under(source_hash(*Path(__file__).parent.glob("*.py"), Path(vectors.__file__)))


class View(NamedTuple):
    """A camera and its image, in the form that the kernels take."""

    origin: Vector
    right: Vector
    down: Vector
    forward: Vector
    first: tuple[float, float]  # down and right to the first pixel's centre, at a depth of 1
    pitch: tuple[float, float]  # from a row to the next, and from a column to the next
    near: float
    height: int
    width: int


def view_of(camera: Camera, height: int, width: int) -> View:
    if camera.lens is None:
        reach = math.tan(math.radians(camera.field_of_view) / 2)
        pitch = (2 * reach / height,) * 2
        first = (1 / height - 1) * reach, (1 - width) / height * reach
    else:
        fx, fy, cx, cy = camera.lens
        pitch = 1 / (fy * height), 1 / (fx * width)
        first = pitch[0] / 2 - cy / fy, pitch[1] / 2 - cx / fx
    position, target, up = (tuple(map(float, v)) for v in (*camera[:2], camera.up))
    axes = camera_axes(position, target, up)  # type: ignore[arg-type]
    return View(position, *axes, first, pitch, float(camera.near), height, width)  # type: ignore[arg-type]


@entry_point
def camera_axes(position: Vector, target: Vector, up: Vector) -> tuple[Vector, Vector, Vector]:
    """Right, down and forward."""
    forward = minus(target, position)
    right = cross(forward, up)
    return _normalized(right), _normalized(cross(forward, right)), _normalized(forward)


@inlined
def _normalized(a: Vector) -> Vector:
    length = math.sqrt(dot(a, a))
    return divided(a, (length, length, length))


@inlined
def ray(view: View, row: int, column: int) -> Vector:
    """The direction through a pixel's centre, scaled to a depth of 1."""
    leftmost = along(view.forward, view.down, view.first[0] + row * view.pitch[0])
    return along(leftmost, view.right, view.first[1] + column * view.pitch[1])


@inlined
def longest_ray(view: View) -> float:
    down = max(abs(view.first[0]), abs(view.first[0] + view.height * view.pitch[0]))
    right = max(abs(view.first[1]), abs(view.first[1] + view.width * view.pitch[1]))
    return math.sqrt(1 + down**2 + right**2)


@inlined
def homogeneous(view: View, point: Vector) -> Vector:
    """A point's row and column, each multiplied by its depth, and then its depth."""
    seen = minus(point, view.origin)
    depth = dot(seen, view.forward)
    row = (dot(seen, view.down) - view.first[0] * depth) * (1 / view.pitch[0])
    return row, (dot(seen, view.right) - view.first[1] * depth) * (1 / view.pitch[1]), depth


@inlined
def projected(view: View, point: Vector) -> Vector:
    """A point's row, column and depth. Pixels' centres are at whole numbers."""
    row, column, depth = homogeneous(view, point)
    return row * (1 / depth), column * (1 / depth), depth


@inlined
def covered(low: float, high: float, size: int) -> Range:
    """The pixels whose centres lie between two coordinates."""
    return int(min(max(low + 1, 0), size)), int(min(max(high + 1, 0), size))


@inlined
def whole(view: View) -> Rectangle:
    return (0, view.height), (0, view.width)


@inlined
def is_empty(area: Rectangle) -> bool:
    return area[0][0] >= area[0][1] or area[1][0] >= area[1][1]


@inlined
def overlap(a: Rectangle, b: Rectangle) -> Rectangle:
    rows = max(a[0][0], b[0][0]), min(a[0][1], b[0][1])
    return rows, (max(a[1][0], b[1][0]), min(a[1][1], b[1][1]))


@inlined
def around(a: Rectangle, b: Rectangle) -> Rectangle:
    if is_empty(a) or is_empty(b):
        return b if is_empty(a) else a
    rows = min(a[0][0], b[0][0]), max(a[0][1], b[0][1])
    return rows, (min(a[1][0], b[1][0]), max(a[1][1], b[1][1]))


@compiled
def clear(pixels: np.ndarray, area: Rectangle) -> None:
    for row in range(*area[0]):
        for column in range(*area[1]):
            pixel = pixels[row, column]
            pixel.depth, pixel.triangle, pixel.shape, pixel.lit = math.inf, 0, NOTHING, 1


@inlined
def seen_from(shape: Any, view: View) -> View:
    """The camera, in the shape's own frame."""
    return View(
        turned_back(shape.rotation, minus(view.origin, vector(shape.position))),
        turned_back(shape.rotation, view.right),
        turned_back(shape.rotation, view.down),
        turned_back(shape.rotation, view.forward),
        view.first,
        view.pitch,
        view.near,
        view.height,
        view.width,
    )


@inlined
def half_width(extent: Vector, axis: Vector) -> float:
    """Half the width of a box, along an axis that is given in the box's own frame."""
    return dot(extent, (abs(axis[0]), abs(axis[1]), abs(axis[2])))


@compiled
def rectangle(shape: Any, view: View, sweep: Vector) -> Rectangle:
    """The pixels in which a shape may appear, anywhere on its way along `sweep`."""
    position, (x, y, z) = vector(shape.position), vector(shape.extent)
    center = homogeneous(view, position)
    edges = (
        minus(homogeneous(view, along(position, turned(shape.rotation, (x, 0, 0)), 1.0)), center),
        minus(homogeneous(view, along(position, turned(shape.rotation, (0, y, 0)), 1.0)), center),
        minus(homogeneous(view, along(position, turned(shape.rotation, (0, 0, z)), 1.0)), center),
        minus(homogeneous(view, along(position, sweep, 1.0)), center),
    )
    corners, behind = 16 if dot(sweep, sweep) else 8, 0
    top, bottom, left, right = math.inf, -math.inf, math.inf, -math.inf
    for corner in range(corners):
        row, column, depth = _corner(center, edges, corner)
        if depth > 0:
            row, column = row * (1 / depth), column * (1 / depth)
            top, bottom = min(top, row), max(bottom, row)
            left, right = min(left, column), max(right, column)
        else:
            behind += 1
    if 0 < behind < corners:
        # It reaches the image's edge on those sides where it passes the camera.
        front = top, bottom, left, right
        for corner in range(corners):
            row, column, depth = _corner(center, edges, corner)
            if depth <= 0:
                top = -math.inf if row < front[0] * depth else top
                bottom = math.inf if row > front[1] * depth else bottom
                left = -math.inf if column < front[2] * depth else left
                right = math.inf if column > front[3] * depth else right
    return covered(top, bottom, view.height), covered(left, right, view.width)


@inlined
def _corner(center: Vector, edges: tuple[Vector, Vector, Vector, Vector], bits: int) -> Vector:
    corner = along(center, edges[0], 1.0 if bits & 1 else -1.0)
    corner = along(corner, edges[1], 1.0 if bits & 2 else -1.0)
    corner = along(corner, edges[2], 1.0 if bits & 4 else -1.0)
    return along(corner, edges[3], 1.0 if bits & 8 else 0.0)
