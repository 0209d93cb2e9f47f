"""Any number of balls and convex polygons that a player adds to a scene."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from envs.phyre import shapes
from envs.phyre.actions import have_room
from envs.phyre.body import Body
from envs.phyre.general.goals import GeneralTask
from envs.phyre.geometry import Geometry, obstacles_of
from envs.phyre.overlaps import polygons_overlap
from envs.phyre.rules import MAX_BALLS, SCENE_SIZE, Color

_NO_BALLS = np.empty((0, 3), np.float32)
_SHORTEST_SIDE, _LONGEST_SIDE = 4, 64  # pixels, of a ramp


class Additions(NamedTuple):
    """`balls` are float32 rows of x, y and radius. Vertices are in the scene's coordinates."""

    balls: np.ndarray = _NO_BALLS
    polygons: tuple[shapes.Polygon, ...] = ()

    @property
    def size(self) -> int:
        return len(self.balls) + len(self.polygons)

    def shifted(self, right: float, up: float) -> "Additions":
        polygons = tuple([(x + right, y + up) for x, y in each] for each in self.polygons)
        return Additions(self.balls + np.array([right, up, 0], np.float32), polygons)

    def that_fit(self, task: GeneralTask) -> "Additions":
        """Those that overlap no body. Polygons must also be convex, and clear of the balls."""
        obstacles = obstacles_of(task)
        if not self.polygons and have_room(obstacles, self.balls[None])[0]:
            return self
        balls = Additions(self.balls[have_room(obstacles, self.balls[:, None])])
        if not self.polygons:
            return balls
        obstacles = np.vstack([obstacles, _outlines(balls.bodies())])
        return Additions(balls.balls, tuple(p for p in self.polygons if _has_room(p, obstacles)))

    def bodies(self) -> list[Body]:
        balls = [Body.ball(x, y, radius, dynamic=True) for x, y, radius in self.balls.tolist()]
        return [*balls, *map(_body, self.polygons)]

    def added_to(self, task: GeneralTask) -> tuple[GeneralTask, np.ndarray]:
        """A task and balls for an engine. That takes two balls, so anything else joins the scene."""
        if len(self.balls) <= MAX_BALLS and not self.polygons:
            return task, self.balls
        bodies, colors = (
            (*task.bodies, *self.bodies()),
            [*task.own_colors, *[Color.RED] * self.size],
        )
        return dataclasses.replace(task, bodies=bodies, own_colors=colors), _NO_BALLS


def to_ramp(action: np.ndarray) -> shapes.Polygon | None:
    """The whole-pixel vertices of a ramp, or None if it is not inside the scene.

    The action is six numbers in [0, 1]: the x and y of the lower right corner, the width, the heights
    on the left and on the right, and a clockwise turn about that corner.
    """
    if not ((action >= 0) & (action <= 1)).all():
        return None
    width = action[2] * (_LONGEST_SIDE - _SHORTEST_SIDE) + _SHORTEST_SIDE
    left, right = action[3] * _LONGEST_SIDE, max(action[4] * _LONGEST_SIDE, _SHORTEST_SIDE)
    upright = [(0, 0), (0, right), *[(-width, left)] * bool(left >= 1), (-width, 0)]
    vertices = shapes.turned(upright, -action[5] * math.tau) + action[:2] * (SCENE_SIZE - 1)
    inside = ((vertices >= 0) & (vertices < SCENE_SIZE)).all()
    return vertices.round().astype(int).tolist() if inside else None


def _body(polygon: shapes.Polygon) -> Body:
    vertices = np.array(polygon, np.float32)  # the original's precision, on which a run depends
    center = vertices.sum(0) / np.float32(len(vertices))
    (x, y), local = center.tolist(), (vertices - center).tolist()
    return Body(x, y, True, polygons=[local], diameter=shapes.diameter(polygon))


def _outlines(bodies: list[Body]) -> np.ndarray:
    return Geometry(bodies, [Color.RED] * len(bodies)).exact_outlines


def _has_room(polygon: shapes.Polygon, obstacles: np.ndarray) -> bool:
    if len(polygon) < 3 or min(shapes.turns(polygon)) <= 0:
        return False
    is_circle = obstacles[:, -1] > 0
    circles = obstacles[is_circle][:, None, [0, 1, -1]].astype(np.float32, order="C")
    # The original compares polygons in whole pixels.
    own, others = np.trunc(polygon), np.trunc(obstacles[~is_circle, :-1].astype(np.float32))
    return bool(have_room(_outlines([_body(polygon)]), circles).all()) and not any(
        polygons_overlap(own.tolist(), other.reshape(-1, 2).tolist()) for other in others
    )
