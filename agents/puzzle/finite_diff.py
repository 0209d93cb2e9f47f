"""Local search on a shaped score, from the attempts of a sampler."""

import statistics
from collections.abc import Generator, Iterator
from typing import Literal

import gymnasium
import numpy as np

from agents.puzzle.base import look_valid
from agents.puzzle.kde import KDE
from envs.errors import UserError, check_integer
from envs.phyre.rules import MAX_ATTEMPTS, SCENE_SIZE, STEPS_TO_SOLVE

# Tuned on the dev splits. The sampler's first attempts succeed more often than any probe.
_WARM_UP = {"known": 30, "unknown": 7}  # sampled attempts before the first climb, by template
_BETWEEN_CLIMBS = 3  # sampled attempts
_STANDS_OUT = 0.08  # score above the median, or any touch, that is worth a climb
_SENSITIVITY = (0.15, 1, 1)  # a ball's x matters far more than its y or radius
_BASIC_RATE, _ARS_RATE = 4.0, 0.5
_ARS_SHARE = 0.6  # of the pairs that are kept
_NO_GAIN = 1e-3
_DIRECTIONS_DRAWN = 32  # per pair, of which the first that are valid both ways are used


class FiniteDifference(KDE):
    """Samples as `kde` does. From an attempt that stands out, it climbs for as long as it gains.

    An attempt scores 1 - goal distance / 256 + longest touch / 180. Every probe is an attempt.

    Args:
        update: `basic` moves by the pairs' score differences. `ars` keeps the best pairs, and
            divides by the spread of their scores (Augmented Random Search).
        pairs: How many pairs of opposite probes make one round.
        sigma: Their standard deviation, in the units of an action.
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
        sampler = super().attempts()
        due = _WARM_UP["known" if self.knows_template() else "unknown"]
        scores: list[float] = []
        starts: list[tuple[float, bool, np.ndarray]] = []
        action = next(sampler)
        while True:
            scores.append((yield from self._score(action)))
            starts.append((scores[-1], self.last["longest_touch"] > 0, action))
            action = next(sampler)  # now, while `last` is still the sampler's own result
            if len(scores) == due:
                due += _BETWEEN_CLIMBS
                starts.sort(key=lambda start: start[0])
                score, touched, center = starts[-1]
                if touched or score > statistics.median(scores) + _STANDS_OUT:
                    starts.pop()
                    yield from self._climb(center, score)

    def _score(self, action: np.ndarray) -> Generator[np.ndarray, None, float]:
        yield action
        distance, touch = self.last["goal_distance"], self.last["longest_touch"]
        return 1 - distance / SCENE_SIZE + touch / STEPS_TO_SOLVE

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
