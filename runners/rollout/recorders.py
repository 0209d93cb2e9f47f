"""What is taken down of an episode: its figures, its video, and perhaps each of its steps."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

from agents.base import Step
from envs.benchmark import ATTEMPT_LOG, Drawable, success_of
from envs.core.errors import unknown
from runners.media.videos import Video
from runners.plan.cases import Case
from runners.rollout.metrics import DERIVED, derived_figures
from runners.rollout.step_recorder import StepRecorder
from runners.store.figures import number
from runners.store.reader import FILES, OWN_KEYS, Episode

_TABLES = ("means", "diagnostics")  # whose entries are columns too, as `means.x`
_RESERVED = {*OWN_KEYS, *_TABLES, FILES, "error", "diagnostics_error", "video", "step_log"}
_RESERVED |= {"kept", "part"}  # of a collection
_MAX_LOGGED_STEPS = 100_000  # of an episode
_STUCK_AFTER, _STUCK_WITHIN = 30, 1e-3  # steps, which are more than Adroit's goals must be held


class EpisodeRecorder(gymnasium.Wrapper):
    """Records an episode from beneath the user's wrappers, so that its metrics are the env's own."""

    _video: Video | None = None

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._drawable = env.unwrapped if isinstance(env.unwrapped, Drawable) else None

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
        """Adds a step's info from above the wrappers, which may add keys, but not change the env's."""
        if not math.isfinite(self._return):  # a mean that left it out would look sound
            raise FloatingPointError(f"the env's rewards add up to {self._return}")
        self._info = {**info, **self._info}
        for key, value in scalars(self._info):
            if number(value) is not None:
                total = self._sums[key]
                total[0] += value
                total[1] += 1

    def finish(self, truncated: bool, notes: Mapping[str, Any]) -> Episode:
        success = success_of(self._info)
        outcome = _outcome(self._info.get("outcome"), success, truncated)
        seconds = time.perf_counter() - self._started
        episode = _row(self.case, success, outcome, self.steps, self._return, seconds)
        for key, value in scalars({**(self.case.options or {}), **self._info}):
            if key not in ("outcome", "is_success", *self.case.labels):
                episode[_column(key, value)] = value
        episode.update(scalars(derived_figures(self._info, success, notes)))
        if means := {key: total / count for key, (total, count) in self._sums.items()}:
            episode["means"] = dict(scalars(means))
        episode |= self._attempt_log()
        if self._video:
            score = episode.get(next(iter(self.metadata.get("scores", ())), "return"))
            name, content = self._video.finish(
                f"{outcome}-{math.nan if score is None else score:.2f}"
            )
            attach(episode, "video", f"videos/{name}", content)
        return episode

    def fail(self, error: str) -> Episode:
        self.abandon()
        seconds = time.perf_counter() - self._started
        return failed_episode(self.case, error, seconds, self.steps) | self._attempt_log()

    def _attempt_log(self) -> dict[str, str]:
        if self._drawable is None:
            return {}
        return {ATTEMPT_LOG: self._drawable.attempt_log() if self.steps else ""}

    def abandon(self) -> None:
        if self._video:
            self._video.discard()


class StepLog(StepRecorder):
    """Stores a column for each key: `action`, `observation`, `reward`, or one of the infos."""

    def __init__(self, keys: Sequence[str], case: Case, env: gymnasium.Env, start: Any) -> None:
        self._name, self._keys_seen = f"steps/{case.file_stem}.json", {"outcome"}
        self._columns: dict[str, list[Any]] = {key: [] for key in keys}

    def add(self, step: Step) -> None:
        own = {"action": step.action, "observation": step.observation, "reward": step.reward}
        self._keys_seen.update(map(str, values := step.info | own))
        for key, column in self._columns.items():
            if len(column) < _MAX_LOGGED_STEPS:
                column.append(_plain(values.get(key)))

    def store_in(self, episode: Episode) -> None:
        if missing := [key for key in self._columns if key not in self._keys_seen]:
            raise unknown("key for --log-steps", missing[0], sorted(self._keys_seen))
        self.store_partial(episode)

    def store_partial(self, episode: Episode) -> None:
        attach(episode, "step_log", self._name, json.dumps(self._columns, default=str).encode())


class StopIfStuck(gymnasium.Wrapper):
    """Ends an episode in which nothing changes any more.

    Steps are compared with the first step of the standstill, so a slow drift does not count.
    """

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        self._anchor, self._still = np.empty(0), 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        parts = (self.observation_space, observation), (self.action_space, action)
        now = np.concatenate([np.asarray(spaces.flatten(*part), np.float64) for part in parts])
        if now.shape == self._anchor.shape and np.abs(now - self._anchor).max() <= _STUCK_WITHIN:
            self._still += 1
        else:
            self._anchor, self._still = now, 0
        if self._still >= _STUCK_AFTER and not (terminated or truncated):
            truncated, info = True, {"outcome": "stuck"} | info  # the env's own reason stands
        return observation, reward, terminated, truncated, info


def failed_episode(case: Case, error: str, seconds: float = math.nan, steps: int = 0) -> Episode:
    """The row of an error. It has no return, since a partial sum of negative rewards looks good."""
    return _row(case, False, "error", steps, math.nan, seconds) | {"error": error}


def attach(episode: Episode, key: str, name: str, content: bytes) -> None:
    """Adds a file to an episode, whose row names it under `key`."""
    episode[key] = name
    episode.setdefault(FILES, {})[name] = content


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
        elif isinstance(value, Integral):
            yield f"{prefix}{key}", int(value)
        elif isinstance(value, Real):
            yield f"{prefix}{key}", _finite(float(value))


def _outcome(reason: Any, success: bool | None, truncated: bool) -> str:
    """How an episode ended. The env's reason must not pass for an exception or a false success."""
    if success:
        return "success"
    if reason is None:
        return "time_limit" if truncated else "terminated"
    misleading = ["error"] if success is None else ["error", "success"]
    return f"info.{reason}" if str(reason) in misleading else str(reason)


def _column(key: str, value: Any) -> str:
    """The key to store an info's value under, which must not clash with the row's own keys."""
    taken = key in _RESERVED or key.partition(".")[0] in _TABLES
    return f"info.{key}" if taken or (key in DERIVED and isinstance(value, str)) else key


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _finite(value) if isinstance(value, float) else value


def _row(
    case: Case, success: bool | None, outcome: str, steps: int, reward: float, seconds: float
) -> Episode:
    numbers = steps, _finite(reward), _finite(round(seconds, 6))
    values = (*case.key, case.seed, success, outcome, *numbers)
    return dict(zip(OWN_KEYS, values, strict=True)) | case.labels


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None  # JSON has no NaN
