"""The kernel. Each shape casts rays only within its own rectangle of the image."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from envs.jit import cached_under, compiled, inlined, source_hash
from envs.render.primitives import MISS, entry, normal
from envs.render.scene import BOX, Vector, View
from envs.render.vectors import along, dot, turned, turned_back, unit, vector

_Range = tuple[int, int]

NOTHING = -1
PIXEL = np.dtype([("depth", "f8"), ("shape", "i4"), ("lit", "i4")])

_TO_LIGHT = (-0.36, -0.48, 0.8)
_SKY, _HEADLIGHT, _SUN, _AMBIENT, _GLOSS = 0.12, 0.2, 0.48, 0.34, 0.22
_BACKDROP_TOP, _BACKDROP_BOTTOM = (0.74, 0.8, 0.87), (0.52, 0.57, 0.65)
_FLOOR = 1e-6  # shadows fall no lower, so that a table at z = 0 casts none
_NEAR = 1e-3  # a corner that is closer to the camera's plane may be anywhere in the image


_entry_point = cached_under(source_hash(*Path(__file__).parent.glob("*.py")))


@_entry_point
def draw_scenery(shapes: np.ndarray, view: View, pixels: np.ndarray, images: np.ndarray) -> None:
    """Draws shapes that never move into `pixels`, and into `images`: all in shadow, and all lit."""
    size = len(pixels)
    for index in range(len(shapes)):
        _cast(shapes[index], index, view, pixels)
    for row in range(size):
        backdrop = along(_BACKDROP_TOP, along(_BACKDROP_BOTTOM, _BACKDROP_TOP, -1.0), row / size)
        for column in range(size):
            for lit in range(2):
                color, pixel = backdrop, pixels[row, column]
                if pixel.shape != NOTHING:
                    point = along(view.origin, _ray(view, row, column, size), pixel.depth)
                    color = _color_at(shapes[pixel.shape], point, view, lit)
                for channel in range(3):
                    images[lit, row, column, channel] = 255 * min(color[channel], 1.0)


@_entry_point
def draw(
    shapes: np.ndarray,
    fixed: int,
    view: View,
    shadowed: np.ndarray,
    pixels: np.ndarray,
    image: np.ndarray,
) -> None:
    """Adds all but the first `fixed` shapes to the scenery's `pixels` and lit `image`."""
    for index in range(fixed, len(shapes)):
        if shapes[index].opacity == 1:
            _cast(shapes[index], index, view, pixels)
    for index in range(len(shapes)):
        _cast_shadow(shapes[index], index, view, pixels)
    _shade(shapes, fixed, view, shadowed, pixels, image)
    for index in range(len(shapes)):
        if shapes[index].opacity < 1:
            _blend(shapes[index], view, pixels, image)


@compiled
def _cast(shape: Any, index: int, view: View, pixels: np.ndarray) -> None:
    rows, columns = _rectangle(shape, view, len(pixels), False)
    own, kind, extent = _seen_from(shape, view), shape.kind, vector(shape.extent)
    for row in range(*rows):
        for column in range(*columns):
            depth = entry(kind, extent, own.origin, _ray(own, row, column, len(pixels)))
            pixel = pixels[row, column]
            if depth < pixel.depth:
                pixel.depth, pixel.shape = depth, index


@compiled
def _cast_shadow(shape: Any, index: int, view: View, pixels: np.ndarray) -> None:
    rows, columns = _rectangle(shape, view, len(pixels), True)
    own, kind, extent = _seen_from(shape, view), shape.kind, vector(shape.extent)
    light, bound = turned_back(shape.rotation, _TO_LIGHT), dot(extent, extent)
    for row in range(*rows):
        for column in range(*columns):
            pixel = pixels[row, column]
            if pixel.lit and pixel.shape != NOTHING and pixel.shape != index:
                point = along(own.origin, _ray(own, row, column, len(pixels)), pixel.depth)
                near = dot(point, point) - dot(point, light) ** 2 < bound
                if near and entry(kind, extent, point, light) < MISS:
                    pixel.lit = 0


