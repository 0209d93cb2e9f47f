"""Candidate actions ranked by a kernel density, which falls around each one that fails."""

from typing import NamedTuple

import numpy as np

from envs.phyre.actions import from_pixels, to_pixels

_NEAR_POINTS = 600  # candidates drawn around the density's points
_SPREADS = (0, 0.5, 1, 2)  # of those, in bandwidths
_DISCOUNT = 0.6  # of the value at a failed action


class Density(NamedTuple):
    """Weighted Gaussian kernels on balls (point, ball, 3), in pixels, over a uniform floor."""

    points: np.ndarray
    weights: np.ndarray
    bandwidth: tuple[float, float, float]
    floor: float  # as a share of the peak
    uniform_draws: int

    def draw(self, random: np.random.Generator) -> np.ndarray:
        uniform = random.random((self.uniform_draws, 3 * self.points.shape[1]))
        if not len(self.points):
            return uniform
        centers = random.choice(self.points, _NEAR_POINTS, p=self.weights / self.weights.sum())
        spreads = random.choice(_SPREADS, (_NEAR_POINTS, 1, 1)) * self.bandwidth
        return np.vstack([from_pixels(random.normal(centers, spreads)).clip(0, 1), uniform])

    def scaled(self, balls: np.ndarray) -> np.ndarray:
        return (balls / self.bandwidth).reshape(len(balls), 3 * balls.shape[1])


class Proposals:
    def __init__(self, density: Density, actions: np.ndarray) -> None:
        self.actions, self._density = actions, density
        self._scaled = density.scaled(to_pixels(actions))
        points = density.scaled(density.points)
        squared = (
            (self._scaled**2).sum(1)[:, None] + (points**2).sum(1) - 2 * self._scaled @ points.T
        )
        heights = _kernel(squared) @ density.weights
        # Rounded, so that the order does not hang on how BLAS happened to add things up.
        self.values = (heights / heights.max(initial=1e-30)).round(9) + density.floor
        self.bias: np.ndarray | float = 1.0

    def take_best(self) -> np.ndarray | None:
        if not self.values.any():
            return None
        best = (self.values * self.bias).argmax()
        self.values[best] = 0
        return self.actions[best]

    def avoid(self, failed: np.ndarray) -> None:
        self.values *= 1 - _DISCOUNT * self.nearness(failed)

    def nearness(self, action: np.ndarray, bandwidths: float = 1.0) -> np.ndarray:
        offsets = self._scaled - self._density.scaled(to_pixels(action[None]))
        return _kernel(np.einsum("ij,ij->i", offsets, offsets) / bandwidths**2)


def _kernel(squared_distances: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(squared_distances, 100))
