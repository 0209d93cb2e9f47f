"""The upper bound, and PHYRE's demonstrator."""

import itertools
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from agents.puzzle.base import PuzzleAgent
from envs.core.errors import check_integer
from envs.phyre import Status, outcomes
from envs.phyre.data.catalog import published_solutions
from envs.phyre.rules import MAX_ATTEMPTS

_BATCH = 256


class Oracle(PuzzleAgent):
    """Searches for a solution in the simulator, and then plays it.

    It is privileged: its search costs no attempts. Use it as an upper bound, or to collect
    demonstrations of PHYRE. It cannot play under `protocol=paper`.

    Args:
        budget: The number of random actions to simulate before giving up on a task.
        published: Whether to simulate the task's published solutions before any random actions,
            which makes most searches unnecessary.
        failures: The number of valid but failing actions to play before the solution, from 0 to 99.
            Use it to collect a dataset with both outcomes.
    """

    privileged = True

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        budget: int = 200_000,
        published: bool = True,
        failures: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("budget", budget, 0)
        check_integer("failures", failures, 0, MAX_ATTEMPTS - 1)
        self._budget, self._published, self._failures = budget, published, failures

    def attempts(self) -> Iterator[np.ndarray]:
        env: Any = self.env.unwrapped
        singles = (action[None] for action in self.uniform())
        yield from itertools.islice(_with_status(Status.NOT_SOLVED, singles, env), self._failures)
        yield from _with_status(Status.SOLVED, self._batches(env), env)
        yield from self.uniform()

    def _batches(self, env: Any) -> Iterator[np.ndarray]:
        if self._published:
            yield from self.random.permutation(published_solutions(env.task, self.balls))[:, None]
        for tried in range(0, self._budget, _BATCH):
            yield self.random.random((min(_BATCH, self._budget - tried), 3 * self.balls))


def _with_status(status: Status, batches: Iterator[np.ndarray], env: Any) -> Iterator[np.ndarray]:
    for batch in batches:
        actions = batch.astype(np.float32)  # as they will be played
        yield from actions[outcomes(env.task, actions, threads=1, engine=env.engine) == status]
