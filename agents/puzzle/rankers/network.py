"""The ranker's classifier on a ball's geometric relations to the scene, alone and as an ensemble."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import nn

from agents.puzzle.rankers.layout import Layout, SceneEncoder, context_rows, describe_balls
from agents.puzzle.rankers.relations import FEATURES

_CONTEXT = 128


class Network(nn.Module):
    """Residual layers over each ball, which the scene modulates (FiLM), then over their sum."""

    def __init__(self, width: int, depth: int, *, modulated: bool = True) -> None:
        super().__init__()
        self._modulated = modulated
        if modulated:
            self.scene = SceneEncoder(min(width, _CONTEXT))
            self.modulation = nn.Linear(min(width, _CONTEXT), 3 * width)
        self.ball = nn.Linear(FEATURES, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.verdict = nn.Linear(width, 1)

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        return self.judge(layouts, *describe_balls(layouts, actions)[1:])

    def judge(
        self, layouts: Sequence[Layout], features: np.ndarray, mirrored: np.ndarray
    ) -> torch.Tensor:
        return self.verdict(self.embed(layouts, features, mirrored)).view(mirrored.shape[:2])

    def embed(
        self, layouts: Sequence[Layout], features: np.ndarray, mirrored: np.ndarray
    ) -> torch.Tensor:
        """The last hidden layer, with the shape (scene x action, width)."""
        device = self.ball.weight.device
        hidden = self.ball(torch.as_tensor(features, device=device).flatten(0, 2))
        if self._modulated:
            rows = torch.as_tensor(context_rows(mirrored), device=device)
            parts = self.modulation(self.scene(layouts)).chunk(3, 1)
            shift, gain, late_shift = (part.index_select(0, rows) for part in parts)
            hidden = (hidden + shift).relu_()
            update = torch.addcmul(late_shift, self.layers[0](hidden), 1 + gain)
        else:
            update = self.layers[0](hidden := hidden.relu_())
        hidden = hidden + update.relu_()
        if (balls := mirrored.shape[2]) > 1:
            hidden = hidden.view(-1, balls, hidden.shape[1]).mean(1)
        for layer in self.layers[1:]:
            hidden = hidden + layer(hidden).relu_()
        return hidden


class Ensemble(nn.ModuleList):
    """Networks that learn independently. Every second one goes without the scene embedding."""

    def __init__(self, members: int, width: int, depth: int) -> None:
        super().__init__(Network(width, depth, modulated=n % 2 == 0) for n in range(members))

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        described, members = describe_balls(layouts, actions)[1:], cast(list[Network], self)
        logits = torch.stack([member.judge(layouts, *described) for member in members])
        return logits if self.training else logits.mean(0)
