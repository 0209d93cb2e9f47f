"""Marks the pixels that the first lamp does not reach.

A primitive's shadow is exact: rays are cast at it. Meshes share a depth map, seen from the lamp.
"""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, cross, dot, minus, scaled, turned_back, unit, vector
from envs.render.meshes import cast_mesh
from envs.render.optics import (
    EMPTY,
    Range,
    Rectangle,
    View,
    around,
    clear,
    covered,
    half_width,
    is_empty,
    overlap,
    ray,
    rectangle,
    seen_from,
    whole,
)
from envs.render.primitives import MISS, entry
from envs.render.scene import MESH, Lighting, Meshes
from envs.render.triangles import BACK

_CLEARANCE = 1e-6  # over the floor, so that a table's top casts nothing
_FAR_OFF = 1e4  # m. The map's camera stands so far away that its rays are parallel.
_TOLERANCE = 1.0  # cells by which a simplified mesh may stray
_NARROW = 16  # columns, which are quicker to test than to rule out
_BIAS = 1.0  # cells of the map, so that a thin wall does not shade itself


@compiled
def draw_map(
    shapes: np.ndarray, cell: float, lighting: Lighting, meshes: Meshes, depths: np.ndarray
) -> None:
    """Draws the shadow map from the meshes' far sides, so that no lit surface shadows itself."""
    view = _map_view(shapes, cell, lighting, len(depths))
    clear(depths, whole(view))
    for shape in shapes:
        if shape.kind == MESH and _casts(shape, lighting):
            cast_mesh(shape, 0, seen_from(shape, view), BACK, _TOLERANCE, meshes, depths)


@compiled
def cast_shadows(
    shapes: np.ndarray,
    first: int,
    cell: float,
    depths: np.ndarray,
    area: Rectangle,
    receivers: int,
    view: View,
    lighting: Lighting,
    pixels: np.ndarray,
) -> Rectangle:
    """Marks the shadowed pixels within `area`, and returns a rectangle around them.

    `shapes` are numbered from `first`. Only shapes from the number `receivers` on receive shadows.
    """
    by_primitives = by_meshes = EMPTY
    back = vector(lighting.lamps[0].back)
    for index, shape in enumerate(shapes):
        reach = overlap(area, _reach(shape, view, lighting))
        if shape.kind == MESH:
            by_meshes = around(by_meshes, reach)
        elif not is_empty(reach):
            by_primitives = around(by_primitives, reach)
            _cast_exactly(shape, first + index, reach, receivers, view, back, pixels)
    if not is_empty(by_meshes):
        _look_up(
            _map_view(shapes, cell, lighting, len(depths)),
            depths,
            by_meshes,
            receivers,
            view,
            pixels,
        )
    return around(by_primitives, by_meshes)


@inlined
def _casts(shape: Any, lighting: Lighting) -> bool:
    """Whether a shape casts a shadow. One behind the lamp, such as a ceiling, does not."""
    lamp = lighting.lamps[0]
    behind = dot(minus(vector(shape.position), vector(lamp.position)), vector(lamp.back)) > 0
    return shape.casts_shadow != 0 and (lamp.directional != 0 or not behind)


@inlined
def _reach(shape: Any, view: View, lighting: Lighting) -> Rectangle:
    """The pixels that its shadow passes through, on its way to the floor."""
    rotation, back = shape.rotation, vector(lighting.lamps[0].back)
    upright = rotation[6], rotation[7], rotation[8]
    height = shape.position[2] + half_width(vector(shape.extent), upright) - lighting.floor
    if not _casts(shape, lighting) or (height < _CLEARANCE and back[2] > 0):
        return EMPTY
    return rectangle(shape, view, scaled(back, -height / back[2] if back[2] > 0 else -_FAR_OFF))


