"""A puzzle: the bodies of a scene, and a goal."""

import hashlib
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from envs.core.errors import UserError
from envs.phyre.body import Body as Body  # pickles of the first release name it here
from envs.phyre.body import checked_number
from envs.phyre.overlaps import misplacements
from envs.phyre.rules import MAX_BALLS, MAX_DYNAMIC_BODIES, MAX_SHAPES, SCENE_SIZE, Color

_OUR_MODULES = ("envs.phyre.", "agents.puzzle.", "phyre.")


@dataclass(frozen=True, eq=False)
class Task:
    """A PHYRE puzzle: a scene, and two of its bodies that must come to touch for three seconds.

    The scene is 256 x 256 pixels, and its four walls are implied. Making a task gives a warning if
    a body is outside the scene, or if a dynamic body is over 1.5 pixels inside another body or a wall.

    Args:
        id: A name for the task, such as `shelf:0`. The part before a colon names its template.
        bodies: The scene's bodies. They may have 96 shapes in all, and 29 of them may be dynamic.
        goal: Indices into `bodies` of the two bodies that must touch. The first must be dynamic.
        solutions: Actions that are known to solve the task, each of three numbers from 0 to 1 for
            one ball, or six for two. `PhyreEnv.solutions` offers them to agents that train on it.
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
        # Warn only a user who called this. They cannot mend an official scene, or an agent's.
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
        """The task's template, which is the part of its id before a colon."""
        return template_of(self.id)

    @property
    def shape_count(self) -> int:
        """The number of convex shapes in all of the task's bodies."""
        return sum(body.shape_count for body in self.bodies)

    @property
    def colors(self) -> list[Color]:
        """The colour of each body, as its code in `Rollout.rasters`.

        The first goal body is green. The second is blue if it is dynamic, and purple if it is static.
        Other bodies are gray if they are dynamic, and black if they are static.
        """
        return role_colors(self)

    def digest(self) -> str:
        """Hashes the task's bodies and goal, to recognise the same puzzle under another id.

        Returns:
            Twelve hexadecimal digits.
        """
        return hashlib.sha256(repr((self.bodies, self.goal)).encode()).hexdigest()[:12]


def role_colors(task: Task) -> list[Color]:
    roles = dict(zip(task.goal, (Color.GREEN, Color.BLUE), strict=True))
    static_roles = dict.fromkeys(task.goal, Color.PURPLE)
    return [
        roles.get(index, Color.GRAY) if body.dynamic else static_roles.get(index, Color.BLACK)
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
    """Warns of bodies that overlap or leave the scene, and returns whether there are any."""
    if found := list(misplacements(task.bodies)):
        listed = "; ".join(found[:3]) + (f"; and {len(found) - 3} more" if found[3:] else "")
        advice = "Keep each body within 0 to 256, and dynamic bodies clear of the others."
        warnings.warn(f"In task {task.id!r}, {listed}. {advice}", stacklevel=stacklevel)
    return bool(found)


def template_of(task_id: str) -> str:
    return task_id.partition(":")[0]


def _actions(task_id: str, actions: Sequence[Sequence[float]]) -> tuple[tuple[float, ...], ...]:
    try:
        rows = tuple(tuple(checked_number("An action", value) for value in row) for row in actions)
        if all(len(row) in (3, 3 * MAX_BALLS) and 0 <= min(row) <= max(row) <= 1 for row in rows):
            return rows
    except (TypeError, ValueError):
        pass
    raise UserError(
        f"The solutions of task {task_id!r} must be a list of actions, each of three numbers from "
        "0 to 1 for a ball, or six for two."
    )


_MIDDLE, _WALL = SCENE_SIZE / 2, 5.0
WALLS = (
    Body.box(_MIDDLE, -_WALL / 2, SCENE_SIZE, _WALL),  # floor
    Body.box(-_WALL / 2, _MIDDLE, _WALL, SCENE_SIZE),  # left
    Body.box(_MIDDLE, SCENE_SIZE + _WALL / 2, SCENE_SIZE, _WALL),  # ceiling
    Body.box(SCENE_SIZE + _WALL / 2, _MIDDLE, _WALL, SCENE_SIZE),  # right
)
