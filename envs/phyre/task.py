"""What a puzzle is made of. Lengths are in pixels, angles in radians, and y points up."""

import copy
import functools
import hashlib
import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

from envs.core.errors import UserError, check_choice
from envs.phyre import shapes
from envs.phyre.overlaps import misplacements
from envs.phyre.rules import (
    MAX_BALLS,
    MAX_DYNAMIC_BODIES,
    MAX_SHAPES,
    MAX_VERTICES,
    SCENE_SIZE,
    Color,
)
from envs.phyre.shapes import Point

MAX_LENGTH = 4 * SCENE_SIZE  # bound on every coordinate and radius
MIN_LENGTH = 0.05  # of a radius or an edge; the solver cannot resolve less
KINDS = ("ball", "bar", "jar", "sticks")

_OUR_MODULES = ("envs.phyre.", "agents.puzzle.", "phyre.")


class Bounds(NamedTuple):
    """An upright box, in the scene's coordinates."""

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
    """A circle (`radius`), or one or more convex `polygons` fixed to each other.

    Polygons are given in the body's own frame, counter-clockwise. `kind` and `diameter` only label
    a body in PHYRE's object features. Where they are left out, they follow from its shape.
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
            object.__setattr__(self, name, _number(name, getattr(self, name)))
        if not isinstance(self.dynamic, bool):
            raise UserError(f"dynamic must be true or false, not {self.dynamic!r}.")
        if self.kind is not None:
            check_choice("kind", self.kind, KINDS)
        object.__setattr__(self, "polygons", _polygons(self.polygons))
        if (self.radius is None) == (not self.polygons):
            raise UserError("A body needs either a radius or polygons, and not both.")
        if self.radius is not None:
            radius = _number("radius", self.radius)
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
        """A rectangle centred on (x, y)."""
        corners = shapes.rectangle(_number("width", width), _number("height", height))
        return cls(x, y, dynamic, angle, polygons=[corners])

    @classmethod
    def ball(cls, x: float, y: float, radius: float, *, dynamic: bool = False) -> "Body":
        """A circle centred on (x, y)."""
        return cls(x, y, dynamic, 0.0, radius, kind="ball", diameter=2 * _number("radius", radius))

    @classmethod
    def bar(
        cls, x: float, y: float, length: float, *, angle: float = 0.0, dynamic: bool = False
    ) -> "Body":
        """PHYRE's bar, 5.12 pixels thick, centred on (x, y)."""
        corners = shapes.rectangle(_size("length", length), shapes.BAR_THICKNESS)
        return cls(x, y, dynamic, angle, None, [corners], "bar", _bar_diameter(length))

    @classmethod
    def sticks(
        cls, x: float, y: float, length: float, *, angle: float = 0.0, dynamic: bool = False
    ) -> "Body":
        """PHYRE's two standing sticks, which cross at (x, y). Each is two thirds of `length` long."""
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
        """An open jar whose base is centred on (x, y).

        `mouth` and `base` are its outer widths, and `thickness` is that of its walls. Each defaults
        to PHYRE's for a jar of this height.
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
        """A copy at this `angle`, which is then moved so that its `bounds` have the given values.

        Give at most one of `left`, `right` and `center_x`, and one of `bottom`, `top` and `center_y`.
        """
        body = copy.copy(self)  # its polygons need no second check
        if angle is not None:
            object.__setattr__(body, "angle", _number("angle", angle))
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
                shift = _number(side, value) - getattr(bounds, side)
                object.__setattr__(body, axis, _number(axis, getattr(body, axis) + shift))
        return body

    def corners(self) -> list[list[Point]]:
        """Each polygon's vertices in the scene's coordinates."""
        turned = (shapes.turned(polygon, self.angle) for polygon in self.polygons)
        return [[(x + self.x, y + self.y) for x, y in polygon] for polygon in turned]

    @functools.cached_property
    def bounds(self) -> Bounds:
        """The smallest upright box around it: `left`, `bottom`, `right`, `top` and their centres."""
        if radius := self.radius:
            return Bounds(self.x - radius, self.y - radius, self.x + radius, self.y + radius)
        xs, ys = zip(*(corner for polygon in self.corners() for corner in polygon), strict=True)
        return Bounds(min(xs), min(ys), max(xs), max(ys))

    @property
    def shape_count(self) -> int:
        return len(self.polygons) or 1


@dataclass(frozen=True, eq=False)
class Task:
    """A scene, and the goal that `bodies[goal[0]]` comes to stay in touch with `bodies[goal[1]]`.

    The four walls are implied. The part of `id` before a colon names the task's template.
    `solutions` are actions that are known to solve it, of three numbers for each ball.
    """

    id: str
    bodies: Sequence[Body]
    goal: tuple[int, int]
    solutions: Sequence[Sequence[float]] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id:
            raise UserError(f"A task's id must be a non-empty string, not {self.id!r}.")
        if problem := self._problem():
            raise UserError(f"Task {self.id!r} {problem}.")
        object.__setattr__(self, "bodies", tuple(self.bodies))
        object.__setattr__(self, "goal", (int(self.goal[0]), int(self.goal[1])))
        object.__setattr__(self, "solutions", _actions(self.id, self.solutions))
        # The user cannot mend an official scene, or one that an agent derives for its training.
        if not sys._getframe(2).f_globals.get("__name__", "").startswith(_OUR_MODULES):
            warn_of_misplacements(self, stacklevel=4)

    def _problem(self) -> str | None:
        bodies, goal = self.bodies, self.goal
        if not isinstance(bodies, Sequence) or not all(isinstance(body, Body) for body in bodies):
            return "needs a list of Body objects as its bodies"
        check_size(self)
        if (
            not isinstance(goal, Sequence)
            or len(goal) != 2
            or not all(isinstance(index, Integral) and 0 <= index < len(bodies) for index in goal)
            or goal[0] == goal[1]
        ):
            return f"has no goal: give the indices of two of its {len(bodies)} bodies, not {goal!r}"
        if not bodies[goal[0]].dynamic:
            return "has a goal whose first body is static: put the body that moves first"
        return None

    @property
    def template(self) -> str:
        return template_of(self.id)

    @property
    def shape_count(self) -> int:
        return sum(body.shape_count for body in self.bodies)

    @property
    def colors(self) -> list[Color]:
        """Each body's colour, which follows from its role."""
        return role_colors(self)

    def digest(self) -> str:
        """Tells tasks apart by content, whatever their ids."""
        return hashlib.sha256(repr((self.bodies, self.goal)).encode()).hexdigest()[:12]


