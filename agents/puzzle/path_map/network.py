"""Four encoder-decoders, of which the later ones read the maps of the earlier."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import nn

from agents.puzzle.path_map.maps import ACTION, BASE, MAPS, PLACEMENT, TARGET
from agents.puzzle.pictures import SCENE_COLORS

_INPUTS = {BASE: (), TARGET: (), ACTION: (BASE, TARGET), PLACEMENT: (TARGET, ACTION)}
_EMPTY = -3.0  # the first logit of a cell, since few lie on a path


class Size(NamedTuple):
    widths: tuple[int, ...]  # channels after each halving of the resolution
    skips: bool  # whether each level of the decoder adds that of the encoder, as in a U-Net


SIZES = {
    "small": Size((8, 16, 24, 32, 48), skips=True),
    "paper": Size((8, 16, 32, 64, 128, 256), skips=False),
}


class EncoderDecoder(nn.Module):
    def __init__(self, inputs: int, size: Size) -> None:
        super().__init__()
        self._skips = size.skips
        self.down = nn.ModuleList(
            nn.Conv2d(wide, narrow, 4, 2, 1) for wide, narrow in pairwise((inputs, *size.widths))
        )
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(narrow, wide, 4, 2, 1)
            for narrow, wide in pairwise(size.widths[::-1])
        )
        self.logits = nn.ConvTranspose2d(size.widths[0], 1, 4, 2, 1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        levels = []
        for layer in self.down:
            levels.append(image := layer(image).relu_())
        for layer, level in zip(self.up, levels[-2::-1], strict=True):
            image = (layer(image) + level if self._skips else layer(image)).relu_()
        return self.logits(image) + _EMPTY


class Network(nn.ModuleDict):
    def __init__(self, size: Size) -> None:
        super().__init__({m: EncoderDecoder(SCENE_COLORS + len(_INPUTS[m]), size) for m in MAPS})

    def forward(self, scenes: torch.Tensor) -> torch.Tensor:
        """From (scene, colour, row, column) to logits (scene, map, row, column)."""
        logits: dict[str, torch.Tensor] = {}
        for name in MAPS:
            inputs = torch.cat([scenes, *(logits[other].sigmoid() for other in _INPUTS[name])], 1)
            logits[name] = self[name](inputs.contiguous(memory_format=torch.channels_last))
        return torch.cat(list(logits.values()), 1)
