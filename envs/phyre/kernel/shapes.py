"""Questions about one shape, asked and answered in its body's frame.

Face i of a polygon runs from vertex i to the next. At a tie, the lowest index wins.
"""

from typing import NamedTuple

from envs.core.jit import inlined
from envs.phyre.kernel.constants import EPSILON, HUGE, ZERO
from envs.phyre.kernel.layout import Shape
from envs.phyre.kernel.vectors import Vector, dot, midpoint
from envs.phyre.rules import MAX_VERTICES


class Feature(NamedTuple):
    """A face or a corner of a polygon."""

    number: int
    is_face: bool


@inlined
def after(shape: Shape, index: int) -> int:
    return index + 1 if index + 1 < shape.count else 0


@inlined
def vertex_after(shape: Shape, index: int) -> Vector:
    vertex: Vector = shape.vertices[after(shape, index)]
    return vertex


@inlined
def middle_of(shape: Shape, face: int) -> Vector:
    return midpoint(shape.vertices[face], vertex_after(shape, face))


@inlined
def farthest_along(vectors: list[Vector], direction: Vector) -> int:
    """Which of a shape's vertices, or of its normals, reaches farthest in a direction."""
    best, extent = 0, -HUGE
    for index in range(MAX_VERTICES):
        along = dot(vectors[index], direction)
        if along > extent:
            best, extent = index, along
    return best


@inlined
def face_under(polygon: Shape, point: Vector) -> tuple[int, float]:
    """The face above whose line the point is highest, and that height. It is negative inside."""
    best, greatest = 0, -HUGE
    for face in range(MAX_VERTICES):
        height = dot(polygon.normals[face], point - polygon.vertices[face])
        if height > greatest:
            best, greatest = face, height
    return best, greatest


@inlined
def feature_nearest(polygon: Shape, point: Vector, face: int, height: float) -> Feature:
    """The feature nearest to a point, given `face_under` it: that face, or one of its two ends."""
    first, last = polygon.vertices[face], vertex_after(polygon, face)
    before_first = dot(point - first, last - first) <= ZERO
    beyond_last = dot(point - last, first - last) <= ZERO
    if height < EPSILON or not (before_first | beyond_last):
        return Feature(face, True)
    return Feature(face if before_first else after(polygon, face), False)
