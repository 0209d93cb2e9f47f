"""Figures over a run's episodes. Rates and scores are fractions."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from runners.recording import Episode

_Z = statistics.NormalDist().inv_cdf(0.975)


def summarize(
    episodes: Sequence[Episode], scores: Sequence[str], labels: Iterable[str]
) -> dict[str, Any]:
    """`scores` and `labels` are keys that the env names: see `envs.benchmark`."""
    columns = _columns(episodes, scores)
    summary = _means(episodes, scores)
    summary["intervals"] = {
        name: _wilson(values) if name == "success_rate" else _normal(values)
        for name, values in columns.items()
    }
    summary["outcomes"] = dict(Counter(episode["outcome"] for episode in episodes))
    for key in ("fold", *labels):
        groups = defaultdict(list)
        for episode in episodes:
            if episode.get(key) is not None:
                groups[episode[key]].append(episode)
        if groups:
            summary[f"by_{key}"] = {
                str(name): _means(groups[name], scores) for name in sorted(groups)
            }
    if len(folds := summary.get("by_fold", {}).values()) > 1:
        summary["std_over_folds"] = {
            name: statistics.stdev(fold[name] for fold in folds)
            for name in columns
            if all(fold[name] is not None for fold in folds)
        }
    if diagnosed := [episode["diagnostics"] for episode in episodes if "diagnostics" in episode]:
        summary["diagnostics"] = {"episodes": len(diagnosed)} | {
            name: statistics.fmean(figures[name] for figures in diagnosed if name in figures)
            for name in dict.fromkeys(name for figures in diagnosed for name in figures)
        }
    return summary


def _columns(episodes: Sequence[Episode], scores: Sequence[str]) -> dict[str, list[float]]:
    """An episode that ended in an error counts as a failure."""
    judged = any(e["success"] is not None and e["outcome"] != "error" for e in episodes)
    return {
        **{name: [episode.get(name) or 0.0 for episode in episodes] for name in scores},
        "success_rate": [float(bool(episode["success"])) for episode in episodes] if judged else [],
        "mean_return": [e["return"] for e in episodes if e["return"] is not None],
    }


def _means(episodes: Sequence[Episode], scores: Sequence[str]) -> dict[str, Any]:
    columns = _columns(episodes, scores).items()
    means = {name: statistics.fmean(values) if values else None for name, values in columns}
    return {"episodes": len(episodes), **means}


def _normal(values: Sequence[float]) -> list[float] | None:
    if len(values) < 2:
        return None
    mean, margin = statistics.fmean(values), _Z * statistics.stdev(values) / math.sqrt(len(values))
    return [mean - margin, mean + margin]


def _wilson(values: Sequence[float]) -> list[float] | None:
    if not values:
        return None
    count, hits = len(values), sum(values)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    low, high = ((hits + _Z**2 / 2 + side * margin) / (count + _Z**2) for side in (-1, 1))
    return [0.0 if hits == 0 else low, 1.0 if hits == count else high]
