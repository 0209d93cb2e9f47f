"""Draws shapes: finds what each pixel shows, then whether it is lit, and then its colour."""

import math
from typing import Any, NamedTuple

import numpy as np

from envs.core.jit import compiled, inlined, pinned
from envs.core.vectors import dot, minus, vector
from envs.render.lighting import BATCH_SIZE
from envs.render.meshes import cast_mesh
from envs.render.optics import (
    EMPTY,
    NOTHING,
    SOFT,
    Range,
    Rectangle,
    View,
    around,
    clear,
    entry_point,
    is_empty,
    ray,
    rectangle,
    seen_from,
    whole,
)
from envs.render.primitives import entry
from envs.render.scene import MESH, Lighting, Meshes, Textures
from envs.render.shading import KNOWN, backdrop, describe, flush, paint
from envs.render.shadows import cast_shadows, draw_map
from envs.render.triangles import FRONT

_STILL = (0.0, 0.0, 0.0)
_TOLERANCE, _SCENERY_TOLERANCE = 0.6, 0.2  # pixels by which a simplified mesh may stray
_CELL = 1.5  # of the moving meshes' shadow map, in pixels at their distance


class Buffers(NamedTuple):
    """A renderer's workspace. The scenery is the picture of the fixed shapes alone."""

    pixels: np.ndarray
    scratch: np.ndarray  # square; the moving meshes' shadow map, then each translucent shape
    fixed_map: np.ndarray  # the fixed meshes' shadow map
    shadowed: np.ndarray  # the scenery's colours in shadow, worked out when they are first needed
    batch: np.ndarray  # one record


@entry_point
def draw_fixed_map(
    shapes: np.ndarray, lighting: Lighting, meshes: Meshes, fixed_map: np.ndarray
) -> None:
    draw_map(shapes, 0.0, lighting, meshes, fixed_map)


@pinned
@entry_point
def draw(
    shapes: np.ndarray,
    fixed: int,
    is_scenery: bool,
    view: View,
    lighting: Lighting,
    meshes: Meshes,
    textures: Textures,
    buffers: Buffers,
    image: np.ndarray,
    changed: Rectangle,
) -> Range:
    """Draws the scenery, or else adds the other shapes to its pixels and its image.

    `changed` is where the pixels already differ from the scenery's. Returns the rows where they do now.
    """
    pixels, moving = buffers.pixels, shapes[fixed:]
    tolerance = _SCENERY_TOLERANCE if is_scenery else _TOLERANCE
    if is_scenery:
        clear(pixels, whole(view))
    for index in range(fixed) if is_scenery else range(fixed, len(shapes)):
        if shapes[index].opacity == 1:
            changed = around(changed, _cast(shapes[index], index, tolerance, view, meshes, pixels))
    drawn = 0 if is_scenery else fixed
    if lighting.shadows:
        cast_shadows(
            shapes[:fixed], 0, 0.0, buffers.fixed_map, changed, drawn, view, lighting, pixels
        )
    if lighting.shadows and not is_scenery:
        cell, depths = _CELL * _footprint(moving, view), buffers.scratch
        draw_map(moving, cell, lighting, meshes, depths)
        fallen = cast_shadows(moving, fixed, cell, depths, whole(view), 0, view, lighting, pixels)
        changed = around(changed, fallen)
    _shade(shapes, drawn, is_scenery, changed, view, lighting, meshes, textures, buffers, image)
    if not is_scenery:
        turn = _next_to_blend(moving, view, (-math.inf, 0))
        while turn[1] < len(moving):
            _blend(moving[turn[1]], view, lighting, meshes, textures, buffers, image)
            turn = _next_to_blend(moving, view, turn)
        for index, shape in enumerate(moving):
            if shape.opacity < 1 and shape.measured:
                changed = around(
                    changed, _cast(shape, fixed + index, tolerance, view, meshes, pixels)
                )
    return changed[0]


