"""Turns the official wheel into a few flat arrays."""

import lzma
import zipfile
from pathlib import Path

import numpy as np

from envs.phyre.data import pickles, thrift
from envs.phyre.rules import BALLS_PER_TIER, MAX_BALLS, MAX_VERTICES, WALL_COUNT
from envs.phyre.task import template_of

_TIERS = {"BALL": "ball", "TWO_BALLS": "two_balls", "VIRTUAL_TOOLS": "tools"}

# A task's bodies, and a body's polygons, are the rows [first, end) of their own array.
_RANGE = [("first", "i4"), ("end", "i4")]
_TASK = np.dtype([("id", "U9"), ("tier", "U9"), ("goal", "i4", 2), *_RANGE])
_BODY = np.dtype(
    [
        *[(name, "f8") for name in ("x", "y", "angle", "radius", "diameter")],
        ("dynamic", "?"),
        ("kind", "u1"),
        *_RANGE,
    ]
)
_POLYGON = np.dtype([("count", "u1"), ("vertices", "f8", (MAX_VERTICES, 2))])
_SOLUTION = np.dtype(
    [("task", "i4"), ("balls", "u1"), ("stable", "?"), ("action", "f8", 3 * MAX_BALLS)]
)

# Thrift field ids of the official structs.
_ID, _SCENE, _SUBJECT, _TARGET, _DESCRIPTION, _TIER = 1, 2, 3, 4, 6, 9
_POSITION, _TYPE, _ANGLE, _SHAPES, _KIND, _DIAMETER = 1, 2, 3, 4, 6, 7
_AS_POLYGON, _AS_CIRCLE = 1, 2
_ONLY_FIELD = 1  # a collection's tasks, a scene's bodies, a polygon's vertices, a circle's radius
_X, _Y = 1, 2
_DYNAMIC = 2


def task_files(wheel_path: Path) -> list[bytes]:
    """Each is a Thrift `TaskCollection`."""
    with zipfile.ZipFile(wheel_path) as wheel:
        names = (f"phyre/data/generated_tasks/{name}.bin.lzma" for name in ("tasks", "tasks01"))
        return [lzma.decompress(wheel.read(name)) for name in names]


def convert(wheel_path: Path) -> dict[str, np.ndarray]:
    every = (task for file in task_files(wheel_path) for task in thrift.decode(file)[_ONLY_FIELD])
    tasks = sorted((task for task in every if task[_TIER] in _TIERS), key=lambda task: task[_ID])
    with zipfile.ZipFile(wheel_path) as wheel:
        solutions = _solutions(wheel, [task[_ID] for task in tasks])
    descriptions = np.array([task[_DESCRIPTION] for task in tasks], dtype="S")
    return _geometry(tasks) | {"solutions": solutions, "descriptions": descriptions}


def _geometry(tasks: list[thrift.Fields]) -> dict[str, np.ndarray]:
    task_rows: list[tuple[object, ...]] = []
    bodies: list[tuple[object, ...]] = []
    polygons: list[tuple[object, ...]] = []
    for task in tasks:
        first_body = len(bodies)
        for body in task[_SCENE][_ONLY_FIELD][WALL_COUNT:]:
            first_polygon, radius = len(polygons), 0.0
            for shape in body[_SHAPES]:
                if _AS_CIRCLE in shape:
                    radius = shape[_AS_CIRCLE][_ONLY_FIELD]
                else:
                    points = [(point[_X], point[_Y]) for point in shape[_AS_POLYGON][_ONLY_FIELD]]
                    polygons.append((len(points), (points * 2)[:MAX_VERTICES]))
            pose = (body[_POSITION][_X], body[_POSITION][_Y], body[_ANGLE])
            labels = (body.get(_DIAMETER, 0.0), body[_TYPE] == _DYNAMIC, body.get(_KIND, 0))
            bodies.append((*pose, radius, *labels, first_polygon, len(polygons)))
        goal = (task[_SUBJECT] - WALL_COUNT, task[_TARGET] - WALL_COUNT)
        task_rows.append((task[_ID], _TIERS[task[_TIER]], goal, first_body, len(bodies)))
    return {
        "tasks": np.array(task_rows, _TASK),
        "bodies": np.array(bodies, _BODY),
        "polygons": np.array(polygons, _POLYGON),
    }


def _solutions(wheel: zipfile.ZipFile, task_ids: list[str]) -> np.ndarray:
    published = {}
    for template in dict.fromkeys(map(template_of, task_ids)):
        with lzma.open(wheel.open(f"phyre/data/evaluations/{template}.lzma")) as stream:
            published.update(pickles.load(stream)["eval_stats"])
    return np.array(
        [
            (row, balls, key == "solutions", (action * MAX_BALLS)[: 3 * MAX_BALLS])
            for row, task_id in enumerate(task_ids)
            for tier, balls in BALLS_PER_TIER.items()
            for key in ("solutions", "unstable_solutions")
            for action in published.get(task_id, {}).get(tier, {}).get(key, [])
        ],
        _SOLUTION,
    )
