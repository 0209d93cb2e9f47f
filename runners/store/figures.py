"""Each episode's figures, and their means with intervals, for both summaries and reports.

A figure is a metric, such as the success rate. Stored files use that word too.
"""

import hashlib
import math
import re
import sys
from array import array
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from envs.benchmark import ATTEMPT_BUDGETS, WITHIN, score_range
from runners.store import intervals
from runners.store.intervals import FRACTION, RATE, UNBOUNDED, Interval, Range
from runners.store.reader import OWN_KEYS, Episode

BUDGETS_SHOWN = (1, 5, 10)  # attempts; the files have the success within every other number too
_NO_FOLD = -1
# A score with one of these names would overwrite a key of a summary, or a column of a report.
_TAKEN = {"episodes", "success_rate", "mean_return", "intervals", "episodes_covered", "outcomes"}
_TAKEN |= {"infos", "diagnostics", "std_over_folds", "by_fold", "first_error", "errors", "retries"}
_TAKEN |= {"checkpoints", "kept", "privileged", "online", "seen_in_training", "code_changed"}
_TAKEN |= {"extra_data"}


class Estimate(NamedTuple):
    mean: float | None = None
    interval: Interval | None = None
    episodes: int = 0  # that it covers
    std_over_folds: float | None = None
    std_over_seeds: float | None = None


class Figures:
    """A run's figures by episode. An error counts as a failure, with a score of 0 and no return."""

    def __init__(self, scores: Iterable[str]) -> None:
        self._keys = {f"info.{key}" if key in _TAKEN else key: key for key in scores}
        self._budgets = {
            WITHIN.format(budget): budget for key in scores if (budget := ATTEMPT_BUDGETS.get(key))
        }
        self._ranges = {name: Range(*score_range(scores, key)) for name, key in self._keys.items()}
        rates = (name for name, key in self._keys.items() if budget_of(key))
        self._ranges |= dict.fromkeys((*rates, "success_rate", *self._budgets), RATE)
        self._ranges |= {"spl": self._ranges.get("spl", FRACTION), "mean_return": UNBOUNDED}
        self._columns = {name: array("d") for name in self._ranges}
        self._known = {*self._keys, "mean_return"}  # the others, once an episode has them
        self._scenes, self._folds = array("q"), array("q")

    def add(self, episode: Episode) -> None:
        row = {"spl": number(episode.get("spl"))}
        for name, key in self._keys.items():
            row[name] = number(episode.get(f"info.{key}" if key in OWN_KEYS else key))
        if episode["success"] is not None and outcome_of(episode) != "error":
            self._known.update(("success_rate", *self._budgets))
        if row["spl"] is not None:
            self._known.add("spl")
        row["success_rate"] = bool(episode["success"])
        row |= {name: _within(episode, budget) for name, budget in self._budgets.items()}
        row["mean_return"] = math.nan if number(episode["return"]) is None else episode["return"]
        for name, column in self._columns.items():
            column.append(row[name] or 0.0)
        self._scenes.append(_scene(episode))
        self._folds.append(_NO_FOLD if episode["fold"] is None else episode["fold"])

    def __len__(self) -> int:
        return len(self._scenes)

    def __getitem__(self, name: str) -> np.ndarray:
        """NaN for an episode that the figure does not cover."""
        return np.frombuffer(self._columns[name])

    @property
    def names(self) -> list[str]:
        """The figures that the run has. The env's own scores come first, and the return last."""
        unknown = {name for name in self._budgets if np.isnan(self[name]).any()}
        return [name for name in self._columns if name in self._known - unknown]

    @property
    def scenes(self) -> np.ndarray:
        """A number for each episode, which is the same wherever its scene is played."""
        return np.frombuffer(self._scenes, np.int64)

    @property
    def folds(self) -> np.ndarray:
        return np.frombuffer(self._folds, np.int64)

    def range_of(self, name: str) -> Range:
        """A figure's range. It is unbounded if any episode left the declared range."""
        limits, values = self._ranges[name], self[name]
        return UNBOUNDED if ((values < limits.low) | (values > limits.high)).any() else limits


def estimate(name: str, runs: Sequence[Figures]) -> Estimate:
    """A figure of one run, or its mean over the runs of several training seeds."""
    columns = [
        (run[name][kept], run.scenes[kept], run.folds[kept], np.full(kept.sum(), 1 / kept.sum()))
        for run in runs
        if name in run.names and (kept := ~np.isnan(run[name])).any()
    ]
    if not columns:
        return Estimate()
    values, scenes, folds, weights = map(np.concatenate, zip(*columns, strict=True))
    by_seed = [intervals.average(own) for own, *_ in columns]
    by_fold = means_by(folds, values)
    margins = map(intervals.margin_over, (by_fold, by_seed))
    ends = intervals.interval(
        values, scenes, range_of(name, runs), margins, weights / weights.max()
    )
    spreads = map(intervals.deviation, (by_fold, by_seed))
    return Estimate(intervals.average(by_seed), ends, len(values), *spreads)


def range_of(name: str, runs: Sequence[Figures]) -> Range:
    ranges = {run.range_of(name) for run in runs if name in run.names}
    return ranges.pop() if len(ranges) == 1 else UNBOUNDED


def budget_of(name: str) -> int | None:
    """The k of a rate of success within k attempts."""
    found = re.fullmatch(WITHIN.format(r"(\d+)"), name)
    return int(found[1]) if found else None


def names_to_show(names: Iterable[str]) -> list[str]:
    """Leaves out the rates of success within an unusual number of attempts. The first name stays."""
    usual = (None, *BUDGETS_SHOWN)
    return [name for place, name in enumerate(names) if not place or budget_of(name) in usual]


def means_by(labels: np.ndarray, values: np.ndarray) -> list[float]:
    return [intervals.average(values[labels == label]) for label in np.unique(labels)]


def outcome_of(episode: Episode) -> str:
    """The outcome. Release 0.1.0 stored an env's own reason `error` as ours, but with a return."""
    own = episode["outcome"] == "error" and episode["return"] is not None
    return "info.error" if own else str(episode["outcome"])


def number(value: Any) -> float | None:
    """The value as a float, or None if it is no finite number."""
    finite = isinstance(value, int | float) and abs(value) <= sys.float_info.max
    return float(value) if finite else None


def _within(episode: Episode, budget: int) -> float:
    """Whether the episode succeeded within `budget` attempts, or NaN if it was allowed fewer."""
    attempts = number(episode.get("attempts"))
    if episode["success"]:
        return math.nan if attempts is None else attempts <= budget
    cut_short = episode["outcome"] == "time_limit" and attempts is not None and attempts < budget
    return math.nan if cut_short else 0.0


def _scene(episode: Episode) -> int:
    """Identifies an episode's scene, by its name if the env lists its cases, or else by its seed."""
    name = episode["case"] if isinstance(episode["case"], str) else episode["seed"]
    return int.from_bytes(hashlib.blake2b(repr(name).encode(), digest_size=7).digest())
