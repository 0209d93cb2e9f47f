"""RAND of the PHYRE paper."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from agents.puzzle.base import PuzzleAgent
from envs.phyre import standard_actions

_LIST_LENGTH = 100_000


class Sweep(PuzzleAgent):
    """Tries the standard action list in order."""

    env_kwargs: ClassVar = {"verdict_only": True}

    def attempts(self) -> Iterator[np.ndarray]:
        yield from standard_actions(_LIST_LENGTH, self.balls)
        yield from self.uniform()
