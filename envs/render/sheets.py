"""Draws cloth with smooth normals, and its shadow through a map of heights along the light."""

import math

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, cross, dot, minus, scaled, unit, vector
from envs.render.lighting import lit_color
from envs.render.optics import NOTHING, SOFT, View, clear, entry_point, ray
from envs.render.scene import Lighting, Sheet
from envs.render.shading import paint
from envs.render.triangles import BOTH, fill, places_of, project, shares

_SHADOW_BIAS = 0.006  # m, and two cells of the map, so that a surface does not shade itself
_GLOW, _SCATTER = 0.35, 0.18  # light that comes through it, and up from the floor


def cast_sheet(
    sheet: Sheet, view: View, lighting: Lighting, pixels: np.ndarray, scratch: np.ndarray
) -> np.ndarray:
    """Draws the cloth's depth and shadow over the scenery. Returns vertex data for `shade_sheet`."""
    work = np.zeros((4, *sheet.vertices.shape))
    vertices, places, _, on_floor = work
    vertices[:] = sheet.vertices
    _cast(vertices, sheet.triangles, view, places, pixels)
    side = max(view.height, view.width)
    _cast_shadow(vertices, sheet.triangles, view, lighting, on_floor, side, scratch, pixels)
    return work


def shade_sheet(
    sheet: Sheet,
    work: np.ndarray,
    view: View,
    lighting: Lighting,
    pixels: np.ndarray,
    image: np.ndarray,
) -> None:
    colors = np.array([sheet.front, sheet.back], np.float64)
    _shade(colors, sheet.triangles, work, view, lighting, pixels, image)


@entry_point
def _cast(
    vertices: np.ndarray, triangles: np.ndarray, view: View, places: np.ndarray, pixels: np.ndarray
) -> None:
    for index in range(len(vertices)):
        project(view, vector(vertices[index]), places, index)
    _rasterize(places, triangles, (view.height, view.width), pixels)


@entry_point
def _cast_shadow(
    vertices: np.ndarray,
    triangles: np.ndarray,
    view: View,
    lighting: Lighting,
    places: np.ndarray,
    side: int,
    cells: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """A cell's inverse depth holds the greatest height over it."""
    back = vector(lighting.lamps[0].back)
    low_x, high_x, low_y, high_y = math.inf, -math.inf, math.inf, -math.inf
    for index in range(len(vertices)):
        x, y, _ = _on_floor(vector(vertices[index]), back)
        low_x, high_x, low_y, high_y = min(low_x, x), max(high_x, x), min(low_y, y), max(high_y, y)
    middle = (low_x + high_x) / 2, (low_y + high_y) / 2, -1.0  # so that every height is above 0
    scale, center = side / max(high_x - low_x, high_y - low_y, 1e-6), (side - 1) / 2
    for index in range(len(vertices)):
        x, y, z = minus(_on_floor(vector(vertices[index]), back), middle)
        places[index, 0], places[index, 1] = x * scale + center, y * scale + center
        places[index, 2] = z
    clear(cells, ((0, side), (0, side)))
    _rasterize(places, triangles, (side, side), cells)
    for row in range(view.height):
        for column in range(view.width):
            pixel = pixels[row, column]
            if pixel.shape != NOTHING:
                point = along(view.origin, ray(view, row, column), pixel.depth)
                x, y, z = minus(_on_floor(point, back), middle)
                x, y = x * scale + side / 2, y * scale + side / 2
                z += _SHADOW_BIAS + 2 / scale if pixel.shape == SOFT else 0.0
                if 0 <= x < side and 0 <= y < side and cells[int(x), int(y)].depth * z < 1:
                    pixel.lit = 0


@entry_point
def _shade(
    colors: np.ndarray,
    triangles: np.ndarray,
    work: np.ndarray,
    view: View,
    lighting: Lighting,
    pixels: np.ndarray,
    image: np.ndarray,
) -> None:
    vertices, places, normals, sun = work[0], work[1], work[2], vector(lighting.lamps[0].back)
    for triangle in triangles:
        normal = _normal(vertices, triangle)
        for corner in triangle:
            for axis in range(3):
                normals[corner, axis] += normal[axis]
    for row in range(view.height):
        for column in range(view.width):
            pixel = pixels[row, column]
            if pixel.shape == SOFT:
                triangle, direction = triangles[pixel.triangle], ray(view, row, column)
                a, b, c = places_of(places, triangle)
                weights, normal = shares(a, b, c, row, column), (0.0, 0.0, 0.0)
                for corner in range(3):
                    normal = along(normal, vector(normals[triangle[corner]]), weights[corner])
                # A smoothed normal would get wrong which side is seen.
                back = dot(_normal(vertices, triangle), direction) > 0
                outward = scaled(unit(along(normal, sun, 1e-15)), -1.0 if back else 1.0)
                color, point = vector(colors[int(back)]), along(view.origin, direction, pixel.depth)
                seen = lit_color(color, 0.0, 0.0, point, outward, pixel.lit, view, lighting)
                glow = _GLOW * max(-dot(outward, sun), 0.0) * pixel.lit
                paint(image, row, column, along(seen, color, glow + _SCATTER * (1 - outward[2])))


@compiled
def _rasterize(
    places: np.ndarray, triangles: np.ndarray, size: tuple[int, int], pixels: np.ndarray
) -> None:
    for index in range(len(triangles)):
        a, b, c = places_of(places, triangles[index])
        if min(a[2], b[2], c[2]) > 0:
            fill(a, b, c, BOTH, (SOFT, index), size, pixels)


@inlined
def _normal(vertices: np.ndarray, triangle: np.ndarray) -> Vector:
    a, b, c = places_of(vertices, triangle)
    return cross(minus(b, a), minus(c, a))


@inlined
def _on_floor(point: Vector, back: Vector) -> Vector:
    """Where its shadow falls, and its height."""
    x, y, _ = along(point, back, -point[2] * (1 / back[2]))
    return x, y, point[2]