@compiled
def _cast_exactly(
    shape: Any,
    index: int,
    area: Rectangle,
    receivers: int,
    view: View,
    back: Vector,
    pixels: np.ndarray,
) -> None:
    own, kind, extent = seen_from(shape, view), shape.kind, vector(shape.extent)
    light, bound = turned_back(shape.rotation, back), dot(extent, extent)
    top = half_width(extent, light)
    for row in range(*area[0]):
        start, end = _band(own, row, area[1], light, extent)
        for column in range(start, end):
            pixel = pixels[row, column]
            if pixel.shape >= receivers and pixel.lit and pixel.shape != index:
                point = along(own.origin, ray(own, row, column), pixel.depth)
                height = dot(point, light)
                near = (height < top) & (dot(point, point) - height**2 < bound)
                if near and entry(kind, extent, point, light) < MISS:
                    pixel.lit = 0


@inlined
def _band(own: View, row: int, columns: Range, light: Vector, extent: Vector) -> Range:
    """Those columns whose ray, when swept along the light, can meet the bounding box."""
    if columns[1] - columns[0] < _NARROW:
        return columns
    first = cross(ray(own, row, columns[0]), light)  # the normal of that swept plane
    last = cross(ray(own, row, columns[1]), light)
    slack = max(half_width(extent, first), half_width(extent, last))
    start, end = dot(own.origin, first), dot(own.origin, last)
    if abs(end - start) <= slack:
        return columns
    per_change = (columns[1] - columns[0]) / (end - start)
    middle, half = columns[0] - start * per_change, slack * abs(per_change)
    low, high = covered(middle - half, middle + half, columns[1])
    return max(low, columns[0]), high


@compiled
def _look_up(
    lamp: View, depths: np.ndarray, area: Rectangle, receivers: int, view: View, pixels: np.ndarray
) -> None:
    cell = lamp.pitch[0] * _FAR_OFF
    own = View(  # the camera, in rows and columns of the map and in depth
        _on_map(minus(view.origin, lamp.origin), lamp, cell),
        _on_map(view.right, lamp, cell),
        _on_map(view.down, lamp, cell),
        _on_map(view.forward, lamp, cell),
        *view[4:],
    )
    for row in range(*area[0]):
        line = pixels[row]
        for column in range(*area[1]):
            pixel = line[column]
            if pixel.shape >= receivers:
                down, right, depth = along(own.origin, ray(own, row, column), pixel.depth)
                if (min(down, right) >= 0) & (down < lamp.height) & (right < lamp.width):
                    blocker = depths[np.uint32(down), np.uint32(right)].depth
                    pixel.lit &= blocker >= depth - _BIAS * cell


@inlined
def _on_map(way: Vector, lamp: View, cell: float) -> Vector:
    return dot(way, lamp.down) / cell, dot(way, lamp.right) / cell, dot(way, lamp.forward)


@compiled
def _map_view(shapes: np.ndarray, cell: float, lighting: Lighting, most: int) -> View:
    """The lamp's view of all meshes. Its cells are larger than `cell` only if the map is too small."""
    forward = scaled(vector(lighting.lamps[0].back), -1.0)
    right = unit(cross(forward, (0.0, 1.0, 0.0) if abs(forward[1]) < 0.9 else (1.0, 0.0, 0.0)))
    down = cross(forward, right)
    top, bottom, left, rightmost, depth = math.inf, -math.inf, math.inf, -math.inf, 0.0
    for shape in shapes:
        if shape.kind == MESH and _casts(shape, lighting):
            top, bottom = _widened(top, bottom, shape, down)
            left, rightmost = _widened(left, rightmost, shape, right)
            depth = dot(vector(shape.position), forward)
    span = max(bottom - top, rightmost - left)
    if not 0 < span < math.inf:
        return View(forward, right, down, forward, (0.0, 0.0), (1.0, 1.0), 1.0, 0, 0)
    cell = max(cell, span / (most - 1))
    origin = along(along(scaled(forward, depth - _FAR_OFF), down, top), right, left)
    height, width = int((bottom - top) / cell) + 1, int((rightmost - left) / cell) + 1
    pitch = cell / _FAR_OFF
    first = pitch / 2, pitch / 2
    return View(origin, right, down, forward, first, (pitch, pitch), 1.0, height, width)


@inlined
def _widened(low: float, high: float, shape: Any, axis: Vector) -> tuple[float, float]:
    middle = dot(vector(shape.position), axis)
    half = half_width(vector(shape.extent), turned_back(shape.rotation, axis))
    return min(low, middle - half), max(high, middle + half)
