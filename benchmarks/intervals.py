"""How often the 95% intervals of summaries and reports hold the true mean, by seeded simulation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tyro
from scipy.special import ndtr

from benchmarks.results import Table
from runners.store.figures import Figures, estimate

_TRIALS, _SCENES = 1000, (5, 20, 100)
COVERAGE = Table("intervals", ("Figure", *(f"{count} scenes" for count in _SCENES)))


class Study(NamedTuple):
    """Each of `seeds` runs plays the same scenes in each of `folds`, `repeats` times."""

    figure: str
    truth: float
    value: Callable[[np.ndarray], np.ndarray]  # of an episode, from a standard normal number
    repeats: int = 1
    folds: int = 1
    seeds: int = 1


def _rate(share: float, **design: int) -> Study:
    return Study("success_rate", share, lambda z: ndtr(z) < share, **design)


def _score(value: Callable[[np.ndarray], np.ndarray], **design: int) -> Study:
    """`value` takes a uniform number."""
    truth = float(value((np.arange(10**6) + 0.5) / 10**6).mean())
    return Study("score", truth, lambda z: value(ndtr(z)), **design)


def _auccess(luck: np.ndarray) -> np.ndarray:
    """Most tasks fall in a few attempts, and a tenth never do."""
    return np.maximum(1 - np.log(np.ceil(1 / luck**2 - 0.99)) / math.log(101), 0)


STUDIES = {
    "Rate of 0.5": _rate(0.5),
    "Rate of 0.05": _rate(0.05),
    "Rate of 0.3, 10 repeats": _rate(0.3, repeats=10),
    "Score like AUCCESS": _score(_auccess),
    "Score of 0.9, or 0 in one case of 20": _score(lambda luck: 0.9 * (luck > 0.05)),
    "Score like AUCCESS, 10 repeats": _score(_auccess, repeats=10),
    "Score like AUCCESS, 10 folds": _score(_auccess, folds=10),
    "Return, normal": Study("mean_return", 0, lambda z: z),
    "Return, exponential": Study("mean_return", 1, lambda z: -np.log(ndtr(z))),
    "Return, log-normal": Study("mean_return", math.exp(0.5), np.exp),
    "Return, normal, 10 repeats": Study("mean_return", 0, lambda z: z, repeats=10),
    "Return, normal, 3 seeds": Study("mean_return", 0, lambda z: z, seeds=3),
    "Return, log-normal, 5 seeds": Study("mean_return", math.exp(0.5), np.exp, seeds=5),
    "Rate of 0.8, 3 seeds": _rate(0.8, seeds=3),
}


def coverage(study: Study, scenes: int, trials: int) -> float:
    """The share of `trials` whose interval holds the truth. A missing interval counts as a miss."""
    random, hits = np.random.default_rng(0), 0
    shape = (study.seeds, study.folds, scenes, study.repeats)
    # The seed, the fold, the scene and the episode have equal effects, where there are several.
    axes = np.eye(3, 4, dtype=bool)
    effects = [tuple(np.where(axis, shape, 1)) for axis in axes if np.dot(axis, shape) > 1]
    for _ in range(trials):
        luck = sum(random.normal(size=size) for size in (*effects, shape))
        runs = [Figures(["score"]) for _ in range(study.seeds)]
        values = study.value(np.asarray(luck) / math.sqrt(len(effects) + 1)).astype(float)
        for (seed, fold, scene, _), value in np.ndenumerate(values):
            episode = {"fold": fold, "case": scene, "seed": scene, "outcome": "terminated"}
            runs[seed].add(episode | {"success": value == 1, "score": value, "return": value})
        ends = estimate(study.figure, runs).interval
        hits += ends is not None and ends[0] <= study.truth <= ends[1]
    return hits / trials


def main(trials: int = _TRIALS) -> None:
    """Writes how often the interval holds the true mean, in percent, for each kind of study.

    Args:
        trials: Number of simulated studies for each cell.
    """
    for name, study in STUDIES.items():
        shares = (f"{100 * coverage(study, count, trials):.1f}" for count in _SCENES)
        COVERAGE.write(name, *shares, full_size=trials == _TRIALS)


if __name__ == "__main__":
    tyro.cli(main)
