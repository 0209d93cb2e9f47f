"""Paints balls and predicted bodies. A pixel holds the share of it that is covered."""

import torch

from envs.phyre.rules import SCENE_SIZE


def paint_balls(boxes: torch.Tensor, size: int) -> torch.Tensor:
    """From (image, ball, 4) to (image, 1, size, size)."""
    x, y, radius, _ = (boxes * size / SCENE_SIZE)[..., None, None].unbind(2)
    middles = torch.arange(size).to(boxes) + 0.5
    distances = ((middles - x) ** 2 + (middles[:, None] - y) ** 2).sqrt()
    return (radius + 0.5 - distances).clamp(0, 1).amax(1, keepdim=True)


def paint_masks(masks: torch.Tensor, boxes: torch.Tensor, size: int) -> torch.Tensor:
    """Stretches masks (..., cells, cells) to their boxes (..., 4), in images (..., size, size)."""
    centers, halves = (boxes * size / SCENE_SIZE)[..., None].chunk(2, -2)
    edges = centers + halves.abs() * torch.linspace(-1, 1, masks.shape[-1] + 1).to(boxes)
    # How much of each pixel each cell covers, along x and along y.
    shares = (edges[..., None] - torch.arange(size).to(boxes)).clamp_(0, 1).diff(dim=-2)
    columns, rows = shares.unbind(-3)
    return rows.mT @ (masks @ columns)
