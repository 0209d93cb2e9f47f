"""The parts of a ResNet (He et al. 2016), for the rankers that read pictures."""

import torch
from torch import nn

Stages = tuple[tuple[int, int], ...]  # each residual block's channels and stride

RESNET_18 = ((64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1))


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    padding = kernel // 2 if kernel % 2 else 0
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            convolution(inputs, outputs, 3, stride),
            nn.ReLU(),
            convolution(outputs, outputs, 3, 1),
        )
        self.skip = nn.Identity() if stride == 1 else convolution(inputs, outputs, 1, stride)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return (self.path(image) + self.skip(image)).relu()


def stem(inputs: int, outputs: int, *, patches: bool) -> list[nn.Module]:
    """Layers that shrink a picture fourfold, as in ResNet, or more cheaply by disjoint patches."""
    if patches:
        return [convolution(inputs, outputs, 4, 4), nn.ReLU()]
    return [convolution(inputs, outputs, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]


def trunk(inputs: int, stages: Stages, *, patches: bool) -> list[nn.Module]:
    """A stem, and then the residual blocks."""
    widths = [stages[0][0]] + [width for width, _ in stages]
    first = stem(inputs, widths[0], patches=patches)
    return first + [Block(width, *stage) for width, stage in zip(widths, stages, strict=False)]
