"""The creator's shapes, by `scale` or by their sizes in pixels, as `envs.phyre.Body` makes them."""

import abc
import dataclasses
import math
from collections.abc import Sequence
from typing import Any, ClassVar

from envs import phyre as ours
from envs.core.errors import UserError
from envs.phyre import shapes
from envs.phyre.rules import SCENE_SIZE
from envs.phyre.shapes import Point, Polygon
from phyre import _structs, _translation
from phyre._structs import ShapeType

__all__ = [
    "Ball",
    "Bar",
    "Box",
    "Jar",
    "ShapeBuilder",
    "StandingSticks",
    "compute_polygon_centroid",
    "compute_shape_diameter",
    "compute_union_of_polygons_centroid",
    "get_builders",
    "is_valid_convex_polygon",
    "vertices_to_polygon",
]


class ShapeBuilder(abc.ABC):
    """A shape's size is given as a `scale`, where 1 spans the scene, or by `default_sizes`' keys."""

    SHAPE_TYPE: ClassVar[int] = ShapeType.UNDEFINED

    @classmethod
    @abc.abstractmethod
    def default_sizes(cls, scale: float) -> dict[str, float]: ...

    @classmethod
    @abc.abstractmethod
    def diameter_to_default_scale(cls, diameter: float) -> float: ...

    @classmethod
    @abc.abstractmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        """Static, at the origin."""

    @classmethod
    def _phantom(cls, body: ours.Body) -> Polygon | None:
        """The region that counts as inside it."""
        return None

    @classmethod
    def build(
        cls, scale: float | None = None, diameter: float | None = None, **kwargs: float
    ) -> tuple[list[_structs.Shape], Polygon | None]:
        if diameter is not None:
            scale = cls.diameter_to_default_scale(diameter)
        body = cls._body(cls._sizes(scale, kwargs))
        return _translation.shape_structs(body), cls._phantom(body)

    @classmethod
    def diameter(cls, scale: float | None = None, **kwargs: float) -> float:
        return cls._body(cls._sizes(scale, kwargs)).diameter

    @classmethod
    def _sizes(cls, scale: float | None, sizes: dict[str, float]) -> dict[str, float]:
        names = cls.default_sizes(1).keys()
        if sizes.keys() != (names if scale is None else set()):
            raise UserError(f"A {cls.__name__} takes a scale, or else {', '.join(names)}.")
        return sizes if scale is None else cls.default_sizes(scale)


class Ball(ShapeBuilder):
    SHAPE_TYPE = ShapeType.BALL

    @classmethod
    def default_sizes(cls, scale: float) -> dict[str, float]:
        return {"radius": scale * SCENE_SIZE / 2}

    @classmethod
    def diameter_to_default_scale(cls, diameter: float) -> float:
        return (diameter - 1) / SCENE_SIZE

    @classmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        return ours.Body.ball(0, 0, sizes["radius"] // 1 + 0.5)


class Box(ShapeBuilder):
    @classmethod
    def default_sizes(cls, scale: float) -> dict[str, float]:
        return {"width": scale * SCENE_SIZE, "height": scale * SCENE_SIZE}

    @classmethod
    def diameter_to_default_scale(cls, diameter: float) -> float:
        return diameter / math.sqrt(2) / SCENE_SIZE

    @classmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        width, height = sizes["width"], sizes["height"]
        box = ours.Body.box(0, 0, width, height)
        return dataclasses.replace(box, diameter=math.sqrt(width**2 + height**2))


class Bar(ShapeBuilder):
    SHAPE_TYPE = ShapeType.BAR
    BAR_HEIGHT = shapes.BAR_THICKNESS

    @classmethod
    def default_sizes(cls, scale: float) -> dict[str, float]:
        return {"width": scale * SCENE_SIZE, "height": cls.BAR_HEIGHT}

    @classmethod
    def diameter_to_default_scale(cls, diameter: float) -> float:
        return math.sqrt(diameter**2 - cls.BAR_HEIGHT**2) / SCENE_SIZE

    @classmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        return dataclasses.replace(Box._body(sizes), kind="bar")


class StandingSticks(Bar):
    SHAPE_TYPE = ShapeType.STANDINGSTICKS
    ANGLE = shapes.STICKS_ANGLE

    @classmethod
    def default_sizes(cls, scale: float) -> dict[str, float]:
        return {"angle": cls.ANGLE, **super().default_sizes(scale)}

    @classmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        if (sizes["angle"], sizes["height"]) != (cls.ANGLE, cls.BAR_HEIGHT):
            raise UserError("Only the width of standing sticks can be changed.")
        return ours.Body.sticks(0, 0, sizes["width"])

    @classmethod
    def _phantom(cls, body: ours.Body) -> Polygon:
        falling, rising = body.polygons
        return (*rising[1:3], falling[3], falling[0], rising[3], rising[0], *falling[1:3])


class Jar(ShapeBuilder):
    SHAPE_TYPE = ShapeType.JAR

    @classmethod
    def default_sizes(cls, scale: float) -> dict[str, float]:
        if (height := scale * SCENE_SIZE) <= 1:
            raise UserError(f"A jar must be over a pixel high, so its scale cannot be {scale}.")
        mouth, base, thickness = shapes.jar_sizes(height)
        return {"height": height, "width": mouth, "thickness": thickness, "base_width": base}

    @classmethod
    def diameter_to_default_scale(cls, diameter: float) -> float:
        return shapes.jar_height(diameter) / SCENE_SIZE

    @classmethod
    def thickness_from_height(cls, height: float) -> float:
        return shapes.jar_sizes(height)[2]

    @classmethod
    def center_of_mass(cls, *args: Any, **kwargs: Any) -> Point:
        """Of the jar that `build` makes from the same arguments."""
        polygons = [
            _translation.points(each.polygon.vertices) for each in cls.build(*args, **kwargs)[0]
        ]
        return 0.0, shapes.centroid(polygons)[0][1]

    @classmethod
    def _body(cls, sizes: dict[str, float]) -> ours.Body:
        mouth, base, thickness = sizes["width"], sizes["base_width"], sizes["thickness"]
        return ours.Body.jar(0, 0, sizes["height"], mouth=mouth, base=base, thickness=thickness)

    @classmethod
    def _phantom(cls, body: ours.Body) -> Polygon:
        _, left, right = body.polygons
        return (left[0], left[1], right[3], right[0])


def get_builders() -> dict[str, type[ShapeBuilder]]:
    return {"ball": Ball, "box": Box, "bar": Bar, "standingsticks": StandingSticks, "jar": Jar}


def vertices_to_polygon(vertices: Polygon) -> _structs.Shape:
    return _structs.Shape(polygon=_structs.Polygon(_translation.vectors(vertices)))


def is_valid_convex_polygon(points: Sequence[_structs.Vector]) -> bool:
    return len(points) >= 3 and min(shapes.turns(_translation.points(points))) > 0


def compute_polygon_centroid(vertices: Polygon) -> tuple[Point, float]:
    return shapes.centroid([vertices])


def compute_union_of_polygons_centroid(polygons: Sequence[Polygon]) -> tuple[Point, float]:
    return shapes.centroid(polygons)


def compute_shape_diameter(shape: _structs.Shape) -> float:
    if shape.circle:
        return 2 * shape.circle.radius
    return shapes.diameter(_translation.points(shape.polygon.vertices))
