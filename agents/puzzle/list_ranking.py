"""Plays a user's class that can only score actions."""

from typing import Any

import numpy as np

from agents.base import Step
from agents.puzzle.base import PuzzleAgent


class ListRanking(PuzzleAgent):
    """Plays `scorer`, which has `score_actions`, and perhaps `candidates`, `reset` and `observe`."""

    def __init__(self, env: Any, scorer: Any) -> None:
        super().__init__(env.observation_space, env.action_space)
        self._scorer, self.candidates = scorer, getattr(scorer, "candidates", self.candidates)

    def score_actions(self, observation: Any, actions: np.ndarray) -> np.ndarray:
        return self._scorer.score_actions(observation, actions)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        super().reset(seed=seed, info=info)
        if hasattr(self._scorer, "reset"):
            self._scorer.reset(seed=seed, info=info)

    def observe(self, step: Step) -> None:
        if hasattr(self._scorer, "observe"):
            self._scorer.observe(step)
