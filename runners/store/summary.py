"""Figures over a run's episodes, in one pass and with few bytes for each. Rates are fractions."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from runners.store.figures import Figures, estimate, number, outcome_of
from runners.store.intervals import average
from runners.store.reader import OWN_KEYS, Episode

_HEADROOM = 2.0**64  # sums are kept this much smaller, which is exact, so that none overflows


class _Means:
    def __init__(self) -> None:
        self._sums: dict[str, float] = defaultdict(float)
        self._weights: dict[str, float] = defaultdict(float)

    def add(self, figures: Mapping[str, Any], suffix: str = "", weight: int = 1) -> None:
        for name, value in figures.items():
            if weight and number(value) is not None:
                self._sums[name + suffix] += value / _HEADROOM * weight
                self._weights[name + suffix] += weight

    def result(self) -> dict[str, float]:
        sums = sorted(self._sums.items())
        return {name: total / self._weights[name] * _HEADROOM for name, total in sums}


def summarize(
    episodes: Iterable[Episode], scores: Sequence[str], labels: Iterable[str]
) -> dict[str, Any]:
    """`scores` and `labels` are keys that the env names: see `envs.benchmark`."""
    figures, infos, diagnostics = Figures(scores), _Means(), _Means()
    outcomes, diagnosed, first_errors = Counter[str](), 0, dict[str, str]()
    groups = {key: defaultdict[Any, array](lambda: array("q")) for key in ("fold", *labels)}
    for row, episode in enumerate(episodes):
        figures.add(episode)
        outcomes[outcome_of(episode)] += 1
        for key, own in groups.items():
            if episode.get(key) is not None:
                own[episode[key]].append(row)
        infos.add({key: value for key, value in episode.items() if key not in OWN_KEYS}, "_final")
        infos.add(episode.get("means", {}), "_mean", episode["steps"])
        diagnostics.add(episode.get("diagnostics", {}))
        diagnosed += "diagnostics" in episode
        for key in episode.keys() & {"error", "diagnostics_error"}:
            first_errors.setdefault(f"first_{key}", episode[key])

    # Every summary has a success rate, which is null if the env gives no verdict.
    names = dict.fromkeys([*figures.names[:-1], "success_rate", "mean_return"])
    estimates = {name: estimate(name, [figures]) for name in names}
    summary: dict[str, Any] = {"episodes": len(figures)}
    summary |= {name: each.mean for name, each in estimates.items()}
    summary["intervals"] = {
        name: each.interval and list(each.interval) for name, each in estimates.items()
    }
    summary["episodes_covered"] = {name: each.episodes for name, each in estimates.items()}
    summary |= {"outcomes": dict(outcomes), "infos": infos.result(), **first_errors}
    columns = {name: figures[name] for name in figures.names}
    for key, own in groups.items():
        if own:
            summary[f"by_{key}"] = {
                str(name): _means_of(own[name], columns, names) for name in sorted(own)
            }
    if len(groups["fold"]) > 1:
        spreads = {name: each.std_over_folds for name, each in estimates.items()}
        summary["std_over_folds"] = {k: v for k, v in spreads.items() if v is not None}
    if diagnosed:
        summary["diagnostics"] = {"episodes": diagnosed} | diagnostics.result()
    return summary


def _means_of(
    rows: array, columns: Mapping[str, np.ndarray], names: Iterable[str]
) -> dict[str, Any]:
    means: dict[str, Any] = {"episodes": len(rows)} | dict.fromkeys(names)
    for name, column in columns.items():
        values = column[np.asarray(rows)]
        if (covered := ~np.isnan(values)).any():
            means[name] = average(values[covered])
    return means
