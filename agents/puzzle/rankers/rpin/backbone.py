"""An hourglass (Newell et al. 2016) over the picture, and its features within each body's box."""

import torch
from torch import nn

from agents.puzzle.pictures import SCENE_COLORS
from agents.puzzle.rankers.resnet import Block, stem
from agents.puzzle.rankers.rpin.sizes import Size
from envs.phyre.rules import SCENE_SIZE

_SAMPLES = 2  # points each way that are averaged into one cell of a region


class Hourglass(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.across = Block(channels, channels, 1)
        self.below = nn.Sequential(
            Block(channels, channels, 2),
            Hourglass(channels, depth - 1) if depth > 1 else Block(channels, channels, 1),
            nn.Upsample(scale_factor=2),
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.across(image + self.below(image))


def backbone(size: Size) -> nn.Module:
    layers = stem(SCENE_COLORS + (not size.compact), size.channels, patches=size.compact)
    return nn.Sequential(*layers, Hourglass(size.channels, size.depth))


def regions(features: torch.Tensor, boxes: torch.Tensor, cells: int) -> torch.Tensor:
    """RoIAlign (He et al. 2017): from boxes (image, box, 4) to (image x box, channel, cells, cells)."""
    points = _SAMPLES * cells
    across = (torch.arange(points).to(boxes) + 0.5) * 2 / points - 1
    offsets = torch.stack(torch.meshgrid(across, across, indexing="xy"), -1)
    centers, halves = boxes[:, :, None, None].chunk(2, -1)
    grid = (centers + halves * offsets).flatten(1, 2) * 2 / SCENE_SIZE - 1
    sampled = nn.functional.grid_sample(features, grid, align_corners=False, padding_mode="border")
    averaged = nn.functional.avg_pool2d(sampled, _SAMPLES)
    return averaged.unflatten(2, (-1, cells)).transpose(1, 2).flatten(0, 1)
