"""Looks for a solution of a new scene."""

from collections.abc import Sequence

import numpy as np

from envs.phyre.actions import are_valid, from_pixels, to_balls
from envs.phyre.engines import get_engine
from envs.phyre.geometry import obstacles_of
from envs.phyre.rules import MAX_RADIUS, MIN_RADIUS, SCENE_SIZE, Status
from envs.phyre.simulation import is_stable, outcomes
from envs.phyre.task import Task

_DRAWS_PER_VALID = 4  # about a quarter of uniform draws of two balls are valid
_HINT_NOISE = (0.004, 0.01, 0.03)  # standard deviations, in units of an action
_CHECKED = 4  # solutions of one batch that are tested for stability


class Search:
    """Its actions are whole pixels and exact in float32, so that storing one changes no verdict."""

    def __init__(self, task: Task, balls: int, random: np.random.Generator, threads: int) -> None:
        self._task, self._balls, self._random, self._threads = task, balls, random, threads
        self._movers = np.array([body.bounds for body in task.bodies if body.dynamic])
        in_goal = [task.bodies[index] for index in task.goal if task.bodies[index].dynamic]
        self._aims = np.array([in_goal[ball % len(in_goal)].bounds for ball in range(balls)])

    def solved_share(self, count: int) -> float:
        """Of about `count` valid actions, drawn uniformly."""
        actions = self._valid(self._uniform(_DRAWS_PER_VALID * count))[:count]
        return len(self._solving(actions)) / max(len(actions), 1)

    def propose(self, count: int, hints: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Up to `count` valid actions: near the `hints`, aimed at a dynamic body, or uniform."""
        draws = _DRAWS_PER_VALID * count
        pools = [self._aimed(draws), self._uniform(draws // 4)]
        if hints:
            pools.append(self._near(np.array(hints), draws))
        return self._valid(self._random.permutation(np.vstack(pools)))[:count]

    def find(self, tries: int, batch: int, hints: Sequence[np.ndarray]) -> np.ndarray | None:
        for _ in range(0, tries, batch):
            if (found := self.first_good(self.propose(batch, hints))) is not None:
                return found
        return None

    def first_good(self, actions: np.ndarray) -> np.ndarray | None:
        """A solution that needs each of its balls, and holds when they shift by half a pixel."""
        for action in self._solving(actions)[:_CHECKED]:
            if self._balls > 1 and len(self._solving(action.reshape(-1, 3))):
                continue
            if is_stable(get_engine("fast"), self._task, to_balls(action[None])[0][0]):
                return action
        return None

    def _solving(self, actions: np.ndarray) -> np.ndarray:
        return actions[outcomes(self._task, actions, threads=self._threads) == Status.SOLVED]

    def _valid(self, actions: np.ndarray) -> np.ndarray:
        balls, in_scene = to_balls(actions)
        centered = balls[in_scene] + (0.5, 0.5, 0)
        actions = from_pixels(centered).astype(np.float32).astype(np.float64)
        return actions[are_valid(obstacles_of(self._task), actions)]

    def _uniform(self, count: int) -> np.ndarray:
        return self._random.random((count, 3 * self._balls))

    def _near(self, hints: np.ndarray, count: int) -> np.ndarray:
        noise = self._random.normal(size=(count, 3 * self._balls))
        return self._random.choice(hints, count) + noise * self._random.choice(
            _HINT_NOISE, (count, 1)
        )

    def _aimed(self, count: int) -> np.ndarray:
        """Each ball is over a dynamic body or under it, and most are at one of the goal's."""
        random, shape = self._random, (count, self._balls)
        at_goal = random.random((*shape, 1)) < 0.7
        bounds = np.where(at_goal, self._aims, random.choice(self._movers, shape))
        left, bottom, right, _ = np.moveaxis(bounds, -1, 0)
        radius = random.uniform(MIN_RADIUS, MAX_RADIUS, shape)
        lowest = np.where(random.random(shape) < 0.5, np.minimum(bottom, SCENE_SIZE), 0)
        x, y = random.uniform(left - radius, right + radius), random.uniform(lowest, SCENE_SIZE)
        return from_pixels(np.stack([x, y, radius], -1))
