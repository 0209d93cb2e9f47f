"""From the official structs to physzoo's tasks, and back. Structs are read anew each time, since
scripts edit them in place.
"""

import dataclasses
import functools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from envs import phyre as ours
from envs.core.errors import UserError, check_choice
from envs.phyre.body import KINDS, MAX_LENGTH
from envs.phyre.data import catalog
from envs.phyre.general.additions import Additions
from envs.phyre.general.goals import NO_GOAL, GeneralTask, Relation
from envs.phyre.geometry import CACHED_TASKS
from envs.phyre.rules import SCENE_SIZE, WALL_COUNT, Color
from envs.phyre.shapes import Point, Polygon, diameter
from envs.phyre.task import WALLS
from phyre import _structs
from phyre._serialization import deserialize

AnyTask = _structs.Task | ours.Task | bytes

_LIGHT_RED = len(Color)  # only the viewer shows it, so such a body has the colour of its role
_KINDS = (None, *KINDS)
_TIERS = {"ball": "BALL", "two_balls": "TWO_BALLS", "tools": "VIRTUAL_TOOLS"}
_WALLS = tuple((wall.x, wall.y, False, 0.0, None, wall.polygons) for wall in WALLS)
_LABELLED_WALLS = [dataclasses.replace(wall, diameter=diameter(wall.polygons[0])) for wall in WALLS]


def wall_structs() -> list[_structs.Body]:
    return [body_struct(wall, Color.BLACK) for wall in _LABELLED_WALLS]


def task_struct(task: ours.Task) -> _structs.Task:
    scene = _structs.Scene([*wall_structs(), *map(body_struct, task.bodies, task.colors)])
    first, second = (WALL_COUNT + index for index in task.goal)
    struct = _structs.Task(task.id, scene, first, second, [Relation.TOUCHING.value], tier="GENERAL")
    if catalog.is_official(task):
        struct.description = catalog.description_of(task.id)
        struct.tier = _TIERS[catalog.tier_of(task.id)]
    return struct


def body_struct(body: ours.Body, color: int, pose: Sequence[float] | None = None) -> _structs.Body:
    x, y, angle = pose or (body.x, body.y, body.angle)
    kind = _structs.BodyType.DYNAMIC if body.dynamic else _structs.BodyType.STATIC
    labels = int(color), _KINDS.index(body.kind), body.diameter
    return _structs.Body(_structs.Vector(x, y), kind, angle, shape_structs(body), *labels)


def shape_structs(body: ours.Body) -> list[_structs.Shape]:
    if body.radius:
        return [_structs.Shape(circle=_structs.Circle(body.radius))]
    return [_structs.Shape(_structs.Polygon(vectors(polygon))) for polygon in body.polygons]


def vectors(points: Iterable[Point]) -> list[_structs.Vector]:
    return [_structs.Vector(x, y) for x, y in points]


def points(vertices: Iterable[_structs.Vector]) -> Polygon:
    return tuple((vertex.x, vertex.y) for vertex in vertices)


def read_task(task: AnyTask, *, with_user_input: bool = False) -> GeneralTask:
    """Unless `with_user_input`, what a player has added to the scene is left out."""
    if isinstance(task, bytes | ours.Task):
        return _read_immutable(task)
    if not isinstance(task, _structs.Task):
        raise UserError(f"Pass a task from phyre.loader, not a {type(task).__name__}.")
    if task.bodyId1 is None or task.bodyId2 is None or task.bodyId1 < 0 or not task.relationships:
        raise UserError(f"Task {task.taskId!r} has no goal. Call C.update_task.")
    if task.bodyId1 == task.bodyId2:
        raise UserError(f"The goal of task {task.taskId!r} must name two different bodies.")
    for relation in task.relationships:
        check_choice("relationship", relation, range(len(Relation)))
    goal = (task.bodyId1 - WALL_COUNT, task.bodyId2 - WALL_COUNT)
    region = points(task.phantomShape.polygon.vertices) if task.phantomShape else None
    rows = _inside_walls(_rows(task.scene, with_user_input))
    return _general(task.taskId, rows, goal, tuple(task.relationships), region)


def read_scene(scene: _structs.Scene, *, with_user_input: bool = True) -> GeneralTask:
    """As a task that is never solved."""
    return _general("scene", _inside_walls(_rows(scene, with_user_input)))


def read_still_scene(scene: _structs.Scene) -> GeneralTask:
    """For drawing, which needs no walls."""
    return _general("scene", tuple(row for row in _rows(scene, True) if row[:6] not in _WALLS))


