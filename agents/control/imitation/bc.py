"""Behaviour cloning, from pixels or from state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from agents.control.imitation.cloner import Cloner
from agents.control.imitation.policy import mlp
from agents.control.spaces import from_unit, to_unit
from envs.core.errors import UserError

_FURTHER = (2, 5, 10)  # steps ahead whose actions are predicted as an auxiliary task
_FURTHER_WEIGHT = 0.3


@dataclass(eq=False)
class BehaviorCloning(Cloner):
    """Learns to imitate demonstrations by behaviour cloning, from pixels or from state.

    It regresses the demonstrator's action, or classifies it if the action space is `Discrete`. As
    an auxiliary task it also predicts the actions 2, 5 and 10 steps ahead. It takes any `Box`
    observation, or a `Dict` of them. Train it with `--demos`. A step of training is one gradient
    step.

    The class's own defaults are those of release 0.1, whose checkpoints rely on them.
    `physzoo train` replaces some of them with tuned values.
    """

    @cached_property
    def lookahead(self) -> np.ndarray:
        return np.union1d(range(self.chunk), _FURTHER)

    def new_head(self, feature_size: int) -> nn.Module:
        space = self.action_space
        if isinstance(space, spaces.Discrete):
            return mlp(feature_size, self.width, len(self.lookahead) * int(space.n))
        if isinstance(space, spaces.Box) and space.is_bounded():
            return mlp(feature_size, self.width, len(self.lookahead) * space.low.size)
        raise UserError(f"bc needs continuous actions with bounds, or Discrete ones, not {space}.")

    def action_losses(
        self, features: torch.Tensor, actions: np.ndarray, random: np.random.Generator
    ) -> dict[str, torch.Tensor]:
        space: Any = self.action_space
        predicted = self._predict(features)
        if isinstance(space, spaces.Discrete):
            chosen = torch.as_tensor(actions - space.start, device=predicted.device).long()
            terms = nn.functional.cross_entropy(predicted.mT, chosen, reduction="none").mean(0)
        else:
            targets = predicted.new_tensor(to_unit(actions, space)).view_as(predicted).clamp(-1, 1)
            errors = nn.functional.smooth_l1_loss(predicted, targets, reduction="none", beta=0.1)
            terms = errors.mean((0, 2))
        loss = terms[: self.chunk].mean() + _FURTHER_WEIGHT * terms[self.chunk :].sum()
        by_step = zip(self.lookahead, terms.detach(), strict=True)
        return {"loss": loss} | {f"{steps}_ahead": term for steps, term in by_step}

    def plan(self, features: torch.Tensor, randoms: list[np.random.Generator]) -> list[list[Any]]:
        space: Any = self.action_space
        chunks = self._predict(features)[:, : self.chunk].cpu().numpy()
        if isinstance(space, spaces.Discrete):
            return (space.start + chunks.argmax(-1)).tolist()
        return [[from_unit(action, space) for action in chunk] for chunk in chunks]

    def _predict(self, features: torch.Tensor) -> torch.Tensor:
        return self.policy.head(features).unflatten(1, (len(self.lookahead), -1))
