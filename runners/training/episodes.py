"""Records the episodes that an agent learns from."""

from collections.abc import Callable
from typing import Any, SupportsFloat

import gymnasium

from runners.plan.cases import Case
from runners.rollout.recorders import EpisodeRecorder
from runners.store.reader import Episode


class TrainingRecorder(EpisodeRecorder):
    """An episode that the learner cuts short is written at the next reset."""

    def __init__(
        self, env: gymnasium.Env, log: Callable[[str, Episode], None] | None, fold: int | None
    ) -> None:
        super().__init__(env)
        self._log, self._fold, self._count, self.steps = log, fold, 0, 0

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        self._end(truncated=True)
        self.begin(Case(self._fold, self._count, 0, kwargs.get("seed")), None)  # type: ignore[arg-type]
        return super().reset(**kwargs)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = super().step(action)
        if result[2] or result[3]:
            self._end(truncated=not result[2])
        return result

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process cannot reach the log, and so records nothing."""
        return vars(self) | {"_log": None}

    def _end(self, *, truncated: bool) -> None:
        if self.steps and self._log:
            self._log("train", self.finish(truncated, {}))
            self._count += 1
        self.steps = 0
