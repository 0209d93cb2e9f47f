"""Colours pixels. Each surface is described into a batch, which is then lit and painted."""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import (
    Vector,
    along,
    dot,
    minus,
    multiplied,
    scaled,
    turned,
    turned_back,
    vector,
)
from envs.render.lighting import light_batch, read, write
from envs.render.meshes import surface
from envs.render.optics import View, ray
from envs.render.primitives import normal
from envs.render.scene import MESH, Lighting, Meshes, Textures
from envs.render.textures import cube_texel, flat_texel

KNOWN = 3  # the channel of an image of shadows that tells whether the others are filled in
_BACKDROP_TOP, _BACKDROP_BOTTOM = (0.74, 0.8, 0.87), (0.52, 0.57, 0.65)


@inlined
def describe(
    batch: Any,
    shape: Any,
    pixel: Any,
    place: tuple[int, int, int],
    view: View,
    meshes: Meshes,
    textures: Textures,
) -> None:
    """`place` is the pixel's row and column, and whether its colour is one of the scenery's shadows."""
    direction, index = ray(view, place[0], place[1]), batch.count
    point = along(view.origin, direction, pixel.depth)
    own = turned_back(shape.rotation, minus(point, vector(shape.position)))
    if shape.kind == MESH:
        outward, u, v = surface(meshes, pixel.triangle, own)
    else:
        outward, u, v = normal(shape.kind, vector(shape.extent), own), 0.0, 0.0
    outward, texel = turned(shape.rotation, outward), (1.0, 1.0, 1.0)
    if shape.texture:
        # A slanted pixel covers a strip. Its geometric mean blurs less than its length would.
        slant = math.sqrt(max(abs(dot(outward, direction)), 1e-3))
        texel = _texel(shape, own, u, v, pixel.depth * view.pitch[0] / slant, meshes, textures)
    write(batch.point, index, point)
    write(batch.outward, index, outward)
    write(batch.color, index, vector(shape.color))
    write(batch.texel, index, texel)
    write(batch.pixel, index, place)
    batch.specular[index], batch.shininess[index] = shape.specular, shape.shininess
    batch.emission[index], batch.lit[index] = shape.emission, pixel.lit
    batch.count += 1


@compiled
def flush(
    batch: Any,
    opacity: float,
    view: View,
    lighting: Lighting,
    shadowed: np.ndarray,
    image: np.ndarray,
) -> None:
    """Paints the batch, and empties it."""
    light_batch(batch, view, lighting)
    for index in range(batch.count):
        color, place = read(batch.color, index), batch.pixel
        row, column = place[0, index], place[1, index]
        if opacity == 1:
            paint(image, row, column, color)
        else:
            for channel in range(3):
                change = 255 * min(color[channel], 1.0) - image[row, column, channel]
                image[row, column, channel] += opacity * change
        if place[2, index]:
            paint(shadowed, row, column, color)
            shadowed[row, column, KNOWN] = True
    batch.count = 0


@inlined
def backdrop(view: View, row: int, column: int, textures: Textures) -> Vector:
    if not textures.sky:
        return along(_BACKDROP_TOP, minus(_BACKDROP_BOTTOM, _BACKDROP_TOP), row / view.height)
    (x, y, z), pitch = ray(view, row, column), view.pitch[0]
    return cube_texel(textures, textures.sky, (x, z, -y), (pitch, pitch, pitch))  # its y points up


@inlined
def paint(image: np.ndarray, row: int, column: int, color: Vector) -> None:
    for channel in range(3):
        image[row, column, channel] = 255 * min(max(color[channel], 0.0), 1.0)


@inlined
def _texel(
    shape: Any,
    own: Vector,
    u: float,
    v: float,
    footprint: float,
    meshes: Meshes,
    textures: Textures,
) -> Vector:
    """`own` is the point in the shape's frame, and `footprint` the pixel's width there."""
    scale = vector(shape.texture_scale)
    place = multiplied(own, scale)
    if textures.levels[shape.texture, 0].cube:
        return cube_texel(textures, shape.texture, place, scaled(scale, footprint))
    density = meshes.levels[shape.mesh, 0].uv_density if shape.kind == MESH else 0.0
    if not density:  # it is projected along the shape's own z
        u, v, density = place[0] - 0.5, -place[1] - 0.5, max(scale[0], scale[1])
    return flat_texel(textures, shape.texture, u, v, footprint * density)
