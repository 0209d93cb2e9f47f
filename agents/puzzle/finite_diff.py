"""Local search on a shaped score, from the attempts of a sampler."""

import statistics
from collections.abc import Generator, Iterator
from typing import Literal

import gymnasium
import numpy as np

from agents.puzzle.base import look_valid
from agents.puzzle.kde import KDE
from envs.core.errors import UserError, check_integer
from envs.phyre.rules import MAX_ATTEMPTS, SCENE_SIZE, STEPS_TO_SOLVE

# Tuned on the dev splits. The sampler's first attempts succeed more often than any probe.
_WARM_UP, _WARM_UP_IF_KNOWN = 12, 30  # sampled attempts before the first climb
_BETWEEN_CLIMBS = 8  # sampled attempts
_STANDS_OUT = 0.08  # score above the median, or any touch, that is worth a climb
_STEERING = 3.0  # logarithm of the largest bias
_STEERING_REACH = 1.5  # bandwidths
_STEERING_PRIOR = 0.3  # weight of no gain, against an attempt's 1
_FULL_GAIN = 0.2  # score above the median
_SENSITIVITY = (0.15, 1, 1)  # a ball's x matters far more than its y or radius
_BASIC_RATE, _ARS_RATE = 4.0, 0.5
_ARS_SHARE = 0.6  # of the pairs that are kept
_NO_GAIN = 1e-3
_DIRECTIONS_DRAWN = 32  # per pair, of which the first that are valid both ways are used


class FiniteDifference(KDE):
    """Proposes actions as `kde` does, and runs a local search from attempts that come close.

    It scores each attempt as 1 - goal distance / 256 + longest touch / 180. The scores steer its
    proposals toward attempts that scored above the median. When an attempt scores well above the
    rest, it starts a local search there by finite differences, and stops when the score no longer
    improves. Every probe of that search counts as an attempt.

    An evaluation fits it by itself, in seconds. It cannot play under `protocol=paper`.

    Args:
        update: How the search turns its probes into a step. `basic` moves by the score difference
            of each pair of probes. `ars` uses only the best pairs, and divides by the standard
            deviation of their scores, as Augmented Random Search does.
        pairs: The number of pairs of opposite probes in one round of the search, from 1 to 50.
        sigma: The standard deviation of a probe's offset in y and in radius, in the units of an
            action. It is above 0 and at most 1. The offset in x is 0.15 times as large, since x
            matters far more.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        update: Literal["basic", "ars"] = "basic",
        pairs: int = 2,
        sigma: float = 0.15,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("pairs", pairs, 1, MAX_ATTEMPTS // 2)
        if not 0 < sigma <= 1:
            raise UserError(f"sigma must be above 0 and at most 1, not {sigma!r}.")
        self._update, self._pairs = update, pairs
        self._spread = sigma * np.tile(_SENSITIVITY, self.balls)

    def attempts(self) -> Iterator[np.ndarray]:
        known, sampler = self.knows_template(), super().attempts()
        due = _WARM_UP_IF_KNOWN if known else _WARM_UP
        self._steer_after = due if known else 0
        self._scores: list[float] = []
        self._nearness: list[np.ndarray] = []
        starts: list[tuple[float, bool, np.ndarray]] = []
        sampled, action = 0, next(sampler)
        while True:
            score = yield from self._score(action)
            starts.append((score, self.last["longest_touch"] > 0, action))
            sampled, action = sampled + 1, next(sampler)  # while `last` is the sampler's own result
            if sampled == due:
                due += _BETWEEN_CLIMBS
                starts.sort(key=lambda start: start[0])
                score, touched, center = starts[-1]
                if touched or score > statistics.median(self._scores) + _STANDS_OUT:
                    starts.pop()
                    yield from self._climb(center, score)

    def _score(self, action: np.ndarray) -> Generator[np.ndarray, None, float]:
        yield action
        distance, touch = self.last["goal_distance"], self.last["longest_touch"]
        self._scores.append(1 - distance / SCENE_SIZE + touch / STEPS_TO_SOLVE)
        self._nearness.append(self.proposals.nearness(action, _STEERING_REACH))
        if len(self._scores) > self._steer_after:
            self._steer()
        return self._scores[-1]

    def _steer(self) -> None:
        """Favours candidates near attempts that scored above the median: a kernel regression."""
        gains = np.clip((np.array(self._scores) - np.median(self._scores)) / _FULL_GAIN, -1, 1)
        nearness = np.array(self._nearness)
        expected = gains @ nearness / (nearness.sum(0) + _STEERING_PRIOR)
        self.proposals.bias = np.exp(_STEERING * expected.round(9))

    def _climb(self, center: np.ndarray, best: float) -> Iterator[np.ndarray]:
        scene = self.scene()
        while True:
            drawn = self.random.normal(
                0, self._spread, (_DIRECTIONS_DRAWN * self._pairs, len(center))
            )
            valid = look_valid(scene, center + drawn) & look_valid(scene, center - drawn)
            if not len(offsets := drawn[valid][: self._pairs]):
                return
            probes, scores = [center + side * offset for offset in offsets for side in (1, -1)], []
            for probe in probes:
                scores.append((yield from self._score(probe)))
                self.proposals.avoid(probe)
            if np.ptp(scores) > _NO_GAIN:
                moved = center + self._move(offsets, np.reshape(scores, (-1, 2)))
                if look_valid(scene, moved[None])[0]:
                    probes.append(moved)
                    scores.append((yield from self._score(moved)))
            if max(scores) < best + _NO_GAIN:
                return
            best, center = max(scores), probes[np.argmax(scores)]

    def _move(self, offsets: np.ndarray, scores: np.ndarray) -> np.ndarray:
        rate = _BASIC_RATE
        if self._update == "ars":
            kept = np.argsort(-scores.max(1), kind="stable")[
                : int(np.ceil(_ARS_SHARE * len(scores)))
            ]
            offsets, scores = offsets[kept], scores[kept]
            rate = _ARS_RATE / (scores.std() + _NO_GAIN)
        return rate * (scores[:, 0] - scores[:, 1]) @ offsets / len(offsets)