@compiled
def _cast(
    shape: Any, index: int, tolerance: float, view: View, meshes: Meshes, pixels: np.ndarray
) -> Rectangle:
    """Draws a shape into the depth buffer, and returns the rectangle in which it may appear."""
    area, own = rectangle(shape, view, _STILL), seen_from(shape, view)
    if is_empty(area):
        return EMPTY
    if shape.kind == MESH:
        cast_mesh(shape, index, own, FRONT, tolerance, meshes, pixels)
        return area
    kind, extent = shape.kind, vector(shape.extent)
    for row in range(*area[0]):
        for column in range(*area[1]):
            depth = entry(kind, extent, own.origin, ray(own, row, column))
            pixel = pixels[row, column]
            if view.near < depth < pixel.depth:
                pixel.depth, pixel.shape, pixel.lit = depth, index, 1
    return area


@compiled
def _shade(
    shapes: np.ndarray,
    drawn: int,
    is_scenery: bool,
    area: Rectangle,
    view: View,
    lighting: Lighting,
    meshes: Meshes,
    textures: Textures,
    buffers: Buffers,
    image: np.ndarray,
) -> None:
    """Colours the pixels in `area`. The image already shows the first `drawn` shapes, unshadowed."""
    shadowed, batch = buffers.shadowed, buffers.batch[0]
    for row in range(*area[0]):
        line = buffers.pixels[row]
        for column in range(*area[1]):
            pixel = line[column]
            is_new = pixel.shape >= drawn
            if pixel.shape == NOTHING and is_scenery:
                paint(image, row, column, backdrop(view, row, column, textures))
            if pixel.shape == SOFT or (pixel.lit and not is_new):
                continue
            if is_new or not shadowed[row, column, KNOWN]:
                place = row, column, int(not is_new)
                describe(batch, shapes[pixel.shape], pixel, place, view, meshes, textures)
                if batch.count == BATCH_SIZE:
                    flush(batch, 1.0, view, lighting, shadowed, image)
            else:
                for channel in range(3):
                    image[row, column, channel] = shadowed[row, column, channel]
    flush(batch, 1.0, view, lighting, shadowed, image)


@compiled
def _next_to_blend(shapes: np.ndarray, view: View, last: tuple[float, int]) -> tuple[float, int]:
    """The sort key and index of the translucent shape that follows `last`.

    Shapes that are `measured` are blended from far to near, and the others in their listed order.
    """
    best = math.inf, len(shapes)
    for index, shape in enumerate(shapes):
        if shape.opacity < 1:
            depth = dot(minus(vector(shape.position), view.origin), view.forward)
            turn = -depth if shape.measured else 0.0, index
            if last < turn < best:
                best = turn
    return best


@compiled
def _blend(
    shape: Any,
    view: View,
    lighting: Lighting,
    meshes: Meshes,
    textures: Textures,
    buffers: Buffers,
    image: np.ndarray,
) -> None:
    area, own = rectangle(shape, view, _STILL), seen_from(shape, view)
    kind, extent, batch = shape.kind, vector(shape.extent), buffers.batch[0]
    if kind == MESH:
        clear(buffers.scratch, area)
        _cast(shape, 0, _TOLERANCE, view, meshes, buffers.scratch)
    for row in range(*area[0]):
        for column in range(*area[1]):
            pixel = buffers.scratch[row, column]
            depth = (
                pixel.depth
                if kind == MESH
                else entry(kind, extent, own.origin, ray(own, row, column))
            )
            if view.near < depth < buffers.pixels[row, column].depth:
                pixel.depth, pixel.lit = depth, 1
                describe(batch, shape, pixel, (row, column, 0), view, meshes, textures)
                if batch.count == BATCH_SIZE:
                    flush(batch, shape.opacity, view, lighting, buffers.shadowed, image)
    flush(batch, shape.opacity, view, lighting, buffers.shadowed, image)


@inlined
def _footprint(shapes: np.ndarray, view: View) -> float:
    """The width of a pixel, at the mean distance of the meshes."""
    total, count = 0.0, 0
    for shape in shapes:
        if shape.kind == MESH:
            way = minus(vector(shape.position), view.origin)
            total, count = total + math.sqrt(dot(way, way)), count + 1
    return view.pitch[0] * total / max(count, 1)
