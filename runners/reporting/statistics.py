"""What only a report computes: paired differences, learning curves and a few averages."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from runners.reporting.groups import Group
from runners.store.figures import Estimate, means_by, number, range_of
from runners.store.intervals import Range, average, interval, margin_over
from runners.store.reader import Run


class Difference(NamedTuple):
    estimate: Estimate
    better: int  # cases
    worse: int


def paired_difference(name: str, first: Group, other: Group) -> Difference | None:
    """`other` minus `first`, on the cases that both have. A case's seeds are averaged first."""
    theirs, ours = (_by_case_and_seed(name, group) for group in (first, other))
    gains = (ours.mean(axis=1) - theirs.mean(axis=1)).dropna()
    if gains.empty or not np.isfinite(gains).all():
        return None
    folds, scenes = (gains.index.get_level_values(key).to_numpy() for key in ("fold", "scene"))
    seeds = (margin_over(_seed_means(each.loc[gains.index])) for each in (ours, theirs))
    margins = margin_over(means_by(folds, gains.to_numpy())), math.hypot(*seeds)
    limits = range_of(name, [*first.figures, *other.figures])
    span = limits.high - limits.low
    ends = interval(gains.to_numpy(), scenes, Range(-span, span), margins)
    estimate = Estimate(average(gains.to_numpy()), ends, len(gains))
    return Difference(estimate, int((gains > 0).sum()), int((gains < 0).sum()))


def _by_case_and_seed(name: str, group: Group) -> pd.DataFrame:
    columns = [pd.Series(entry.figures[name], entry.keys) for entry in group.entries]
    return pd.concat(columns, axis=1, sort=True)


def _seed_means(cases: pd.DataFrame) -> list[float]:
    return [average(column.dropna().to_numpy()) for _, column in cases.items() if column.count()]


def learning_curve(run: Run) -> pd.Series | None:
    """A run's leading figure by step: on dev for a training, or else as evaluated."""
    frame = run.progress_frame()
    prefix = "dev/" if run.config["kind"] == "train" else ""
    names = [n for n in frame if n.startswith(prefix) and n not in ("step", "episodes")]
    if not (names := names or [n for n in ("train/return", "train/loss") if n in frame]):
        return None
    curve = frame[names[0]].map(number).astype(float).groupby(frame["step"]).last().dropna()
    return None if curve.empty else curve


def best_step(run: Run, curve: pd.Series) -> int:
    """The step of a training's best checkpoint, which settles ties, or else the curve's best point."""
    if run.finished and run.config["kind"] == "train":
        best = run.summary["best"]
        if best and best["step"] in curve.index and curve.name == f"dev/{best['figure']}":
            return int(best["step"])
    return int(curve.idxmin() if curve.name == "train/loss" else curve.idxmax())


def interquartile_mean(values: np.ndarray | Sequence[float]) -> float:
    """The mean of the middle half (Agarwal et al., 2021)."""
    known = np.sort(np.asarray(values)[~np.isnan(values)])
    return average(known[len(known) // 4 : len(known) - len(known) // 4]) if len(known) else np.nan


def positive_rates(predicted: pd.Series, actual: pd.Series) -> tuple[float, float]:
    """The true and the false positive rate. Each is NaN if its class is empty."""
    known = predicted.dropna() >= 0.5
    succeeded = actual[known.index].eq(True)
    return float(known[succeeded].mean()), float(known[~succeeded].mean())
