"""Tasks whose goal is any spatial relation between two bodies, and when such a goal holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from envs.core.errors import UserError
from envs.phyre.body import Body
from envs.phyre.geometry import Geometry
from envs.phyre.motion import Rollout
from envs.phyre.rules import STEPS_TO_SOLVE, WALL_COUNT, Color
from envs.phyre.shapes import Polygon
from envs.phyre.task import WALLS, Task, role_colors

NO_GOAL = (-WALL_COUNT, 2 - WALL_COUNT)  # the floor and the ceiling, which never touch

_CIRCLE_TOUCH_GAP = 0.1  # pixels


class Relation(IntEnum):
    """How the first body of a goal must stand to the second."""

    NONE = 0
    ABOVE = 1
    BELOW = 2
    LEFT_OF = 3
    RIGHT_OF = 4
    TOUCHING_BRIEFLY = 5
    TOUCHING = 6
    INSIDE = 7
    NOT_TOUCHING = 8
    NOT_INSIDE = 9


_OPPOSITES = {
    Relation.NOT_TOUCHING: Relation.TOUCHING_BRIEFLY,
    Relation.NOT_INSIDE: Relation.INSIDE,
}


@dataclass(frozen=True, eq=False)
class GeneralTask(Task):
    """A task that need not keep the benchmark's rules.

    In `goal`, -4 to -1 stand for `WALLS`. All the `relations` must hold. `region` is what counts as
    inside the second body, in that body's frame. A body whose `own_colors` entry is 0 has the colour
    of its role.
    """

    relations: tuple[Relation, ...] = (Relation.TOUCHING,)
    region: Polygon | None = None
    own_colors: Sequence[int] = ()

    def __post_init__(self) -> None:
        if not all(-WALL_COUNT <= index < len(self.bodies) for index in self.goal):
            raise UserError(f"The goal of task {self.id!r} names a body that is not in its scene.")
        if self.region is None and {Relation.INSIDE, Relation.NOT_INSIDE} & {*self.relations}:
            raise UserError(
                f"Task {self.id!r} does not say what is inside its goal. Give it phantom vertices."
            )
        first, second = (self.body(index).dynamic for index in self.goal)
        if self.is_touching and not first:  # the engines expect a body that moves to come first
            object.__setattr__(self, "goal", self.goal[::-1] if second else NO_GOAL)

    @property
    def is_touching(self) -> bool:
        """Whether the goal is the benchmark's, which an engine judges by itself."""
        return self.relations == (Relation.TOUCHING,)

    @property
    def colors(self) -> list[Color]:
        roles = role_colors(self)
        return [Color(own or role) for own, role in zip(self.own_colors, roles, strict=True)]

    def body(self, index: int) -> Body:
        return (*WALLS, *self.bodies)[WALL_COUNT + index]


def goal_holds(task: GeneralTask, motion: Rollout) -> np.ndarray:
    """For each step of a rollout with a stride of 1."""
    holds = np.ones(motion.steps, bool)
    for relation in task.relations:
        holds &= _holds(task, _OPPOSITES.get(relation, relation), motion) ^ (relation in _OPPOSITES)
    return holds


def solved_after(task: GeneralTask, holds: np.ndarray) -> int | None:
    """The number of steps after which the task is solved, if it ever is."""
    needed = 1 if task.relations == (Relation.TOUCHING_BRIEFLY,) else STEPS_TO_SOLVE
    steps = np.arange(1, len(holds) + 1)
    last_failure = np.maximum.accumulate(np.where(holds, 0, steps))
    solved = steps - last_failure >= needed
    if task.relations == (Relation.NOT_TOUCHING,):
        # Bodies that have yet to touch must stay apart to the very end.
        solved = np.where(last_failure > 0, solved, steps == len(holds))
    return int(solved.argmax()) + 1 if solved.any() else None


def _holds(task: GeneralTask, relation: Relation, motion: Rollout) -> np.ndarray:
    first, second = (_outlines(task, index, motion) for index in task.goal)
    if task.is_touching and first[0, 0, -1] and second[0, 0, -1]:
        distance = np.linalg.norm(first[:, 0, :2] - second[:, 0, :2], axis=1)
        return np.asarray(distance < first[0, 0, -1] + second[0, 0, -1] + _CIRCLE_TOUCH_GAP)
    if relation in (Relation.TOUCHING, Relation.TOUCHING_BRIEFLY):
        return _in_contact(task, motion)
    if relation == Relation.INSIDE:
        return _inside(first, np.array(task.region), _poses(task, task.goal[1], motion))
    (low, high), (its_low, its_high) = _bounds(first), _bounds(second)
    sides = {
        Relation.ABOVE: low[:, 1] >= its_high[:, 1],
        Relation.BELOW: high[:, 1] < its_low[:, 1],
        Relation.LEFT_OF: high[:, 0] < its_low[:, 0],
        Relation.RIGHT_OF: low[:, 0] > its_high[:, 0],
    }
    return np.asarray(sides.get(relation, np.zeros(motion.steps, bool)))


def _poses(task: GeneralTask, index: int, motion: Rollout) -> np.ndarray:
    if index >= 0:
        return motion.poses[:, index].astype(np.float64)
    return np.tile([WALLS[index].x, WALLS[index].y, 0], (motion.steps, 1))


def _outlines(task: GeneralTask, index: int, motion: Rollout) -> np.ndarray:
    return Geometry([task.body(index)], [Color.BLACK]).posed(_poses(task, index, motion)[:, None])


def _bounds(outlines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    corners, radius = outlines[..., :-1].reshape(len(outlines), -1, 2), outlines[0, 0, -1]
    return corners.min(1) - radius, corners.max(1) + radius


def _inside(outlines: np.ndarray, region: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Whether all of a body is on the inner side of every edge of a region at these poses."""
    corners = (outlines[..., 0:-1:2] + 1j * outlines[..., 1:-1:2]).reshape(len(outlines), -1)
    local = (corners - poses[:, :2] @ [[1], [1j]]) * np.exp(-1j * poses[:, 2:])
    starts = region @ [1, 1j]
    edges = np.roll(starts, -1) - starts
    clearance = ((local[..., None] - starts) * np.abs(edges) / edges).imag
    return np.asarray(clearance.min((1, 2)) > outlines[0, 0, -1])


def _in_contact(task: GeneralTask, motion: Rollout) -> np.ndarray:
    if motion.contacts is None:
        raise UserError(
            f"The official engine does not report when the bodies of task {task.id!r} touch. "
            "Use the fast engine."
        )
    # Events number the walls from -1 downward.
    pair = [index if index >= 0 else -1 - WALL_COUNT - index for index in task.goal]
    events = motion.contacts
    events = events[np.isin(events["body"], pair) & np.isin(events["other"], pair)]
    return np.searchsorted(events["step"], np.arange(1, motion.steps + 1), "right") % 2 == 1
