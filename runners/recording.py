"""Takes down an episode from beneath the user's wrappers, so that figures are the env's own."""

import math
import time
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from runners.cases import Case
from runners.videos import Video

Episode = dict[str, Any]
FILES = (
    "_files"  # under this key an episode brings the contents of its files, by path within the run
)


class Recorder(gymnasium.Wrapper):
    def begin(self, case: Case, video: Video | None) -> None:
        self.case, self._video = case, video
        self._steps, self._return, self._started = 0, 0.0, time.perf_counter()
        self._info: Mapping[str, Any] = {}

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(**kwargs)
        self._info = result[1]
        if self._video:
            self._video.show_start(self.env)
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self._steps += 1
        self._return += float(result[1])
        self._info = result[4]
        if self._video:
            self._video.show_step(self.env)
        return result

    def finish(self, *, truncated: bool) -> Episode:
        success = bool(self._info["is_success"]) if "is_success" in self._info else None
        reason = self._info.get("outcome", "time_limit" if truncated else "terminated")
        episode = self._episode(success, "success" if success else str(reason))
        if self._video:
            episode["video"] = self._video.finish(episode["outcome"])
        return episode

    def fail(self, error: str) -> Episode:
        self.abandon()
        return failed_episode(self.case, error, time.perf_counter() - self._started, self._steps)

    def abandon(self) -> None:
        if self._video:
            self._video.discard()

    def _episode(self, success: bool | None, outcome: str) -> Episode:
        seconds = time.perf_counter() - self._started
        own = _row(self.case, success, outcome, self._steps, self._return, seconds)
        infos = {
            key: value for key, value in _scalars(self._info) if key not in (*own, "is_success")
        }
        return own | infos


def failed_episode(case: Case, error: str, seconds: float, steps: int = 0) -> Episode:
    """It has no return: where rewards are negative, a part of one would look like a good one."""
    return _row(case, False, "error", steps, math.nan, seconds) | {"error": error}


def _row(
    case: Case, success: bool | None, outcome: str, steps: int, reward: float, seconds: float
) -> Episode:
    return {
        "fold": case.fold,
        "case": case.name,
        "repeat": case.repeat,
        "seed": case.seed,
        "success": success,
        "outcome": outcome,
        "steps": steps,
        "return": _finite(reward),
        "seconds": round(seconds, 6),
        **case.labels,
    }


def _scalars(info: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in info.items():
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        if isinstance(value, Mapping):
            yield from _scalars(value, f"{prefix}{key}.")
        elif isinstance(value, str | Integral):
            yield f"{prefix}{key}", value
        elif isinstance(value, Real):
            yield f"{prefix}{key}", _finite(float(value))


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None  # JSON has no NaN
