"""Chooses a scene's goal in hindsight, from what a few actions bring about in it.

Few scenes have a solution for the goal that they were drawn with, and most have one for some goal.
"""

from collections import defaultdict

import numpy as np

from envs.phyre.actions import NO_BALL
from envs.phyre.generation.search import Search
from envs.phyre.rules import STEPS_TO_SOLVE
from envs.phyre.simulation import rollout
from envs.phyre.task import Task

_ACTIONS = 12  # that are watched, for each ball

_Pair = tuple[int, int]


def with_reachable_goal(task: Task, balls: int, random: np.random.Generator) -> Task | None:
    """The scene with a goal that takes exactly `balls` balls, and a solution. None if none is seen."""
    too_easy = _lasting_touches(task, NO_BALL)
    if (drawn := _ordered(task.goal)) in too_easy:
        return None  # its runs end early
    reached = defaultdict[_Pair, list[np.ndarray]](list)
    for action in Search(task, balls, random, 1).propose(_ACTIONS * balls):
        pairs = _lasting_touches(task, action) - too_easy
        for alone in action.reshape(-1, 3) if pairs and balls > 1 else ():
            too_easy |= _lasting_touches(task, alone)
        for pair in pairs:
            reached[pair].append(action)
    # The drawn goal is preferred, and after it the one that was reached least often.
    for pair in sorted(reached.keys() - too_easy, key=lambda p: (p != drawn, len(reached[p]), p)):
        goal = pair if task.bodies[pair[0]].dynamic else (pair[1], pair[0])
        search = Search(Task(task.id, task.bodies, goal), balls, random, 1)
        if (solution := search.first_good(np.array(reached[pair]))) is not None:
            return Task(task.id, task.bodies, goal, [solution.tolist()])
    return None


def _lasting_touches(task: Task, action: np.ndarray) -> set[_Pair]:
    """The pairs of the scene's bodies that touch for long enough to count as solved."""
    motion = rollout(task, action, stride=0)
    assert motion is not None
    assert motion.contacts is not None
    since, lasting = dict[_Pair, int](), set[_Pair]()
    for step, body, other, began in motion.contacts[["step", "body", "other", "began"]].tolist():
        pair = _ordered((body, other))
        if began:
            since[pair] = step
        elif step - since.pop(pair, step) >= STEPS_TO_SOLVE:
            lasting.add(pair)
    lasting |= {pair for pair, step in since.items() if motion.steps + 1 - step >= STEPS_TO_SOLVE}
    return {pair for pair in lasting if pair[0] >= 0 and pair[1] < len(task.bodies)}


def _ordered(pair: _Pair) -> _Pair:
    return min(pair), max(pair)
