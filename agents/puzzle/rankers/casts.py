"""How far a circle can slide in a straight line before it meets a shape. Vectors are complex.

A row of `shapes` is an outline (see `envs.phyre.geometry`), then its colour and its body.
"""

import math

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.rules import MAX_VERTICES, SCENE_SIZE, Color

RADIUS, COLOR, BODY = 2 * MAX_VERTICES, 2 * MAX_VERTICES + 1, 2 * MAX_VERTICES + 2
FAR = 2.0 * SCENE_SIZE  # the distance of a miss
UP, DOWN = 1j, -1j

Hit = tuple[float, complex, int]  # distance, the surface's normal, the shape (-1 for a miss)

_PURPLE, _BLACK = int(Color.PURPLE), int(Color.BLACK)
_GRAZE = 0.02  # pixels. A circle that starts in contact can slide along, or away.


@inlined
def corner(shapes: np.ndarray, shape: int, index: int) -> complex:
    index %= MAX_VERTICES
    return complex(shapes[shape, 2 * index], shapes[shape, 2 * index + 1])


@inlined
def corner_count(shapes: np.ndarray, shape: int) -> int:
    return 1 if shapes[shape, RADIUS] else MAX_VERTICES


@inlined
def is_static(shapes: np.ndarray, shape: int) -> bool:
    return shapes[shape, COLOR] == _PURPLE or shapes[shape, COLOR] == _BLACK


@inlined
def length(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)


@compiled
def cast(
    shapes: np.ndarray, first: int, end: int, start: complex, way: complex, radius: float
) -> Hit:
    """Slides a circle along the unit vector `way`, against the shapes from `first` up to `end`."""
    best, normal, hit = FAR, 0j, -1
    turn = way.conjugate()  # into a frame in which the circle slides along the real axis
    for shape in range(first, end):
        reach, count = radius + shapes[shape, RADIUS] - _GRAZE, corner_count(shapes, shape)
        after = (corner(shapes, shape, 0) - start) * turn
        for index in range(count):
            point, after = after, (corner(shapes, shape, index + 1) - start) * turn
            if abs(point.imag) < reach and point.real > 0:
                short = math.sqrt(reach**2 - point.imag**2)
                if point.real - short < best:
                    best, hit = point.real - short, shape
                    normal = complex(-short, -point.imag) * (1 / reach)
            edge = after - point
            if edge.imag < -1e-6 and point.imag > -reach and after.imag < reach:
                outward = complex(edge.imag, -edge.real) * (1 / length(edge))
                moved = point + reach * outward
                share = moved.imag / -edge.imag
                distance = moved.real + share * edge.real
                if 0 <= share <= 1 and -1 < distance < best:
                    best, normal, hit = distance, outward, shape
    return max(best, 0.0), normal * way, hit


@compiled
def nearest_point(
    shapes: np.ndarray, first: int, end: int, start: complex
) -> tuple[float, complex]:
    """The distance to the nearest of some shapes, and the way there."""
    best, way = FAR, 0j
    for shape in range(first, end):
        for index in range(corner_count(shapes, shape)):
            point = corner(shapes, shape, index) - start
            edge = corner(shapes, shape, index + 1) - start - point
            share = -(point * edge.conjugate()).real / (edge.real**2 + edge.imag**2 + 1e-12)
            point += min(max(share, 0.0), 1.0) * edge
            distance = length(point) - shapes[shape, RADIUS]
            if distance < best:
                best, way = distance, point * (1 / (length(point) + 1e-9))
    return best, way


@compiled
def headroom(shapes: np.ndarray, upper: int, lower: int) -> tuple[float, complex]:
    """How far one shape can sink before it meets another, and the normal that it lands on."""
    best, normal = FAR, 0j
    for mover, other, way in ((upper, lower, DOWN), (lower, upper, UP)):
        for index in range(corner_count(shapes, mover)):
            start, radius = corner(shapes, mover, index), shapes[mover, RADIUS] + 2 * _GRAZE
            distance, facing, _ = cast(shapes, other, other + 1, start, way, radius)
            if distance < best:
                best, normal = distance, facing if mover == upper else -facing
    return best, normal
