"""Runs a general task, with what the player added."""

import dataclasses
from typing import NamedTuple

import numpy as np

from envs.phyre.engines import Engine
from envs.phyre.general.additions import Additions
from envs.phyre.general.goals import NO_GOAL, GeneralTask, Relation, goal_holds, solved_after
from envs.phyre.motion import Rollout
from envs.phyre.rules import MAX_STEPS, Status


class Played(NamedTuple):
    """`holds` says for each frame whether the goal held, if the run was followed step by step."""

    solved: bool
    motion: Rollout
    holds: np.ndarray | None = None


def solves(engine: Engine, task: GeneralTask, additions: Additions) -> bool:
    if not task.is_touching:
        return play(engine, task, additions, MAX_STEPS, 0).solved
    task, balls = additions.added_to(task)
    return bool(engine.statuses(task, balls[None], 1)[0] == Status.SOLVED)


def play(
    engine: Engine, task: GeneralTask, additions: Additions, steps: int, stride: int
) -> Played:
    """Ends early if the task is solved. A stride of 0 keeps no frames."""
    if not task.is_touching:
        return play_step_by_step(engine, task, additions, steps, stride)
    motion = engine.rollout(*additions.added_to(task), steps=steps, stride=stride, contacts=False)
    assert motion is not None
    return Played(motion.status == Status.SOLVED, motion)


def play_step_by_step(
    engine: Engine, task: GeneralTask, additions: Additions, steps: int, stride: int
) -> Played:
    """Runs all the steps, and then finds where the run would have ended."""
    task, balls = additions.added_to(task)
    endless = dataclasses.replace(
        task, goal=NO_GOAL, relations=(Relation.TOUCHING,), own_colors=task.colors
    )
    motion = engine.rollout(endless, balls, steps=steps, stride=1, contacts=True)
    assert motion is not None
    holds = goal_holds(task, motion)
    end = solved_after(task, holds)
    frames = slice(0, end, stride) if stride else slice(0)
    last = end or steps
    cut = Rollout(endless, balls, last, 0, motion.poses[frames], motion.poses[last - 1])
    return Played(end is not None, cut, holds[frames])