def benchmark_task(struct: _structs.Task) -> ours.Task:
    task = read_task(struct)
    if not task.is_touching:
        raise UserError(
            f"The goal of task {task.id!r} is {task.relations[0].name}, and the envs take only "
            "TOUCHING. Set that with update_task."
        )
    if min(task.goal) < 0:
        raise UserError(
            f"The goal of task {task.id!r} is a wall, which the envs do not take. Lay a static bar "
            "along that wall, and make the bar the goal."
        )
    return ours.Task(task.id, task.bodies, task.goal)


def user_input_struct(additions: Additions) -> _structs.UserInput:
    polygons = [_structs.AbsoluteConvexPolygon(vectors(each)) for each in additions.polygons]
    balls = [
        _structs.CircleWithPosition(_structs.Vector(x, y), radius)
        for x, y, radius in additions.balls.tolist()
    ]
    return _structs.UserInput(polygons, balls, [])


def read_user_input(user_input: Any) -> Additions:
    """From a `UserInput`, or from the triple (points, rectangles, balls)."""
    if isinstance(user_input, _structs.UserInput):
        drawn = user_input.flattened_point_list
        polygons = tuple(points(each.vertices) for each in user_input.polygons or ())
        given = [(ball.position.x, ball.position.y, ball.radius) for ball in user_input.balls or ()]
    else:
        drawn, rectangles, given = user_input
        polygons = tuple(rows_of(rectangles, "rectangle", 4, 2).tolist())
    if drawn is not None and len(drawn):
        warnings.warn("As in the official PHYRE 0.2.2, drawn points add nothing.", stacklevel=1)
    balls = rows_of(given, "ball", 3).astype(np.float32)
    if not all(radius > 0 and math.isfinite(x + y + radius) for x, y, radius in balls.tolist()):
        raise UserError(
            f"A ball needs a finite position and a positive radius, not {balls.tolist()}."
        )
    return Additions(balls, polygons)


def rows_of(numbers: Any, what: str, *shape: int) -> np.ndarray:
    """Scripts give these flat or nested."""
    try:
        return np.array([] if numbers is None else numbers, np.float64).reshape(-1, *shape)
    except (TypeError, ValueError):
        raise UserError(f"A {what} is {math.prod(shape)} numbers, unlike {numbers!r}.") from None


@functools.lru_cache(CACHED_TASKS)
def _read_immutable(task: bytes | ours.Task) -> GeneralTask:
    if isinstance(task, bytes):
        return read_task(deserialize(_structs.Task(), task))
    return GeneralTask(task.id, task.bodies, task.goal, own_colors=task.colors)


def _rows(scene: _structs.Scene, with_user_input: bool) -> tuple[tuple, ...]:
    """For each body, the fields of `envs.phyre.Body` and then its colour."""
    if not isinstance(scene, _structs.Scene):
        raise UserError(f"Pass a scene, such as task.scene, and not a {type(scene).__name__}.")
    if (scene.width, scene.height) != (SCENE_SIZE, SCENE_SIZE):
        raise UserError(f"A scene is {SCENE_SIZE} pixels wide and high, and cannot be resized.")
    added = scene.user_input_bodies if with_user_input else None
    return tuple(
        (
            body.position.x,
            body.position.y,
            body.bodyType == _structs.BodyType.DYNAMIC,
            body.angle if abs(body.angle) <= MAX_LENGTH else body.angle % math.tau,
            next((shape.circle.radius for shape in body.shapes if shape.circle), None),
            tuple(points(shape.polygon.vertices) for shape in body.shapes if shape.polygon),
            _KINDS[body.shapeType or 0],
            body.diameter or 0.0,
            body.color or 0,
        )
        for body in (*(scene.bodies or ()), *(added or ()))
    )


def _inside_walls(rows: tuple[tuple, ...]) -> tuple[tuple, ...]:
    if tuple(row[:6] for row in rows[:WALL_COUNT]) != _WALLS:
        raise UserError(
            "A scene can be simulated only if its first four bodies are PHYRE's walls, unchanged. "
            "Start from an official task or a TaskCreator, and add static bodies of your own."
        )
    return rows[WALL_COUNT:]


@functools.lru_cache(CACHED_TASKS)
def _general(
    task_id: str,
    rows: tuple[tuple, ...],
    goal: tuple[int, int] = NO_GOAL,
    relations: tuple[int, ...] = (Relation.TOUCHING,),
    region: Polygon | None = None,
) -> GeneralTask:
    bodies, colors = tuple(ours.Body(*row[:-1]) for row in rows), [row[-1] for row in rows]
    for color in colors:
        check_choice("colour code", color, range(_LIGHT_RED + 1))
    colors = [0 if color == _LIGHT_RED else color for color in colors]
    return GeneralTask(task_id, bodies, goal, (), tuple(map(Relation, relations)), region, colors)
