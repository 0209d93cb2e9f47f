"""Plane vectors as complex64 numbers: multiplying by a unit one is a rotation."""

import math
from typing import NamedTuple

from envs.core.jit import inlined
from envs.phyre.kernel.constants import EPSILON, HALF, ONE, ZERO

Vector = complex


class Frame(NamedTuple):
    origin: Vector
    rotation: Vector


@inlined
def null() -> Vector:
    return complex(ZERO, ZERO)


@inlined
def scaled(factor: float, vector: Vector) -> Vector:
    # `factor * vector` would be a full complex product.
    return complex(factor * vector.real, factor * vector.imag)


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a.real * b.real + a.imag * b.imag


@inlined
def cross(a: Vector, b: Vector) -> float:
    return a.real * b.imag - a.imag * b.real


@inlined
def squared(vector: Vector) -> float:
    return dot(vector, vector)


@inlined
def length(vector: Vector) -> float:
    return math.sqrt(squared(vector))


@inlined
def unit(vector: Vector) -> Vector:
    size = length(vector)
    return vector if size < EPSILON else scaled(ONE / size, vector)


@inlined
def midpoint(a: Vector, b: Vector) -> Vector:
    return scaled(HALF, a + b)


@inlined
def right_of(vector: Vector) -> Vector:
    return complex(vector.imag, -vector.real)


@inlined
def left_of(vector: Vector) -> Vector:
    return complex(-vector.imag, vector.real)


@inlined
def rotation_by(angle: float) -> Vector:
    return complex(math.cos(angle), math.sin(angle))


@inlined
def unrotated(rotation: Vector, vector: Vector) -> Vector:
    return complex(dot(rotation, vector), cross(rotation, vector))


@inlined
def rotated(frame: Frame, vector: Vector) -> Vector:
    return frame.rotation * vector


@inlined
def to_world(frame: Frame, point: Vector) -> Vector:
    return frame.rotation * point + frame.origin


@inlined
def to_local(frame: Frame, point: Vector) -> Vector:
    return unrotated(frame.rotation, point - frame.origin)


@inlined
def seen_from(viewer: Frame, frame: Frame) -> Frame:
    return Frame(to_local(viewer, frame.origin), unrotated(viewer.rotation, frame.rotation))


@inlined
def lesser(a: float, b: float) -> float:
    # One instruction, where Numba's `min` also handles NaN.
    return a if a < b else b


@inlined
def greater(a: float, b: float) -> float:
    return a if a > b else b


@inlined
def clamped(value: float, low: float, high: float) -> float:
    return greater(low, lesser(value, high))
