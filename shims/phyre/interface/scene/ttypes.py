"""Scenes, their bodies, and what a player adds."""

from phyre._structs import (
    AbsoluteConvexPolygon,
    Body,
    BodyType,
    Circle,
    CircleWithPosition,
    IntVector,
    Polygon,
    Scene,
    Shape,
    ShapeType,
    UserInput,
    UserInputStatus,
    Vector,
)

__all__ = [
    "AbsoluteConvexPolygon",
    "Body",
    "BodyType",
    "Circle",
    "CircleWithPosition",
    "IntVector",
    "Polygon",
    "Scene",
    "Shape",
    "ShapeType",
    "UserInput",
    "UserInputStatus",
    "Vector",
]
