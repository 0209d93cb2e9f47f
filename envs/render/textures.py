"""Reads a texture, from the mipmap whose texels are about as large as the pixel."""

import math
from typing import Any

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, vector
from envs.render.scene import Textures

_SHARPNESS = 1.5  # the most texels that a pixel may span


@compiled
def flat_texel(textures: Textures, index: int, u: float, v: float, footprint: float) -> Vector:
    """The texture repeats. `footprint` is the pixel's width, as a share of the texture's."""
    level = _level(textures, index, footprint)
    return _blended(textures, level, 0, u - math.floor(u), v - math.floor(v))


@compiled
def cube_texel(textures: Textures, index: int, direction: Vector, footprint: Vector) -> Vector:
    """The faces lie as in OpenGL. `footprint` is the pixel's width along each axis of `direction`."""
    x, y, z = direction
    largest = max(abs(x), abs(y), abs(z), 1e-300)
    if abs(x) == largest:
        face, u, v = (0, -z, -y) if x > 0 else (1, z, -y)
    elif abs(y) == largest:
        face, u, v = (2, x, z) if y > 0 else (3, x, -z)
    else:
        face, u, v = (4, x, -y) if z > 0 else (5, -x, -y)
    scale = 0.5 / largest
    width = max(footprint[(face // 2 + 1) % 3], footprint[(face // 2 + 2) % 3])
    level = _level(textures, index, width * scale)
    return _blended(textures, level, min(face, level.faces - 1), 0.5 + u * scale, 0.5 + v * scale)


@inlined
def _level(textures: Textures, index: int, footprint: float) -> Any:
    chosen, last = 0, textures.levels.shape[1] - 1
    while chosen < last and footprint * textures.levels[index, chosen].width > _SHARPNESS:
        chosen += 1
    return textures.levels[index, chosen]


@inlined
def _blended(textures: Textures, level: Any, face: int, u: float, v: float) -> Vector:
    """The bilinear blend of the four nearest texels."""
    top, bottom, down = _neighbours(v, level.height, level.cube)
    left, right, across = _neighbours(u, level.width, level.cube)
    first, texels = level.first + face * level.height * level.width, textures.texels
    color = (0.0, 0.0, 0.0)
    for row, share in ((top, (1 - down) / 255), (bottom, down / 255)):
        color = along(color, vector(texels[first + row * level.width + left]), share * (1 - across))
        color = along(color, vector(texels[first + row * level.width + right]), share * across)
    return color


@inlined
def _neighbours(share: float, size: int, clamped: bool) -> tuple[int, int, float]:
    """The texels on either side of a place, and the weight of the second."""
    place = (share if 0 <= share <= 1 else 0.0) * size + 0.5  # a NaN must not become an index
    after = int(place)
    before = after - 1 if after else (0 if clamped else size - 1)
    return before, after if after < size else (size - 1 if clamped else 0), place - after
