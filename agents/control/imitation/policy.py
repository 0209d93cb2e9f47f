"""The network of a cloned policy: keypoints from each camera and scaled signals, under one head."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from agents.control.imitation.examples import Examples
from agents.control.imitation.keypoints import Encoding, Keypoints, Shift

_LEAST_SPREAD = 0.01  # of a signal, so that a near-constant one is not blown up

Pictures = Mapping[str, np.ndarray]


class Policy(nn.Module):
    """The image encoders, the scaling of the other inputs, and the head.

    Attributes:
        views: For each encoder, the keys of the pictures that it joins by channel.
        encoders: The encoders, as a plain list.
        eyes: The same encoders, under the name that stored checkpoints use.
    """

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(
        self,
        shapes: Mapping[str, tuple[int, ...]],
        signals: int,
        new_head: Callable[[int], nn.Module],
        *,
        frames: int,
        signal_frames: int,
        keypoints: int,
        joined: bool,
        extents: bool,
        slopes: bool,
    ) -> None:
        super().__init__()
        self.views = [list(shapes)] if joined and shapes else _by_camera(shapes)
        each = math.ceil(keypoints / max(len(self.views), 1))
        self.encoders = [
            Keypoints(
                (*shapes[keys[0]][:2], sum(shapes[key][2] for key in keys)),
                frames,
                each,
                fine=not joined,
                extents=extents,
                slopes=slopes,
            )
            for keys in self.views
        ]
        self.eyes = self.encoders[0] if joined and shapes else nn.ModuleList(self.encoders)
        self._signal_frames, self._joined = signal_frames, joined
        self.register_buffer("mean", torch.zeros(signals))
        self.register_buffer("scale", torch.ones(signals))
        self.feature_size = signal_frames * signals + sum(encoder.size for encoder in self.encoders)
        self.head = new_head(self.feature_size)

    def calibrate(self, examples: Examples) -> None:
        """Sets the statistics by which the inputs are standardised."""
        vectors = examples.vectors[examples.training]
        set_moments(self, vectors.mean(0), vectors.std(0))
        for encoder, keys in zip(self.encoders, self.views, strict=True):
            mean, spread = examples.picture_moments(keys)
            if not self._joined:  # subtracting a moving camera's mean picture leaves ghosts
                mean, spread = mean.mean((0, 1)), np.hypot(spread, mean.std((0, 1)))
            set_moments(encoder, mean, spread)

    def encode(self, pictures: Pictures, shift: Shift = (0, 0)) -> list[Encoding]:
        """Runs each encoder on its pictures, of shape (batch, frame, height, width, channel)."""
        return [
            encoder(
                np.concatenate([pictures[k] for k in keys], -1) if keys[1:] else pictures[keys[0]],
                shift,
            )
            for encoder, keys in zip(self.encoders, self.views, strict=True)
        ]

    def features(self, encodings: list[Encoding], vectors: np.ndarray) -> torch.Tensor:
        used = vectors[:, vectors.shape[1] - self._signal_frames :]
        signals = (torch.as_tensor(used, device=self.mean.device) - self.mean) * self.scale
        return torch.cat([signals.flatten(1), *(each.points.flatten(1) for each in encodings)], 1)


def mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    sizes = pairwise([inputs, width, width, width])
    hidden = [layer for size in sizes for layer in (nn.Linear(*size), nn.SiLU())]
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


def set_moments(owner: nn.Module, mean: np.ndarray, spread: np.ndarray) -> None:
    owner.get_buffer("mean").copy_(torch.as_tensor(mean))
    owner.get_buffer("scale").copy_(torch.as_tensor(1 / np.maximum(spread, _LEAST_SPREAD)))


def image_key(key: str) -> str:
    """The key of the colour image that goes with a depth map or a mask. Other keys stay as they are."""
    return re.sub(r"^(depth|mask)(?=_|$)", "pixels", key)


def _by_camera(shapes: Mapping[str, tuple[int, ...]]) -> list[list[str]]:
    views: dict[str, list[str]] = {}
    for key in shapes:
        views.setdefault(image_key(key), []).append(key)
    return list(views.values())