@compiled
def _shade(
    shapes: np.ndarray,
    fixed: int,
    view: View,
    shadowed: np.ndarray,
    pixels: np.ndarray,
    image: np.ndarray,
) -> None:
    size = len(pixels)
    for row in range(size):
        for column in range(size):
            pixel = pixels[row, column]
            if pixel.shape >= fixed:
                point = along(view.origin, _ray(view, row, column, size), pixel.depth)
                color = _color_at(shapes[pixel.shape], point, view, pixel.lit)
                for channel in range(3):
                    image[row, column, channel] = 255 * min(color[channel], 1.0)
            elif not pixel.lit:
                for channel in range(3):
                    image[row, column, channel] = shadowed[row, column, channel]


@compiled
def _blend(shape: Any, view: View, pixels: np.ndarray, image: np.ndarray) -> None:
    size, own = len(pixels), _seen_from(shape, view)
    rows, columns = _rectangle(shape, view, size, False)
    for row in range(*rows):
        for column in range(*columns):
            depth = entry(
                shape.kind, vector(shape.extent), own.origin, _ray(own, row, column, size)
            )
            if depth < pixels[row, column].depth:
                point = along(view.origin, _ray(view, row, column, size), depth)
                color = _color_at(shape, point, view, 1)
                for channel in range(3):
                    change = 255 * min(color[channel], 1.0) - image[row, column, channel]
                    image[row, column, channel] += shape.opacity * change


@inlined
def _color_at(shape: Any, point: Vector, view: View, lit: int) -> Vector:
    own_point = turned_back(shape.rotation, along(point, vector(shape.position), -1.0))
    outward = turned(shape.rotation, normal(shape.kind, vector(shape.extent), own_point))
    light = _AMBIENT + _SKY * outward[2] + _HEADLIGHT * abs(dot(outward, view.forward))
    light += lit * _SUN * max(dot(outward, _TO_LIGHT), 0.0)
    gloss = 0.0
    if lit and shape.kind != BOX:
        gloss = _GLOSS * max(dot(outward, unit(along(_TO_LIGHT, view.forward, -1.0))), 0.0) ** 32
    return along((gloss, gloss, gloss), vector(shape.color), light)


@inlined
def _ray(view: View, row: int, column: int, size: int) -> Vector:
    """Of unit depth, through the pixel's centre."""
    pitch, first = 2 * view.reach / size, (1 / size - 1) * view.reach
    return along(
        along(view.forward, view.down, first + row * pitch), view.right, first + column * pitch
    )


@inlined
def _seen_from(shape: Any, view: View) -> View:
    """The camera, in the shape's own frame."""
    return View(
        turned_back(shape.rotation, along(view.origin, vector(shape.position), -1.0)),
        turned_back(shape.rotation, view.right),
        turned_back(shape.rotation, view.down),
        turned_back(shape.rotation, view.forward),
        view.reach,
    )


@compiled
def _rectangle(shape: Any, view: View, size: int, shadow: bool) -> tuple[_Range, _Range]:
    """The rows and columns in which the shape may appear, or else its shadow."""
    top, bottom, left, right, highest = math.inf, -math.inf, math.inf, -math.inf, -math.inf
    x, y, z = vector(shape.extent)
    for corner in range(16 if shadow else 8):
        offset = (x if corner & 1 else -x, y if corner & 2 else -y, z if corner & 4 else -z)
        point = along(vector(shape.position), turned(shape.rotation, offset), 1.0)
        highest = max(highest, point[2])
        if corner & 8:
            point = along(point, _TO_LIGHT, -max(point[2], 0.0) / _TO_LIGHT[2])
        point = along(point, view.origin, -1.0)
        depth = dot(point, view.forward)
        if depth > _NEAR:
            scale = size / (2 * view.reach * depth)
            row, column = dot(point, view.down) * scale, dot(point, view.right) * scale
            top, bottom = min(top, row), max(bottom, row)
            left, right = min(left, column), max(right, column)
        else:
            top, bottom, left, right = -math.inf, math.inf, -math.inf, math.inf
    if shadow and highest < _FLOOR:
        return (0, 0), (0, 0)
    return _covered(top, bottom, size), _covered(left, right, size)


@inlined
def _covered(low: float, high: float, size: int) -> _Range:
    """The pixels whose centres lie between two offsets from the middle."""
    middle = size / 2 + 0.5
    return int(min(max(low + middle, 0), size)), int(min(max(high + middle, 0), size))
