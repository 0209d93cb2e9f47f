"""A policy that generates chunks of actions by flow matching (Lipman et al. 2023; Black et al. 2024).

Noise at time 0 moves along a straight line to a chunk of actions at time 1. The head predicts where
the line ends, from which the velocity follows. Unlike the velocity, the end holds no noise, so a
narrow network can express it (Li and He 2025).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.control.imitation.cloner import Cloner
from agents.control.imitation.policy import mlp
from agents.control.spaces import check_bounded_box, from_unit, to_unit
from envs.core.errors import check_integer

_DRAWS = 4  # of noise for each example, since the head costs little beside the encoder
_MEAN_TIME, _TIME_GAIN = 0.25, 8  # so that one number is not lost among the other inputs


@dataclass(eq=False, kw_only=True)
class Flow(Cloner):
    """Learns to imitate demonstrations by flow matching, from pixels or from state.

    It generates a chunk of actions from noise, so it can represent several ways of doing a task
    where `bc` would average them. Its actions are random, and are drawn from the episode's seed. It
    takes any `Box` observation, or a `Dict` of them, and only bounded continuous actions. Train it
    with `--demos`. A step of training is one gradient step.

    Args:
        horizon: The number of actions that are generated together. The first `chunk` of them are
            played, so it must be at least `chunk`.
        flow_steps: The number of Euler steps that lead from the noise to the actions.
    """

    encoder: str = "cameras"
    batch_size: int = 32
    chunk: int = 2
    horizon: int = 8
    flow_steps: int = 5

    @property
    def lookahead(self) -> np.ndarray:
        return np.arange(self.horizon)

    def new_head(self, feature_size: int) -> nn.Module:
        check_integer("horizon", self.horizon, self.chunk, 256)
        check_integer("flow_steps", self.flow_steps, 1, 1000)
        self._box = check_bounded_box(self.action_space)
        self._size = self.horizon * self._box.low.size
        return mlp(feature_size + self._size + 1, self.width, self._size)

    def action_losses(
        self, features: torch.Tensor, actions: np.ndarray, random: np.random.Generator
    ) -> dict[str, torch.Tensor]:
        ends = features.new_tensor(to_unit(actions, self._box)).flatten(1).clamp(-1, 1)
        features, ends = features.repeat(_DRAWS, 1), ends.repeat(_DRAWS, 1)
        noise = ends.new_tensor(random.standard_normal(ends.shape))
        # Early times come more often, since there it must rely on what it sees.
        times = ends.new_tensor(random.random((len(ends), 1)) ** 2)
        predicted = self._end_of(features, noise.lerp(ends, times), times)
        return {"loss": nn.functional.mse_loss(predicted, ends)}

    def plan(self, features: torch.Tensor, randoms: list[np.random.Generator]) -> list[list[Any]]:
        points = features.new_tensor(np.array([r.standard_normal(self._size) for r in randoms]))
        for step in range(self.flow_steps):
            times = points.new_full((len(points), 1), step / self.flow_steps)
            points = points.lerp(
                self._end_of(features, points, times), 1 / (self.flow_steps - step)
            )
        chunks = points.unflatten(1, (self.horizon, -1))[:, : self.chunk].cpu().numpy()
        return [[from_unit(action, self._box) for action in chunk] for chunk in chunks]

    def _end_of(
        self, features: torch.Tensor, points: torch.Tensor, times: torch.Tensor
    ) -> torch.Tensor:
        scaled = (times - _MEAN_TIME) * _TIME_GAIN
        return self.policy.head(torch.cat([features, points, scaled], 1))
