"""Straighten a rope."""

import math

import numpy as np

from envs.soft.tasks.rope import RopeTask

_MOST_AT_START = 0.7  # the ends' distance as a share of the length, to leave room to gain
_MOST_TUGS = 50  # a stiff rope may never bend so far


class RopeFlatten(RopeTask):
    horizon, success = 75, 0.9

    @property
    def length(self) -> float:
        return self.config["segment"] * self.config["radius"] / 2

    def prepare(self, random: np.random.Generator) -> None:
        super().prepare(random)
        for _ in range(_MOST_TUGS):
            if self._span() <= _MOST_AT_START * self.length:
                break
            self.tug(random)

    def measure(self) -> dict[str, float]:
        span = self._span()
        return {"performance": -abs(span - self.length), "end_point_distance": span}

    def _span(self) -> float:
        return math.dist(self.world.positions[0].tolist(), self.world.positions[-1].tolist())
