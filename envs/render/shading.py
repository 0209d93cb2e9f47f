"""The colour of a surface: Blinn-Phong lighting, times its texture."""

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
    unit,
    vector,
)
from envs.render.meshes import surface
from envs.render.optics import View, ray
from envs.render.primitives import normal
from envs.render.scene import MESH, Lighting, Meshes, Textures
from envs.render.textures import cube_texel, flat_texel

_BACKDROP_TOP, _BACKDROP_BOTTOM = (0.74, 0.8, 0.87), (0.52, 0.57, 0.65)
_FADED = 30  # a highlight is then under a 10,000th of a grey level
Finish = tuple[float, int, float]  # a shape's specular, shininess and emission


@inlined
def color_at(
    shape: Any,
    pixel: Any,
    direction: Vector,
    view: View,
    lighting: Lighting,
    meshes: Meshes,
    textures: Textures,
) -> Vector:
    """Of the shape that a pixel's ray meets."""
    point = along(view.origin, direction, pixel.depth)
    own = turned_back(shape.rotation, minus(point, vector(shape.position)))
    if shape.kind == MESH:
        outward, u, v = surface(meshes, pixel.triangle, own)
    else:
        outward, u, v = normal(shape.kind, vector(shape.extent), own), 0.0, 0.0
    outward = turned(shape.rotation, outward)
    finish = shape.specular, shape.shininess, shape.emission
    color = lit_color(vector(shape.color), finish, point, outward, pixel.lit, view, lighting)
    if not shape.texture:
        return color
    # A slanted pixel covers a strip. Its geometric mean blurs less than its length would.
    footprint = pixel.depth * view.pitch[0] / math.sqrt(max(abs(dot(outward, direction)), 1e-3))
    density = meshes.levels[shape.mesh, 0].uv_density if shape.kind == MESH else 0.0
    scale = vector(shape.texture_scale)
    place = multiplied(own, scale)
    if textures.levels[shape.texture, 0].cube:
        texel = cube_texel(textures, shape.texture, place, scaled(scale, footprint))
    else:
        if not density:  # projected along its own z
            u, v, density = place[0] - 0.5, -place[1] - 0.5, max(scale[0], scale[1])
        texel = flat_texel(textures, shape.texture, u, v, footprint * density)
    # As in MuJoCo, the lamp with shadows adds to light that is already saturated, so they still show.
    most = 1.0
    if pixel.lit and lighting.shadows:
        lamp = lighting.lamps[0]
        most += max(dot(outward, vector(lamp.back)), 0.0) * max(vector(lamp.diffuse))
    return multiplied(texel, (min(color[0], most), min(color[1], most), min(color[2], most)))


@inlined
def lit_color(
    color: Vector,
    finish: Finish,
    point: Vector,
    outward: Vector,
    lit: int,
    view: View,
    lighting: Lighting,
) -> Vector:
    specular, shininess, emission = finish
    facing = abs(dot(outward, view.forward))
    light = along(lighting.ambient, (1.0, 1.0, 1.0), lighting.sky * outward[2] + emission)
    light, gloss = along(light, lighting.headlight, facing), (0.0, 0.0, 0.0)
    sight = unit(minus(point, view.origin)) if lighting.local_viewer else view.forward
    if specular and max(lighting.headlight_specular):
        highlight = _highlight(outward, scaled(view.forward, -1.0), sight, shininess)
        gloss = scaled(lighting.headlight_specular, highlight)
    for index in range(0 if lit else 1, len(lighting.lamps)):
        lamp = lighting.lamps[index]
        back, strength = vector(lamp.back), 1.0
        if not lamp.directional:
            back, strength = _spot(lamp, point)
        cosine = dot(outward, back)
        if cosine > 0:
            light = along(light, vector(lamp.diffuse), strength * cosine)
            if specular:
                highlight = _highlight(outward, back, sight, shininess)
                gloss = along(gloss, vector(lamp.specular), strength * highlight)
    return along(multiplied(color, light), gloss, specular)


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


@compiled
def _spot(lamp: Any, point: Vector) -> tuple[Vector, float]:
    """The direction to the lamp, and the share of its light that arrives."""
    way = minus(vector(lamp.position), point)
    distance = math.sqrt(dot(way, way))
    back = scaled(way, 1 / distance)
    cosine = dot(back, vector(lamp.back))
    if cosine < lamp.cutoff:
        return back, 0.0
    dimming = dot(vector(lamp.attenuation), (1.0, distance, distance**2))
    return back, max(cosine, 0.0) ** lamp.exponent / dimming


@inlined
def _highlight(outward: Vector, back: Vector, sight: Vector, shininess: int) -> float:
    halfway = minus(back, sight)
    squared = max(dot(outward, halfway), 0.0) ** 2 / dot(halfway, halfway)  # of the cosine
    if shininess * (1 - squared) > _FADED:
        return 0.0
    return squared ** (shininess >> 1)
