"""DQN of the PHYRE paper: a pixel classifier that the action modulates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch import nn

from agents.puzzle.pictures import SCENE_COLORS, color_masks, pooled, require_picture
from agents.puzzle.rankers.base import Observation, RankingAgent
from agents.puzzle.rankers.resnet import RESNET_18, Stages, trunk
from envs.core.errors import check_choice
from envs.phyre.rules import SCENE_SIZE

_MOMENTS = 6  # of each colour


class Size(NamedTuple):
    pooling: int  # pixels that are averaged into one, each way
    stages: Stages
    embedding: int
    action_width: int
    head: int  # hidden layers after the modulation


SIZES = {
    "small": Size(4, ((32, 2), (64, 2)), 128, 128, 2),
    "paper": Size(1, RESNET_18, 512, 256, 0),
}


class Network(nn.Module):
    """A ResNet encodes the scene once, and each action scales and shifts that code (FiLM)."""

    def __init__(self, size: Size, action_size: int) -> None:
        super().__init__()
        self._full = size.pooling**2
        layers = trunk(SCENE_COLORS, size.stages, patches=size.pooling > 1)
        self.resnet = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        # Given little training, a small ResNet locates bodies badly. Each colour's moments help.
        self.locator = (
            None
            if size.pooling == 1
            else nn.Sequential(
                nn.Linear(size.stages[-1][0] + SCENE_COLORS * _MOMENTS, 2 * size.embedding),
                nn.ReLU(),
                nn.Linear(2 * size.embedding, 2 * size.embedding),
            )
        )
        self.action = nn.Sequential(
            nn.Linear(action_size, size.action_width),
            nn.ReLU(),
            nn.Linear(size.action_width, 2 * size.embedding),
        )
        self.head = nn.ModuleList(
            nn.Linear(size.embedding, size.embedding) for _ in range(size.head)
        )
        self.verdict = nn.Linear(size.embedding, 1)

    def forward(self, scenes: Sequence[Any], actions: np.ndarray) -> torch.Tensor:
        weight = self.verdict.weight
        images, moments = (
            torch.as_tensor(np.stack(part)).to(weight) for part in zip(*scenes, strict=True)
        )
        code, offset = self.resnet(images.permute(0, 3, 1, 2) / self._full), 0
        if self.locator:
            code, offset = self.locator(torch.cat([code, moments], 1)).unsqueeze(1).chunk(2, 2)
        else:
            code = code.unsqueeze(1)
        gain, shift = self.action(4 * torch.tensor(actions).to(weight) - 2).chunk(2, 2)
        hidden = (code * gain + shift + offset).relu()
        for layer in self.head:
            hidden = hidden + layer(hidden).relu()
        return self.verdict(hidden).squeeze(2)


@dataclass(eq=False, kw_only=True)
class DQN(RankingAgent):
    """Learns from a scene's picture which actions solve it, and tries the likeliest first.

    This is the classifier that the PHYRE paper calls DQN. A ResNet encodes the picture, and each
    action scales and shifts that embedding (FiLM). It needs a checkpoint. An evaluation may change
    the checkpoint's `candidates`, `refine`, `spread` and `online`.

    Args:
        candidates: The number of actions to score, from the start of PHYRE's standard list of
            random actions. It is at most 1,000,000. In the runners, `paper` selects the PHYRE paper's
            number, which is 10,000 for one ball within templates, 1,000 for one ball across
            templates, and 100,000 for two balls. Under `protocol=deepphy`, the 512 actions of the
            grid are scored instead.
        size: `small` has two residual blocks on a 64 x 64 picture, and trains in minutes on a CPU.
            `paper` is ResNet-18 on the full picture, and needs a GPU to train.
    """

    env_kwargs: ClassVar = {"obs_mode": "pixels"}

    size: Literal["small", "paper"] = "small"
    batch_scenes: int = 32
    batch_actions: int = 64

    def build(self) -> nn.Module:
        require_picture("dqn", self.observation_space)
        check_choice("size", self.size, SIZES)
        return Network(SIZES[self.size], 3 * self.balls)

    def encode(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        # The number of pixels of each colour in each cell, and each colour's moments.
        masks = color_masks(observation["pixels"])
        moments = np.concatenate([_moments(mask) for mask in masks.T], dtype="f4")
        return pooled(masks, SIZES[self.size].pooling), moments


def _moments(mask: np.ndarray) -> np.ndarray:
    """The area, centre, spread and slant of the pixels that are set."""
    if not mask.any():
        return np.zeros(_MOMENTS)
    points = np.array(mask.nonzero()) / (SCENE_SIZE / 4) - 2
    covariance = np.cov(points, bias=True)
    spread = np.sqrt(covariance.diagonal())
    slant = covariance[0, 1] / (spread.prod() + 1e-6)
    return np.array([np.log(points.shape[1]) / 2 - 2, *points.mean(1), *(2 * spread), slant])
