"""The `C` that a task script is given."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from envs import phyre as ours
from envs.core.errors import UserError, check_choice, check_number
from envs.phyre import shapes
from envs.phyre.body import MAX_LENGTH
from envs.phyre.rules import MAX_VERTICES, WALL_COUNT
from envs.phyre.task import WALLS
from phyre import _structs
from phyre._structs import SpatialRelationship
from phyre.creator import constants
from phyre.creator.body import Body
from phyre.creator.constants import SCENE_WIDTH, SolutionTier
from phyre.creator.shapes import get_builders, vertices_to_polygon

__all__ = ["Body", "TaskCreator"]

_RELATIONS = SpatialRelationship._VALUES_TO_NAMES
_BENCHMARK_TYPES = ("ball", "bar", "jar", "standingsticks")


class TaskCreator:
    """Collects bodies and a goal into `task`. Lengths are in pixels, and angles in degrees."""

    SolutionTier = SolutionTier
    SpatialRelationship = SpatialRelationship

    def __init__(self) -> None:
        self.scene = _structs.Scene(bodies=[])
        self.body_list: list[Body] = []
        self.bottom_wall, self.left_wall, self.top_wall, self.right_wall = (
            self._append(Body(wall, name))
            for wall, name in zip(WALLS, constants.WALL_TYPES, strict=True)
        )
        self.task: Any = _structs.Task(
            "custom", self.scene, -1, -1, [SpatialRelationship.NONE], tier=SolutionTier.GENERAL.name
        )

    def add(self, string_arg: str, scale: float = 0.5, **set_kwargs: Any) -> Body:
        """Adds a body such as "dynamic ball" or "static purple bar". Keywords go to `Body.set`."""
        words = string_arg.split()
        if len(words) not in (2, 3) or words[0] not in constants.DYNAMIC_VALUES:
            raise UserError(
                f"Cannot add {string_arg!r}. Write dynamic or static, then a colour if you like, "
                "then a shape, as in 'dynamic ball'."
            )
        body = self._add_scaled(words[-1], scale, words[0] == "dynamic")
        return (body.set_color(words[1]) if len(words) == 3 else body).set(**set_kwargs)

    def add_default_ball(self, scale: float, dynamic: bool = True) -> Body:
        return self._add_scaled("ball", scale, dynamic)

    def add_default_bar(self, scale: float, dynamic: bool = False) -> Body:
        return self._add_scaled("bar", scale, dynamic)

    def add_default_box(self, scale: float, dynamic: bool = True) -> Body:
        return self._add_scaled("box", scale, dynamic)

    def add_default_jar(self, scale: float, dynamic: bool = True) -> Body:
        return self._add_scaled("jar", scale, dynamic)

    def add_ball(self, radius: float, dynamic: bool = True) -> Body:
        return self._add_sized("ball", {"radius": radius}, dynamic)

    def add_box(self, width: float, height: float, dynamic: bool = True) -> Body:
        return self._add_sized("box", {"width": width, "height": height}, dynamic)

    def add_jar(
        self,
        base_width: float = 50,
        width: float = 50,
        height: float = 100,
        thickness: float = 10,
        dynamic: bool = True,
    ) -> Body:
        sizes = {"base_width": base_width, "width": width, "height": height, "thickness": thickness}
        return self._add_sized("jar", sizes, dynamic)

    def add_convex_polygon(self, vertices: shapes.Polygon, dynamic: bool = True) -> Body:
        """The vertices are in the scene's coordinates, counter-clockwise."""
        return self.add_multipolygons([vertices], dynamic).set_object_type("poly")

    def add_multipolygons(self, polygons: Sequence[shapes.Polygon], dynamic: bool = True) -> Body:
        """One body of several convex polygons. Its origin is their centroid."""
        pieces = [piece for polygon in polygons for piece in _split(polygon)]
        checked = ours.Body(0, 0, polygons=pieces).polygons
        (x, y), _ = shapes.centroid(checked)
        centered = [[(across - x, up - y) for across, up in piece] for piece in checked]
        body = ours.Body(x, y, bool(dynamic), 0, None, centered, None, shapes.diameter(polygons[0]))
        return self._append(Body(body, "compound"))

    def update_task(
        self,
        body1: Body,
        body2: Body,
        relationships: Sequence[int],
        phantom_vertices: shapes.Polygon | None = None,
        description: str | None = None,
    ) -> None:
        """Sets the goal. Without a `description`, it colours the bodies by role and writes one."""
        if not isinstance(relationships, Sequence) or len(relationships) != 1:
            raise UserError("Give one relationship in a list: [C.SpatialRelationship.TOUCHING].")
        check_choice("relationship", relation := relationships[0], _RELATIONS)
        if body1 is body2 or body1 not in self.body_list or body2 not in self.body_list:
            raise UserError("A goal needs two different bodies that were added to this task.")
        if not (body1.dynamic or body2.dynamic):
            raise UserError("Both bodies of the goal are static. Make one of them dynamic.")
        if relation == SpatialRelationship.LEFT_OF:
            body1, body2, relation = body2, body1, SpatialRelationship.RIGHT_OF
        if description is None:
            self._color_by_role(body1, body2)
            verb = _RELATIONS[relation].lower()
            description = f"Make sure the {body1.description} is {verb} the {body2.description}."
        self.task.bodyId1, self.task.bodyId2 = map(self.body_list.index, (body1, body2))
        self.task.relationships, self.task.description = [relation], description
        if phantom_vertices is not None:
            self.task.phantomShape = vertices_to_polygon(phantom_vertices)

    def set_meta(self, tier: constants.SolutionTier | str) -> None:
        name = tier.name if isinstance(tier, SolutionTier) else tier
        check_choice("tier", name, SolutionTier.__members__)
        self.task.tier = name

    def check_task(self) -> None:
        """A task needs a goal. In the benchmark's tiers, it must also be like the benchmark's."""
        task = self.task
        if task.bodyId1 < 0:
            raise UserError("The task has no goal. Call C.update_task.")
        if task.tier not in constants.BENCHMARK_TIERS:
            return
        touching = task.relationships == [SpatialRelationship.TOUCHING]
        if not touching or min(task.bodyId1, task.bodyId2) < WALL_COUNT:
            raise UserError(f"A {task.tier} task needs a TOUCHING goal, and no wall in its goal.")
        for body in self.body_list[WALL_COUNT:]:
            if body.object_type not in _BENCHMARK_TYPES:
                raise UserError(
                    f"A {task.tier} task cannot hold a {body.object_type}. Use the shapes "
                    f"{', '.join(_BENCHMARK_TYPES)}, or the tier GENERAL."
                )

    def _add_scaled(self, shape: str, scale: float, dynamic: bool) -> Body:
        check_choice("shape", shape, get_builders())
        largest = MAX_LENGTH / SCENE_WIDTH - 0.01 if shape == "bar" else 1
        check_number(f"The scale of a {shape}", scale, 0, largest)
        return self._add_sized(shape, get_builders()[shape].default_sizes(scale), dynamic)

    def _add_sized(self, shape: str, sizes: dict[str, float], dynamic: bool) -> Body:
        builder = get_builders()[shape]
        body = builder._body(sizes)
        body = dataclasses.replace(body, dynamic=True) if dynamic else body
        return self._append(Body(body, shape, builder._phantom(body)))

    def _append(self, body: Body) -> Body:
        self.body_list.append(body)
        self.scene.bodies.append(body._thrift_body)
        return body

    def _color_by_role(self, body1: Body, body2: Body) -> None:
        for body in self.body_list:
            body.set_color("gray" if body.dynamic else "black")
        for body, color in ((body1, "green"), (body2, "blue")):
            if body.object_type not in constants.WALL_TYPES:
                body.set_color(color if body.dynamic else "purple")


def _split(polygon: shapes.Polygon) -> list[shapes.Polygon]:
    """A fan of pieces with no more vertices than the simulator takes."""
    if len(polygon) <= MAX_VERTICES:
        return [polygon]
    if min(shapes.turns(polygon)) <= 0:
        raise UserError(f"The polygon {polygon} must be convex and counter-clockwise.")
    starts = range(1, len(polygon) - 1, MAX_VERTICES - 2)
    return [[polygon[0], *polygon[start : start + MAX_VERTICES - 1]] for start in starts]
