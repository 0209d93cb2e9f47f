"""Blinn-Phong lighting, of one point or of a batch of them."""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, dot, minus, multiplied, scaled, unit, vector
from envs.render.optics import View
from envs.render.scene import Lighting

BATCH_SIZE = 64
# A column for each point, so that the loops over them compile to vector instructions.
BATCH = np.dtype(
    [
        *((name, "f8", (3, BATCH_SIZE)) for name in ("point", "outward", "color", "texel")),
        *((name, "f8", BATCH_SIZE) for name in ("specular", "shininess", "emission", "lit")),
        *((name, "f8", (3, BATCH_SIZE)) for name in ("sight", "diffuse", "gloss")),  # workspace
        ("pixel", "i8", (3, BATCH_SIZE)),  # where the result goes; the caller's own
        ("count", "i8"),
    ]
)


@inlined
def read(vectors: np.ndarray, index: int) -> Vector:
    return vectors[0, index], vectors[1, index], vectors[2, index]


@inlined
def write(vectors: np.ndarray, index: int, value: Vector) -> None:
    vectors[0, index], vectors[1, index], vectors[2, index] = value


@inlined
def lit_color(
    color: Vector,
    specular: float,
    shininess: float,
    point: Vector,
    outward: Vector,
    lit: int,
    view: View,
    lighting: Lighting,
) -> Vector:
    sight = _sight(point, view, lighting)
    diffuse, gloss = _without_lamps(outward, sight, shininess, 0.0, view, lighting)
    for index in range(0 if lit else 1, len(lighting.lamps)):
        lamp = lighting.lamps[index]
        share, highlight = _from_lamp(lamp, point, outward, sight, shininess)
        diffuse = along(diffuse, vector(lamp.diffuse), share)
        gloss = along(gloss, vector(lamp.specular), highlight)
    return along(multiplied(color, diffuse), gloss, specular)


@compiled
def light_batch(batch: Any, view: View, lighting: Lighting) -> None:
    """Replaces each `color` by the one that is seen, with its light and its texel."""
    count = min(batch.count, BATCH_SIZE)
    for i in range(count):
        sight, outward = _sight(read(batch.point, i), view, lighting), unit(read(batch.outward, i))
        light = _without_lamps(
            outward, sight, batch.shininess[i], batch.emission[i], view, lighting
        )
        write(batch.outward, i, outward)
        write(batch.sight, i, sight)
        write(batch.diffuse, i, light[0])
        write(batch.gloss, i, light[1])
    for index, lamp in enumerate(lighting.lamps):
        diffuse, specular = vector(lamp.diffuse), vector(lamp.specular)
        for i in range(count):
            point, outward = read(batch.point, i), read(batch.outward, i)
            shares = _from_lamp(lamp, point, outward, read(batch.sight, i), batch.shininess[i])
            reaches = 1.0 if index else batch.lit[i]
            write(batch.diffuse, i, along(read(batch.diffuse, i), diffuse, reaches * shares[0]))
            write(batch.gloss, i, along(read(batch.gloss, i), specular, reaches * shares[1]))
    # As in MuJoCo, the lamp with shadows adds to light that is already saturated, so they still show.
    extra = (0.0, 0.0, 0.0)
    if lighting.shadows:
        extra = scaled(vector(lighting.lamps[0].back), max(vector(lighting.lamps[0].diffuse)))
    for i in range(count):
        most = 1 + batch.lit[i] * max(dot(read(batch.outward, i), extra), 0.0)
        seen = multiplied(read(batch.color, i), read(batch.diffuse, i))
        red, green, blue = along(seen, read(batch.gloss, i), batch.specular[i])
        seen = min(red, most), min(green, most), min(blue, most)
        write(batch.color, i, multiplied(seen, read(batch.texel, i)))


@inlined
def _sight(point: Vector, view: View, lighting: Lighting) -> Vector:
    return unit(minus(point, view.origin)) if lighting.local_viewer else view.forward


@inlined
def _without_lamps(
    outward: Vector,
    sight: Vector,
    shininess: float,
    emission: float,
    view: View,
    lighting: Lighting,
) -> tuple[Vector, Vector]:
    """The diffuse and the specular light."""
    diffuse = along(lighting.ambient, (1.0, 1.0, 1.0), lighting.sky * outward[2] + emission)
    diffuse = along(diffuse, lighting.headlight, abs(dot(outward, view.forward)))
    highlight = 0.0
    if max(lighting.headlight_specular) > 0:
        highlight = _highlight(outward, scaled(view.forward, -1.0), sight, shininess)
    return diffuse, scaled(lighting.headlight_specular, highlight)


@inlined
def _from_lamp(
    lamp: Any, point: Vector, outward: Vector, sight: Vector, shininess: float
) -> tuple[float, float]:
    """The shares of its diffuse and its specular light that a surface gives back."""
    back, strength = vector(lamp.back), 1.0
    if not lamp.directional:
        way = minus(vector(lamp.position), point)
        distance = math.sqrt(dot(way, way))
        off_axis = dot(way, back) * (1 / distance)
        dimming = dot(vector(lamp.attenuation), (1.0, distance, distance**2))
        back = scaled(way, 1 / distance)
        strength = (off_axis >= lamp.cutoff) * _power(off_axis, lamp.exponent) / dimming
    cosine = dot(outward, back)
    highlight = _highlight(outward, back, sight, shininess)
    return strength * max(cosine, 0.0), strength * highlight * (cosine > 0)


@inlined
def _highlight(outward: Vector, back: Vector, sight: Vector, shininess: float) -> float:
    halfway = minus(back, sight)
    squared = max(dot(outward, halfway), 0.0) ** 2 / max(dot(halfway, halfway), 1e-12)
    return _power(squared, shininess / 2)


@inlined
def _power(share: float, exponent: float) -> float:
    """Exact for an exponent of 16, and near enough for shading at any other, at far less cost."""
    return max(1 - (1 - share) * exponent / 16, 0.0) ** 16
