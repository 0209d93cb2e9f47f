"""The rigid bodies of a scene. Lengths are in pixels, angles in radians, and y points up."""

import copy
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from envs.core.errors import UserError, check_choice
from envs.phyre import shapes
from envs.phyre.rules import MAX_SHAPES, MAX_VERTICES, SCENE_SIZE
from envs.phyre.shapes import Point

MAX_LENGTH = 4 * SCENE_SIZE  # bound on every coordinate and radius
MIN_LENGTH = 0.05  # of a radius or an edge; the solver cannot resolve less
KINDS = ("ball", "bar", "jar", "sticks")


class Bounds(NamedTuple):
    """An axis-aligned box, in the scene's pixels."""

    left: float
    bottom: float
    right: float
    top: float

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def center_y(self) -> float:
        return (self.bottom + self.top) / 2


@dataclass(frozen=True)
class Body:
    """A rigid body in a PHYRE scene: one circle, or convex polygons that are fixed to each other.

    Lengths are in pixels, angles are in radians counter-clockwise, and y points up. Every number
    must be between -1,024 and 1,024, and every radius and edge at least 0.05 pixels long. A body is
    immutable. The class methods build the usual shapes, and `placed` lines a body up with others.

    Args:
        x: Horizontal position of the body's origin. The scene spans 0 to 256.
        y: Height of the body's origin above the floor. The scene spans 0 to 256.
        dynamic: Whether the body moves. A static body stays where it is put.
        angle: Rotation of the body about its origin.
        radius: Radius of a circle around the origin. Give either `radius` or `polygons`.
        polygons: Convex polygons, each a list of 3 or 4 vertices (x, y) in counter-clockwise order.
            The vertices are relative to the body's origin, before the rotation by `angle`.
        kind: The shape that the official object features (`phyre.FeaturizedObjects`) report:
            `ball`, `bar`, `jar` or `sticks`. It does not affect the simulation. With None and no
            `diameter`, a circle is reported as a ball, and polygons as the bar that spans them.
        diameter: The size that the official object features report. 0 measures it from the shape.
    """

    x: float
    y: float
    dynamic: bool = False
    angle: float = 0.0
    radius: float | None = None
    polygons: Sequence[Sequence[Point]] = ()
    kind: str | None = None
    diameter: float = 0.0

    def __post_init__(self) -> None:
        for name in ("x", "y", "angle", "diameter"):
            object.__setattr__(self, name, checked_number(name, getattr(self, name)))
        if not isinstance(self.dynamic, bool):
            raise UserError(f"dynamic must be true or false, not {self.dynamic!r}.")
        if self.kind is not None:
            check_choice("kind", self.kind, KINDS)
        object.__setattr__(self, "polygons", _polygons(self.polygons))
        if (self.radius is None) == (not self.polygons):
            raise UserError("A body needs either a radius or polygons, and not both.")
        if self.radius is not None:
            radius = checked_number("radius", self.radius)
            if radius < MIN_LENGTH:
                raise UserError(f"Degenerate circle: the radius must be at least {MIN_LENGTH}.")
            object.__setattr__(self, "radius", radius)

    @classmethod
    def box(
        cls,
        x: float,
        y: float,
        width: float,
        height: float,
        *,
        angle: float = 0.0,
        dynamic: bool = False,
    ) -> "Body":
        """Makes a rectangle.

        Args:
            x: Horizontal position of the centre, in pixels.
            y: Height of the centre, in pixels.
            width: Width before the rotation, in pixels.
            height: Height before the rotation, in pixels.
            angle: Rotation about (x, y), in radians counter-clockwise.
            dynamic: Whether the body moves.

        Returns:
            The new body.
        """
        corners = shapes.rectangle(checked_number("width", width), checked_number("height", height))
        return cls(x, y, dynamic, angle, polygons=[corners])

    @classmethod
    def ball(cls, x: float, y: float, radius: float, *, dynamic: bool = False) -> "Body":
        """Makes a circle.

        Args:
            x: Horizontal position of the centre, in pixels.
            y: Height of the centre, in pixels.
            radius: Radius in pixels.
            dynamic: Whether the body moves.

        Returns:
            The new body.
        """
        return cls(
            x, y, dynamic, 0.0, radius, kind="ball", diameter=2 * checked_number("radius", radius)
        )

    @classmethod
    def bar(
        cls, x: float, y: float, length: float, *, angle: float = 0.0, dynamic: bool = False
    ) -> "Body":
        """Makes PHYRE's standard bar, a rectangle that is 5.12 pixels thick.

        Args:
            x: Horizontal position of the centre, in pixels.
            y: Height of the centre, in pixels.
            length: Length in pixels. At an angle of 0 the bar is horizontal.
            angle: Rotation about (x, y), in radians counter-clockwise.
            dynamic: Whether the body moves.

        Returns:
            The new body.
        """
        corners = shapes.rectangle(_size("length", length), shapes.BAR_THICKNESS)
        return cls(x, y, dynamic, angle, None, [corners], "bar", _bar_diameter(length))

    @classmethod
    def sticks(
        cls, x: float, y: float, length: float, *, angle: float = 0.0, dynamic: bool = False
    ) -> "Body":
        """Makes PHYRE's standing sticks, two thin bars that cross each other.

        Args:
            x: Horizontal position of the point where the sticks cross, in pixels.
            y: Height of the point where the sticks cross, in pixels.
            length: Size in pixels, as PHYRE measures it. Each stick is two thirds of this long.
            angle: Rotation about (x, y), in radians counter-clockwise.
            dynamic: Whether the body moves.

        Returns:
            The new body.
        """
        polygons = shapes.sticks(_size("length", length))
        return cls(x, y, dynamic, angle, None, polygons, "sticks", _bar_diameter(length))

    @classmethod
    def jar(
        cls,
        x: float,
        y: float,
        height: float,
        *,
        mouth: float | None = None,
        base: float | None = None,
        thickness: float | None = None,
        angle: float = 0.0,
        dynamic: bool = False,
    ) -> "Body":
        """Makes an open jar, which has a base and two sloping walls.

        Args:
            x: Horizontal position of the centre of the base, in pixels.
            y: Height of the centre of the base, in pixels.
            height: Outer height in pixels.
            mouth: Outer width at the top, in pixels. None uses PHYRE's width for this height.
            base: Outer width at the bottom, in pixels. None uses PHYRE's width for this height.
            thickness: Thickness of the base and walls, in pixels. None uses PHYRE's for this height.
            angle: Rotation about (x, y), in radians counter-clockwise.
            dynamic: Whether the body moves.

        Returns:
            The new body.
        """
        standard = shapes.jar_sizes(_size("height", height))
        given = {"mouth": mouth, "base": base, "thickness": thickness}
        mouth, base, thickness = (
            _size(name, default if value is None else value)
            for (name, value), default in zip(given.items(), standard, strict=True)
        )
        polygons, width = shapes.jar(height, mouth, base, thickness), (mouth + base) / 2
        return cls(x, y, dynamic, angle, None, polygons, "jar", math.sqrt(width**2 + height**2))

    def placed(
        self,
        *,
        angle: float | None = None,
        left: float | None = None,
        right: float | None = None,
        center_x: float | None = None,
        bottom: float | None = None,
        top: float | None = None,
        center_y: float | None = None,
    ) -> "Body":
        """Makes a copy of the body that is turned, and then moved to line up its `bounds`.

        Give at most one of `left`, `right` and `center_x`, and at most one of `bottom`, `top` and
        `center_y`. Whatever is left at None stays as it is.

        Args:
            angle: The copy's angle, in radians counter-clockwise.
            left: The x of the copy's leftmost point, in pixels.
            right: The x of the copy's rightmost point.
            center_x: The x halfway between those two points.
            bottom: The y of the copy's lowest point, in pixels.
            top: The y of the copy's highest point.
            center_y: The y halfway between those two points.

        Returns:
            The copy.
        """
        body = copy.copy(self)  # its polygons need no second check
        if angle is not None:
            object.__setattr__(body, "angle", checked_number("angle", angle))
            vars(body).pop("bounds", None)
        bounds = body.bounds
        del vars(body)["bounds"]
        for axis, sides in (
            ("x", {"left": left, "right": right, "center_x": center_x}),
            ("y", {"bottom": bottom, "top": top, "center_y": center_y}),
        ):
            given = {side: value for side, value in sides.items() if value is not None}
            if len(given) > 1:
                raise UserError(f"{' and '.join(given)} both set the body's {axis}. Give one.")
            for side, value in given.items():
                shift = checked_number(side, value) - getattr(bounds, side)
                object.__setattr__(body, axis, checked_number(axis, getattr(body, axis) + shift))
        return body

    def corners(self) -> list[list[Point]]:
        """Works out where the body's polygons are in the scene.

        Returns:
            A list of vertices (x, y) for each polygon, in the scene's pixels. A circle has none.
        """
        turned = (shapes.turned(polygon, self.angle) for polygon in self.polygons)
        return [[(x + self.x, y + self.y) for x, y in polygon] for polygon in turned]

    @functools.cached_property
    def bounds(self) -> Bounds:
        """The smallest axis-aligned box around the body, in the scene's pixels.

        It has the fields `left`, `bottom`, `right`, `top`, `center_x` and `center_y`.
        """
        if radius := self.radius:
            return Bounds(self.x - radius, self.y - radius, self.x + radius, self.y + radius)
        xs, ys = zip(*(corner for polygon in self.corners() for corner in polygon), strict=True)
        return Bounds(min(xs), min(ys), max(xs), max(ys))

    @property
    def shape_count(self) -> int:
        """The number of convex shapes in the body: its polygons, or 1 for a circle."""
        return len(self.polygons) or 1


