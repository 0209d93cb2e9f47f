"""Scripts for the rope tasks."""

import numpy as np

from agents.control.experts.steering import (
    LET_GO,
    UP,
    Script,
    assigned,
    carry,
    fetch,
    has,
    move,
    take,
)
from envs.soft.tasks.rope_configuration import RopeConfiguration
from envs.soft.tasks.rope_flatten import RopeFlatten


def straighten(task: RopeFlatten) -> np.ndarray:
    """Pulls the ends apart. The first picker keeps to +z, so that an image shows which it is."""
    ends = sorted([0, len(task.world.positions) - 1], key=lambda end: -task.world.positions[end, 2])
    slack = 0.03
    if not all(has(task, picker, end, slack) for picker, end in enumerate(ends)):
        return fetch(task, ends, slack)
    outward, middle = np.array([0, 0, task.length / 2]), 0.03 * UP
    return carry(task, middle + np.array([outward, -outward]) - task.world.positions[ends], 0.6)


def spell(task: RopeConfiguration) -> Script:
    """Pulls the rope straight, and then lays it on the goal from its middle outward, twice."""
    last = len(task.goal) - 1
    ends = task.world.positions[[0, last]]
    backward = np.linalg.norm(ends - task.goal[[0, last]]) > np.linalg.norm(
        ends - task.goal[[last, 0]]
    )
    goal = task.goal[::-1] if backward and task.config.get("reward_type") != "index" else task.goal
    for inset in (0, 0.4, 0.3, 0.2, 0.1, 0, 0.45, 0.35, 0.25, 0.15, 0.05):
        order = assigned(task, [round(inset * last), last - round(inset * last)])
        yield from take(task, order, 0.03)
        held = [order[p] if each is None else each for p, each in enumerate(task.pickers.held)]
        grasped = task.pickers.positions - task.world.positions[held]
        yield from move(task, goal[held] + grasped + 0.015 * UP, 0.6)
        yield LET_GO
        if task.info()["normalized_performance"] > 0.8:
            break
