"""95% intervals of a mean, with one method for each kind of figure. None of them draws at random.

`docs/reports.md` describes the methods, and `benchmarks.intervals` measures how often they cover.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

Interval = tuple[float, float]

_QUANTILE = 0.975
_Z = statistics.NormalDist().inv_cdf(_QUANTILE)
_ROUNDING = 1e-12  # values that differ by less than this share of their size count as equal


class Range(NamedTuple):
    """The values that a figure can take in an episode. A `binary` one takes only 0 and 1."""

    low: float = -math.inf
    high: float = math.inf
    binary: bool = False


RATE, FRACTION, UNBOUNDED = Range(0.0, 1.0, binary=True), Range(0.0, 1.0), Range()


class _Sample(NamedTuple):
    """Weighted values. Their `size` is how many of equal weight would give as precise a mean."""

    size: float
    mean: float
    variance: float
    skewness: float
    least: float
    most: float


def interval(
    values: np.ndarray,
    scenes: np.ndarray,
    limits: Range,
    margins: Iterable[float] = (),
    weights: np.ndarray | None = None,
) -> Interval | None:
    """The interval for the mean of `values`. The episodes of one scene count as one observation.

    Each of the `margins`, from `margin_over` folds or training seeds, widens the interval by what
    it has beyond the episodes' own noise. The result is None where nothing shows how wide it should
    be.
    """
    if not len(values):
        return None
    weights = np.ones(len(values)) if weights is None else weights
    unit = _unit(np.append(values, _finite_ends(limits)))
    values, scaled = values / unit, Range(limits.low / unit, limits.high / unit, limits.binary)
    scene = np.unique(scenes, return_inverse=True)[1]
    totals = np.bincount(scene, weights)
    by_scene = _sample(np.bincount(scene, weights * values) / totals, totals)
    arms = _arms(by_scene, scaled)
    noise = np.minimum(arms, _arms(_sample(values, weights), scaled))
    added = sum(np.maximum(np.square(margin / unit) - noise**2, 0) for margin in margins)
    below, above = np.sqrt(arms**2 + added).tolist()
    low = max((by_scene.mean - below) * unit, limits.low)
    high = min((by_scene.mean + above) * unit, limits.high)
    return (low, high) if low < high and math.isfinite(high - low) else None


def margin_over(means: Sequence[float]) -> float:
    """Half of Student's t interval for the mean of a few folds' or seeds' `means`."""
    if (count := len(means)) < 2 or not (spread := deviation(means)):
        return 0.0
    return _t(count - 1) * spread / math.sqrt(count)


def average(values: np.ndarray | Sequence[float]) -> float:
    """A mean that does not depend on the order of the values, and does not overflow."""
    unit = _unit(values := np.asarray(values))
    return statistics.fmean(values / unit) * unit


def deviation(means: Sequence[float]) -> float | None:
    """The sample standard deviation, if there is one."""
    if len(means) < 2:
        return None
    unit = _unit(np.asarray(means))
    spread = statistics.stdev(float(mean) / unit for mean in means)
    if spread < _ROUNDING:
        return 0.0
    return spread * unit if math.isfinite(spread * unit) else None


def _unit(values: np.ndarray) -> float:
    """A power of two near their size. Dividing by it is exact, and keeps their powers finite."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max())[1])


def _finite_ends(limits: Range) -> list[float]:
    return [end for end in (limits.low, limits.high) if math.isfinite(end)]


def _sample(values: np.ndarray, weights: np.ndarray) -> _Sample:
    least, most = float(values.min()), float(values.max())
    mean = min(max(float(np.sum(weights * values) / weights.sum()), least), most)
    size = float(weights.sum() ** 2 / np.sum(weights**2))  # Kish's effective sample size
    parts = (values - mean) * weights / weights.sum()  # of the mean's error
    variance, third = size * float(np.sum(parts**2)), size**2 * float(np.sum(parts**3))
    if most - least <= _ROUNDING * max(-least, most) or not (variance**1.5):
        return _Sample(size, mean, 0.0, 0.0, least, most)
    return _Sample(size, mean, variance, third / variance**1.5, least, most)


def _arms(sample: _Sample, limits: Range) -> np.ndarray:
    """How far the interval reaches below the mean, and above it."""
    if len(_finite_ends(limits)) < 2:
        return np.array(_student_arms(sample))
    if limits.binary:
        rate = sample.mean / limits.high
        return limits.high * np.array([_wilson_arm(sample.size, each) for each in (1 - rate, rate)])
    sides = (sample.most, limits.low), (sample.least, limits.high)
    return np.array([_gaffke_arm(sample, *side) for side in sides])


def _wilson_arm(size: float, rate: float) -> float:
    """From a rate up to the end of its score interval (Wilson, 1927)."""
    margin = _Z * math.sqrt(size * rate * (1 - rate) + _Z**2 / 4)
    return (size * rate + _Z**2 / 2 + margin) / (size + _Z**2) - rate if rate < 1 else 0.0


def _gaffke_arm(sample: _Sample, farthest: float, limit: float) -> float:
    """From the mean to its bound on the side of `limit` (Gaffke, 2005).

    The bound is a quantile of the mean under uniformly random weights, once `limit` has joined the
    values. We take it from the beta distribution with the same two moments, between `limit` and the
    value `farthest` from it. That is exact where all values lie at those two.
    """
    from scipy.special import betaincinv  # SciPy is slow to import

    size, span, room = sample.size, abs(limit - farthest), abs(limit - sample.mean)
    if room < _ROUNDING:
        return room
    share = max(1 - room / span, 0.0)
    variance = min(sample.variance / span**2, share * (1 - share))
    mean = share + (1 - share) / (size + 1)
    spread = size * (variance + (1 - share) ** 2 / (size + 1)) / (size + 1) / (size + 2)
    weight = mean * (1 - mean) / spread - 1
    return span * max(float(betaincinv(mean * weight, (1 - mean) * weight, _QUANTILE)) - share, 0.0)


def _student_arms(sample: _Sample) -> tuple[float, float]:
    """Student's t. The side of the longer tail gains the Cornish-Fisher term for skewness."""
    if not sample.variance or sample.size < 1 + _ROUNDING:
        return 0.0, 0.0
    error, t = math.sqrt(sample.variance / (sample.size - 1)), _t(max(sample.size - 1, 1))
    skew = sample.skewness * (2 * t**2 + 1) / (6 * math.sqrt(sample.size))
    return error * (t + max(-skew, 0)), error * (t + max(skew, 0))


def _t(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, _QUANTILE))
