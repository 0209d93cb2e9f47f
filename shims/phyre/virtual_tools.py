"""What the Virtual Tools template scripts use. Their scenes are 600 units wide."""

import itertools
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from envs.phyre.rules import SCENE_SIZE
from envs.phyre.shapes import Point, Polygon
from phyre.creator.creator import Body, TaskCreator

__all__ = [
    "PHYRE_SCALE",
    "VT_SCALE",
    "add_box",
    "add_container",
    "convert_phyre_tools_vertices",
    "flip_left_right",
    "segs2poly",
]

VT_SCALE = 600.0
PHYRE_SCALE = SCENE_SIZE


def convert_phyre_tools_vertices(verts_list: Polygon) -> list[Point]:
    return [(x * PHYRE_SCALE / VT_SCALE, y * PHYRE_SCALE / VT_SCALE) for x, y in verts_list]


def flip_left_right(coordinates: Any, maxX: float = VT_SCALE) -> Any:
    """Mirrors an x, a point, or a list of points, which is reversed to stay counter-clockwise."""
    if isinstance(coordinates, Real):
        return maxX - float(coordinates)
    if isinstance(coordinates[0], Real):
        mirrored = [maxX - float(coordinates[0]), coordinates[1]]
        return tuple(mirrored) if isinstance(coordinates, tuple) else mirrored
    return [flip_left_right(point, maxX) for point in coordinates[::-1]]


def add_box(pgw: TaskCreator, bbox: Sequence[float], dynamic: bool, flip_lr: bool = False) -> Body:
    """`bbox` is its left, bottom, right and top."""
    left, bottom, right, top = bbox
    if flip_lr:
        left, right = VT_SCALE - right, VT_SCALE - left
    corners = [(right, bottom), (right, top), (left, top), (left, bottom)]
    return pgw.add_convex_polygon(convert_phyre_tools_vertices(corners), dynamic)


def add_container(
    pgw: TaskCreator,
    points: Polygon,
    width: float,
    dynamic: bool,
    goal_container: bool = False,
    flip_lr: bool = False,
) -> tuple[Body | None, Body]:
    """Walls of this `width` through the points. Returns a goal bar inside or None, and the walls."""
    goal = None
    if goal_container:
        (left, low), (right, high) = points[1:3]
        box = (left + width / 2, low + 1.5 * width, right - width / 2, high + 2.5 * width)
        goal = add_box(pgw, box, False, flip_lr)
    walls = segs2poly(flip_left_right(points) if flip_lr else points, width / 2)
    return goal, pgw.add_multipolygons([*map(convert_phyre_tools_vertices, walls)], dynamic)


def segs2poly(seglist: Polygon, r: float) -> list[list[Point]]:
    """A quadrilateral around each segment of a line, whose corners are `r` away along the axes."""
    points = np.array(seglist, float)
    along = np.diff(points, axis=0)
    normals = along[:, ::-1] * (-1, 1) / np.hypot(*along.T)[:, None]
    ends = [
        np.sign(normal) * ((1, 0) if abs(normal[0]) >= abs(normal[1]) else (0, 1))
        for normal in normals[[0, -1]]
    ]
    offsets = r * np.array([ends[0], *np.sign(normals[:-1] + normals[1:]), ends[1]])
    sides = zip((points + offsets).tolist(), (points - offsets).tolist(), strict=True)
    return [
        [tuple(end[1]), tuple(end[0]), tuple(start[0]), tuple(start[1])]
        for start, end in itertools.pairwise(sides)
    ]
