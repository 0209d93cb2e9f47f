"""An image encoder that finds learned keypoints by a spatial softmax (Levine et al. 2016)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

_CHANNELS, _FINE_CHANNELS = 32, 16
_CELLS, _FINE_CELLS = 16, 20  # along each side of the feature map, whatever the image's size
_STEEPNESS = 2.0  # of a slope at the start, in logits per unit of the coordinates
_SPREAD = 3.0  # so that the coordinates vary about as much as a normalised signal

Shift = tuple[int, int]  # pixels down, and to the right


class Encoding(NamedTuple):
    points: torch.Tensor  # (batch, keypoint, 2 or 5), as if the picture had not been shifted
    logits: torch.Tensor  # (batch, keypoint, cell)
    cells: torch.Tensor  # (batch, channel, row, column)


class Keypoints(nn.Module):
    """Encodes the pictures of one camera.

    If it is `fine`, each cell of the feature map also predicts a position within the cell, so that
    an object of one pixel can be located.
    """

    mean: torch.Tensor
    scale: torch.Tensor
    places: torch.Tensor

    def __init__(
        self,
        shape: tuple[int, ...],
        frames: int,
        count: int,
        *,
        fine: bool,
        extents: bool = False,
        slopes: bool = False,
    ) -> None:
        super().__init__()
        height, width, channels = shape
        side = min(height, width)
        self.patch = patch = max(round(side / _FINE_CELLS) if fine else side // _CELLS, 1)
        self._count, self._fine, self._extents = count, fine, extents
        self.size = count * (5 if extents else 2)
        hidden = _FINE_CHANNELS if fine else _CHANNELS
        self.patches = nn.Conv2d(frames * channels, hidden, patch, patch)
        self.maps = nn.Conv2d(hidden, count + 2 * fine, 3, padding=1)
        angles = torch.arange(count) * 2 * torch.pi / count
        directions = torch.stack([angles.sin(), angles.cos()], 1)
        self.slopes = nn.Parameter(directions) if slopes else None
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(channels))
        rows, columns = (torch.arange(side // patch) * patch - side / 2 for side in (height, width))
        self._per_pixel = 2 * _SPREAD / max(height, width)
        places = torch.cartesian_prod(rows, columns) * self._per_pixel
        self.register_buffer("places", places, persistent=False)

    def forward(self, pictures: np.ndarray, shift: Shift = (0, 0)) -> Encoding:
        """Encodes pictures of shape (batch, frame, height, width, channel)."""
        layers = torch.as_tensor(pictures, device=self.mean.device).to(self.mean.dtype, copy=True)
        layers = shifted(layers.sub_(self.mean), shift).permute(0, 2, 3, 1, 4).flatten(3)
        # Scaling the few weights is quicker than scaling every pixel.
        weights = self.patches.weight * self.scale.repeat(pictures.shape[1])[:, None, None]
        cells = nn.functional.conv2d(
            layers.permute(0, 3, 1, 2), weights, self.patches.bias, self.patch
        ).relu_()
        logits, offsets = self.maps(cells).flatten(2).tensor_split([self._count], 1)
        places = self.places
        if self.slopes is not None:
            logits = logits + _STEEPNESS * self.slopes @ places.T
        if self._fine:
            places = places + offsets.mT * self._per_pixel
        maps = logits.softmax(-1)
        points = maps @ places
        unshifted = points - points.new_tensor(shift) * self._per_pixel
        if self._extents:
            unshifted = torch.cat([unshifted, _extents(maps, self.places)], -1)
        return Encoding(unshifted, logits, cells)


def _extents(maps: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """Each heat map's covariance, divided by the root of its trace so that it is a length."""
    first, second = [0, 1, 0], [0, 1, 1]
    means = maps @ places
    covariance = (
        maps @ (places[:, first] * places[:, second]) - means[..., first] * means[..., second]
    )
    return _SPREAD * covariance / covariance[..., :2].sum(-1, keepdim=True).clamp(min=1e-3).sqrt()


def shifted(pictures: torch.Tensor, shift: Shift) -> torch.Tensor:
    """Shifts pictures of shape (..., height, width, channel), and fills the edges with zeros."""
    down, right = shift
    padding = (0, 0, right, -right, down, -down)
    return nn.functional.pad(pictures, padding) if any(shift) else pictures
