"""RAND of the PHYRE paper."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from agents.puzzle.base import PuzzleAgent
from envs.phyre import standard_actions

_LIST_LENGTH = 100_000


class Sweep(PuzzleAgent):
    """Tries the actions of PHYRE's standard list in order, whatever the scene.

    The standard list is a fixed list of uniformly random actions, so this is the random baseline
    that the PHYRE paper calls RAND. It needs no training.
    """

    env_kwargs: ClassVar = {"verdict_only": True}

    def attempts(self) -> Iterator[np.ndarray]:
        yield from standard_actions(_LIST_LENGTH, self.balls)
        yield from self.uniform()
