"""Takes down an episode from beneath the user's wrappers, so that figures are the env's own."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from runners.cases import Case
from runners.metrics import derived_figures
from runners.run import Episode
from runners.videos import Video

FILES = "_files"  # under this key an episode brings the contents of its files, by path in the run
OWN_KEYS = ("fold", "case", "repeat", "seed", "success", "outcome", "steps", "return", "seconds")
_RESERVED = {*OWN_KEYS, FILES, "means", "error", "video", "step_log", "diagnostics", "kept", "part"}


class Recorder(gymnasium.Wrapper):
    def begin(self, case: Case, video: Video | None) -> None:
        self.case, self._video = case, video
        self.steps, self._return, self._started = 0, 0.0, time.perf_counter()
        self._info: Mapping[str, Any] = {}
        self._sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0])

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(**kwargs)
        self._info = result[1]
        if self._video:
            self._video.show_start(self.env)
        return result

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        self.steps += 1
        self._return += float(result[1])
        self._info = dict(result[4])
        if self._video:
            self._video.show_step(self.env)
        return result

    def note(self, info: Mapping[str, Any]) -> None:
        """A step's info, from above the wrappers. They may add keys, and not change the env's."""
        if not math.isfinite(self._return):  # a mean that left it out would look sound
            raise FloatingPointError(f"the env's rewards add up to {self._return}")
        self._info = {**info, **self._info}
        for key, value in scalars(self._info):
            if isinstance(value, int | float):
                total = self._sums[key]
                total[0] += value
                total[1] += 1

    def finish(self, truncated: bool, notes: Mapping[str, Any]) -> Episode:
        success = bool(self._info["is_success"]) if "is_success" in self._info else None
        reason = self._info.get("outcome", "time_limit" if truncated else "terminated")
        outcome = "success" if success else str(reason)
        seconds = time.perf_counter() - self._started
        episode = _row(self.case, success, outcome, self.steps, self._return, seconds)
        figures = {**self._info, **derived_figures(self._info, notes)}
        for key, value in scalars(figures):
            if key not in ("outcome", "is_success", *self.case.labels):
                episode[f"info.{key}" if key in _RESERVED else key] = value
        if means := {key: total / count for key, (total, count) in self._sums.items()}:
            episode["means"] = dict(scalars(means))
        if self._video:
            score = episode.get(next(iter(self.metadata.get("scores", ())), "return"))
            name, content = self._video.finish(
                f"{outcome}-{math.nan if score is None else score:.2f}"
            )
            episode |= {"video": f"videos/{name}", FILES: {f"videos/{name}": content}}
        return episode

    def fail(self, error: str) -> Episode:
        self.abandon()
        return failed_episode(self.case, error, time.perf_counter() - self._started, self.steps)

    def abandon(self) -> None:
        if self._video:
            self._video.discard()


def failed_episode(case: Case, error: str, seconds: float = math.nan, steps: int = 0) -> Episode:
    """It has no return: where rewards are negative, a part of one would look like a good one."""
    return _row(case, False, "error", steps, math.nan, seconds) | {"error": error}


def extended(episode: Episode, more: Episode) -> Episode:
    files = episode.get(FILES, {}) | more.get(FILES, {})
    return episode | more | ({FILES: files} if files else {})


def scalars(info: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in info.items():
        if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
            value = value.item()
        if isinstance(value, float):
            yield f"{prefix}{key}", _finite(value)
        elif isinstance(value, str | int):
            yield f"{prefix}{key}", value
        elif isinstance(value, Mapping):
            yield from scalars(value, f"{prefix}{key}.")
        elif isinstance(value, Real):
            yield (
                f"{prefix}{key}",
                int(value) if isinstance(value, Integral) else _finite(float(value)),
            )


def _row(
    case: Case, success: bool | None, outcome: str, steps: int, reward: float, seconds: float
) -> Episode:
    values = (
        *case.key,
        case.seed,
        success,
        outcome,
        steps,
        _finite(reward),
        _finite(round(seconds, 6)),
    )
    return dict(zip(OWN_KEYS, values, strict=True)) | case.labels


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None  # JSON has no NaN
