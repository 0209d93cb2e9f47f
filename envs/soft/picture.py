"""A task's scene, for the CPU renderer."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import ImageColor

from envs.core.errors import UserError, check_choice
from envs.core.vectors import Vector
from envs.render.renderer import SmoothRenderer
from envs.render.scene import (
    BOX,
    CAPSULE,
    ELLIPSOID,
    OBJECT,
    ROBOT,
    SHAPE,
    Liquid,
    Scene,
    Sheet,
    finish_plainly,
)
from envs.soft.cameras import FIELD_OF_VIEW, Z_UP, Viewpoint

COLORS: dict[str, Vector] = {
    "floor": (0.62, 0.63, 0.66),
    "front": (0.98, 0.55, 0.12),
    "back": (0.93, 0.42, 0.62),
    "rope": (0.95, 0.72, 0.15),
    "water": (0.08, 0.42, 0.92),
    "cup": (0.93, 0.97, 1.0),
    "picker": (0.96, 0.96, 0.96),
    "goal": (0.85, 0.12, 0.12),
}
Drawing = tuple[list[np.ndarray], Sheet | Liquid | None]

_GLASS = 0.16  # a cup's opacity
_IDENTITY = np.eye(3)
_FLOOR = 50  # m to each side


class Palette(dict[str, Vector]):
    """`colors` holds names such as "teal", codes such as "#ff8800", or three numbers from 0 to 1."""

    def __init__(self, colors: Mapping[str, Any] | None = None) -> None:
        if not isinstance(colors, Mapping | None):
            raise UserError(f'Give colors as a dict, such as {{"front": "teal"}}, not {colors!r}.')
        super().__init__(COLORS | {name: _color(name, c) for name, c in (colors or {}).items()})


class Picture:
    """Draws scenes through one camera, over a floor. The `pyflex` shim renders with it."""

    def __init__(
        self,
        viewpoint: Viewpoint,
        width: int,
        height: int,
        floor: Vector | None,
        samples: int = 1,
        field_of_view: float = FIELD_OF_VIEW,
    ) -> None:
        self._camera, self._floor = viewpoint.camera(field_of_view), floor
        self._renderer = SmoothRenderer(height, width, samples)

    def image(self, drawing: Drawing) -> np.ndarray:
        return self._renderer.photograph(scene_of(drawing, self._floor), self._camera)

    def depth(self) -> np.ndarray:
        """The depths of the last image, which must have had one sample a pixel."""
        return self._renderer.depth()


def scene_of(drawing: Drawing, floor: Vector | None) -> Scene:
    parts = [_floor(floor), *drawing[0]]
    shapes = np.frombuffer(bytearray().join([part.tobytes() for part in parts]), SHAPE)  # for speed
    finish_plainly(shapes)
    return Scene(shapes, len(parts[0]), soft=drawing[1])


@functools.lru_cache(8)
def _floor(color: Vector | None) -> np.ndarray:
    return boxes([(0, -1, 0)], (_FLOOR, 1, _FLOOR), color) if color else boxes([], 0, 0)


def upright(points: np.ndarray) -> np.ndarray:
    return points @ Z_UP.T


def boxes(centers: Any, half_sides: Any, color: Any, label: int = 0) -> np.ndarray:
    shapes = np.zeros(len(centers), SHAPE)
    shapes["position"], shapes["extent"] = upright(np.reshape(centers, (-1, 3))), half_sides
    shapes["rotation"], shapes["color"] = Z_UP.ravel(), color
    shapes["kind"], shapes["opacity"], shapes["label"] = BOX, 1, label
    return shapes


def solids(records: np.ndarray, palette: Palette, show_pickers: bool) -> np.ndarray:
    """The solids as boxes, balls and capsules. A box with a negative radius is only a marker."""
    records = records if show_pickers else records[records["half_sides"].any(1)]
    radius, sides = records["radius"], records["half_sides"]
    kinds = np.where(radius > 0, 1 + sides.any(1), 3 * (radius < 0))
    shapes = _solid_kinds(*(palette[part] for part in ("cup", "picker", "goal")))
    shapes = shapes.take(kinds, 0).view(SHAPE).ravel()
    extents, rotations = sides + radius.clip(0)[:, None], records["rotation"].reshape(-1, 3, 3)
    if (is_capsule := kinds == 2).any():  # which lies along x, and is drawn along z
        extents[is_capsule] = np.roll(extents[is_capsule], -1, 1)
        rotations = np.where(is_capsule[:, None, None], np.roll(rotations, -1, 2), rotations)
    shapes["position"], shapes["extent"] = upright(records["position"]), extents
    shapes["rotation"] = (Z_UP @ rotations).reshape(-1, 9)
    return shapes


@functools.lru_cache(8)
def _solid_kinds(cup: Vector, picker: Vector, mark: Vector) -> np.ndarray:
    """The bytes of a cup's wall, a picker, a capsule and a mark."""
    shapes = boxes(np.zeros((4, 3)), 0, [cup, picker, picker, mark], ROBOT)
    shapes["kind"], shapes["opacity"] = (BOX, ELLIPSOID, CAPSULE, BOX), (_GLASS, 1, 1, 1)
    return shapes.view(np.uint8).reshape(4, -1)


def tube(points: np.ndarray, radius: float, color: Vector) -> np.ndarray:
    """A capsule from each point to the next."""
    shapes = boxes((points[1:] + points[:-1]) / 2, radius, color, OBJECT)
    links = upright(points[1:] - points[:-1])
    lengths = np.sqrt((links * links).sum(1, keepdims=True))
    links /= np.maximum(lengths, 1e-9)
    # A capsule is its own mirror image, so a reflection that takes z to the link will do.
    mirror = links + np.copysign((0, 0, 1), links)
    outer = mirror[:, :, None] * mirror[:, None] / (mirror**2).sum(1)[:, None, None]
    shapes["rotation"], shapes["kind"] = (_IDENTITY - 2 * outer).reshape(-1, 9), CAPSULE
    shapes["extent"][:, 2:] += lengths / 2
    return shapes


def _color(name: str, color: Any) -> Vector:
    check_choice("part to colour", name, COLORS)
    try:
        given: Sequence[float] = color
        if isinstance(color, str):
            given = [channel / 255 for channel in ImageColor.getrgb(color)[:3]]
        red, green, blue = map(float, given)
        if all(0 <= channel <= 1 for channel in (red, green, blue)):
            return red, green, blue
    except (TypeError, ValueError):
        pass
    raise UserError(f'{color!r} is no colour. Use "teal", "#ff8800", or three numbers from 0 to 1.')