def checked_number(name: str, value: object) -> float:
    if not isinstance(value, float | Real) or isinstance(value, bool):
        raise UserError(f"{name} must be a number, not {value!r}.")
    if not -MAX_LENGTH <= value <= MAX_LENGTH:  # type: ignore[operator]
        raise UserError(f"{name} must be between -{MAX_LENGTH} and {MAX_LENGTH}, not {value!r}.")
    return float(value)


def _size(name: str, value: object) -> float:
    if (size := checked_number(name, value)) < MIN_LENGTH:
        raise UserError(f"{name} must be at least {MIN_LENGTH} pixels, not {value!r}.")
    return size


def _bar_diameter(length: float) -> float:
    return math.sqrt(length**2 + shapes.BAR_THICKNESS**2)


def _polygons(polygons: Sequence[Sequence[Point]]) -> tuple[tuple[Point, ...], ...]:
    try:
        if len(polygons) > MAX_SHAPES:
            raise UserError(f"{len(polygons)} polygons are over the limit of {MAX_SHAPES}.")
        return tuple(_polygon(vertices) for vertices in polygons)
    except UserError:
        raise
    except (TypeError, ValueError):
        raise UserError("polygons must be a list of polygons, each a list of [x, y].") from None


def _polygon(vertices: Sequence[Point]) -> tuple[Point, ...]:
    points = tuple(
        (checked_number("A vertex", x), checked_number("A vertex", y)) for x, y in vertices
    )
    if not 3 <= len(points) <= MAX_VERTICES:
        raise UserError(
            f"A polygon needs 3 to {MAX_VERTICES} vertices, not {len(points)}. "
            "Make a larger shape from several polygons."
        )
    shortest = min(math.dist(points[i], points[i - 1]) for i in range(len(points)))
    turns = shapes.turns(points)
    if shortest < MIN_LENGTH or any(math.isclose(turn, 0, abs_tol=1e-4) for turn in turns):
        raise UserError(f"Degenerate polygon {points}: vertices coincide or lie on one line.")
    if max(turns) < 0:
        raise UserError(f"Clockwise polygon {points}: reverse the order of its vertices.")
    if min(turns) < 0:
        raise UserError(f"Concave polygon {points}: split it into convex ones.")
    return points