def role_colors(task: Task) -> list[Color]:
    roles = dict(zip(task.goal, (Color.GREEN, Color.BLUE), strict=True))
    return [
        roles.get(index, Color.GRAY)
        if body.dynamic
        else Color.PURPLE
        if index in roles
        else Color.BLACK
        for index, body in enumerate(task.bodies)
    ]


def check_size(task: Task) -> None:
    """The simulator's state has a fixed size."""
    for count, what, limit in (
        (task.shape_count, "shapes", MAX_SHAPES),
        (sum(body.dynamic for body in task.bodies), "dynamic bodies", MAX_DYNAMIC_BODIES),
    ):
        if count > limit:
            raise UserError(f"Task {task.id!r} has {count} {what}, over the limit of {limit}.")


def warn_of_misplacements(task: Task, stacklevel: int = 2) -> bool:
    """Returns whether there were any."""
    if found := list(misplacements(task.bodies)):
        listed = "; ".join(found[:3]) + (f"; and {len(found) - 3} more" if found[3:] else "")
        advice = "Keep each body within 0 to 256, and dynamic bodies clear of the others."
        warnings.warn(f"In task {task.id!r}, {listed}. {advice}", stacklevel=stacklevel)
    return bool(found)


def template_of(task_id: str) -> str:
    return task_id.partition(":")[0]


def _number(name: str, value: object) -> float:
    if not isinstance(value, float | Real) or isinstance(value, bool):
        raise UserError(f"{name} must be a number, not {value!r}.")
    if not -MAX_LENGTH <= value <= MAX_LENGTH:  # type: ignore[operator]
        raise UserError(f"{name} must be between -{MAX_LENGTH} and {MAX_LENGTH}, not {value!r}.")
    return float(value)


def _size(name: str, value: object) -> float:
    if (size := _number(name, value)) < MIN_LENGTH:
        raise UserError(f"{name} must be at least {MIN_LENGTH} pixels, not {value!r}.")
    return size


def _bar_diameter(length: float) -> float:
    return math.sqrt(length**2 + shapes.BAR_THICKNESS**2)


def _actions(task_id: str, actions: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    try:
        rows = tuple(tuple(_number("An action", value) for value in row) for row in actions)
        if all(len(row) in (3, 3 * MAX_BALLS) and 0 <= min(row) <= max(row) <= 1 for row in rows):
            return rows
    except (TypeError, ValueError):
        pass
    raise UserError(
        f"The solutions of task {task_id!r} must be a list of actions, each of three numbers from "
        "0 to 1 for a ball, or six for two."
    )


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
    points = tuple((_number("A vertex", x), _number("A vertex", y)) for x, y in vertices)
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


_MIDDLE, _WALL = SCENE_SIZE / 2, 5.0
WALLS = (
    Body.box(_MIDDLE, -_WALL / 2, SCENE_SIZE, _WALL),  # floor
    Body.box(-_WALL / 2, _MIDDLE, _WALL, SCENE_SIZE),  # left
    Body.box(_MIDDLE, SCENE_SIZE + _WALL / 2, SCENE_SIZE, _WALL),  # ceiling
    Body.box(SCENE_SIZE + _WALL / 2, _MIDDLE, _WALL, SCENE_SIZE),  # right
)
