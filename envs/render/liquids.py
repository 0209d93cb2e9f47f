"""Draws drops as one body of liquid: each is a soft spot, and their depths blend to a smooth surface."""

import math

import numpy as np

from envs.core.jit import compiled, inlined, pinned
from envs.core.vectors import Vector, along, cross, dot, minus, scaled, unit, vector
from envs.render.lighting import lit_color
from envs.render.optics import (
    EMPTY,
    SOFT,
    Rectangle,
    View,
    around,
    covered,
    entry_point,
    projected,
    ray,
)
from envs.render.scene import Lighting, Liquid
from envs.render.shading import paint

_SPOT = 1.35  # its radius, in spacings
_EDGE = 0.42  # the sum of spots at which the liquid ends
_BLEND = 0.45  # spacings over which nearer drops outweigh those behind them
_CLEAR = 0.045  # m of liquid that let 1/e of what is behind them through
_SKY, _SHININESS = (0.9, 0.95, 1.0), 32.0
_COVER, _WEIGHT, _DEPTH = range(3)  # the layers of the buffer


def draw_liquid(
    liquid: Liquid, view: View, lighting: Lighting, pixels: np.ndarray, image: np.ndarray
) -> None:
    """Blends the liquid over an image that already shows everything else."""
    centers, color = np.ascontiguousarray(liquid.centers, np.float64), np.array(liquid.color, float)
    _draw(
        centers,
        float(liquid.spacing),
        color,
        view,
        lighting,
        np.zeros((*pixels.shape, 3)),
        pixels,
        image,
    )


@pinned
@entry_point
def _draw(
    centers: np.ndarray,
    spacing: float,
    color: np.ndarray,
    view: View,
    lighting: Lighting,
    layers: np.ndarray,
    pixels: np.ndarray,
    image: np.ndarray,
) -> None:
    middle = 0.0
    for center in centers:
        middle += projected(view, vector(center))[2] / len(centers)
    wet = EMPTY
    for center in centers:
        place = projected(view, vector(center))
        wet = around(wet, _splat(place, spacing, middle, view, layers, pixels))
    for row in range(*wet[0]):
        for column in range(*wet[1]):
            if layers[row, column, _COVER] > _EDGE:
                behind = math.log(layers[row, column, _WEIGHT]) * _BLEND * spacing
                layers[row, column, _DEPTH] = middle - behind - spacing / 2
    for row in range(*wet[0]):
        for column in range(*wet[1]):
            if layers[row, column, _DEPTH] > 0:
                _shade(row, column, spacing, vector(color), view, lighting, layers, image)
                pixel = pixels[row, column]
                pixel.depth, pixel.shape = min(pixel.depth, layers[row, column, _DEPTH]), SOFT


@compiled
def _splat(
    place: Vector, spacing: float, middle: float, view: View, layers: np.ndarray, pixels: np.ndarray
) -> Rectangle:
    down, right, depth = place
    if depth < view.near + spacing:
        return EMPTY
    tall, wide = (
        _SPOT * spacing / (view.pitch[0] * depth),
        _SPOT * spacing / (view.pitch[1] * depth),
    )
    weight = math.exp(min(max((middle - depth) / (_BLEND * spacing), -600), 600))
    rows = covered(down - tall, down + tall, view.height)
    columns = covered(right - wide, right + wide, view.width)
    for row in range(*rows):
        for column in range(*columns):
            squared = ((row - down) * (1 / tall)) ** 2 + ((column - right) * (1 / wide)) ** 2
            if depth - spacing / 2 < pixels[row, column].depth:
                spot = max(1 - squared, 0.0) ** 3
                layers[row, column, _COVER] += spot
                layers[row, column, _WEIGHT] += spot * weight
    return rows, columns


@compiled
def _shade(
    row: int,
    column: int,
    spacing: float,
    color: Vector,
    view: View,
    lighting: Lighting,
    layers: np.ndarray,
    image: np.ndarray,
) -> None:
    # Across most of a drop, so that the drops do not show as bumps.
    gap = max(int(0.6 * spacing / (view.pitch[0] * layers[row, column, _DEPTH])), 1)
    down = minus(
        _point(layers, view, row, column, gap, 0), _point(layers, view, row, column, -gap, 0)
    )
    right = minus(
        _point(layers, view, row, column, 0, gap), _point(layers, view, row, column, 0, -gap)
    )
    outward = unit(cross(down, right))
    thickness = layers[row, column, _COVER] * spacing * 4 / (math.pi * _SPOT**2)
    opacity = 0.9 - 0.6 * math.exp(-thickness / _CLEAR)
    behind = scaled(vector(image[row, column]), 1 / 255)
    point = along(view.origin, ray(view, row, column), layers[row, column, _DEPTH])
    own = lit_color(color, 1.0, _SHININESS, point, outward, 1, view, lighting)
    seen = along(scaled(behind, 1 - opacity), own, opacity)
    mirrored = 0.04 + 0.5 * (1 - abs(dot(outward, unit(ray(view, row, column))))) ** 3
    paint(image, row, column, along(scaled(seen, 1 - mirrored), _SKY, mirrored))


@inlined
def _point(layers: np.ndarray, view: View, row: int, column: int, down: int, right: int) -> Vector:
    """On the surface, so many pixels away; past its edge, at this pixel's depth."""
    depth, last = layers[row, column, _DEPTH], (view.height - 1, view.width - 1)
    other = layers[min(max(row + down, 0), last[0]), min(max(column + right, 0), last[1]), _DEPTH]
    return scaled(ray(view, row + down, column + right), other if other > 0 else depth)
