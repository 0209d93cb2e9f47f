"""Intervals and averages that hold up when cases repeat."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_RESAMPLES = 2000
_NUMBERS_AT_ONCE = 4_000_000


def interval(values: pd.Series, scenes: pd.Series, seed: int) -> tuple[float, float]:
    """95%, for the mean. A scene's episodes, from several folds or repeats, are resampled together."""
    groups = values.dropna().groupby(scenes, sort=True)
    sums, counts = groups.sum().to_numpy(), groups.count().to_numpy()
    if len(sums) < 2:
        return np.nan, np.nan

    def mean(rows: np.ndarray, axis: int) -> Any:
        return sums[rows].sum(axis) / counts[rows].sum(axis)

    low, high = stats.bootstrap(
        (np.arange(len(sums)),),
        mean,
        n_resamples=_RESAMPLES,
        batch=max(_NUMBERS_AT_ONCE // len(sums), 1),
        method="percentile",
        rng=np.random.default_rng(seed),
    ).confidence_interval
    return float(low), float(high)


def interquartile_mean(values: pd.Series) -> float:
    """The mean of the middle half (Agarwal et al., 2021)."""
    known = values.dropna()
    return float(stats.trim_mean(known, 0.25)) if len(known) else np.nan


def positive_rates(predicted: pd.Series, actual: pd.Series) -> tuple[float, float]:
    """True and false. Each is NaN where its class is empty."""
    known = predicted.dropna().astype(float)
    succeeded = actual[known.index].eq(True)
    return float(known[succeeded].mean()), float(known[~succeeded].mean())
