"""The upper bound, and PHYRE's demonstrator."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from agents.puzzle.base import PuzzleAgent
from envs.errors import check_integer
from envs.phyre import Status, outcomes
from envs.phyre.data.catalog import published_solutions

_BATCH = 256


class Oracle(PuzzleAgent):
    """Privileged: it searches with the simulator, for free, and then plays what it found.

    Args:
        budget: How many random actions to try before giving up.
        published: Whether to try the task's published solutions first, which saves most searches.
    """

    privileged = True

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        budget: int = 200_000,
        published: bool = True,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("budget", budget, 0)
        self._budget, self._published = budget, published

    def attempts(self) -> Iterator[np.ndarray]:
        env: Any = self.env.unwrapped
        for batch in self._batches(env):
            actions = batch.astype(np.float32)  # as they will be played
            yield from actions[
                outcomes(env.task, actions, threads=1, engine=env.engine) == Status.SOLVED
            ]
        yield from self.uniform()

    def _batches(self, env: Any) -> Iterator[np.ndarray]:
        if self._published:
            yield from self.random.permutation(published_solutions(env.task, self.balls))[:, None]
        for tried in range(0, self._budget, _BATCH):
            yield self.random.random((min(_BATCH, self._budget - tried), 3 * self.balls))
