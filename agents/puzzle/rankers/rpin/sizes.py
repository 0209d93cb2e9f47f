"""RPIN's layers: as published, and small enough for a CPU."""

from typing import NamedTuple

from agents.puzzle.rankers.resnet import RESNET_18, Stages


class Size(NamedTuple):
    compact: bool  # the backbone sees no ball, and a body's state is a vector, not a small image
    pooling: int  # pixels of the scene in one of the backbone's input, each way
    channels: int  # of the backbone
    depth: int  # halvings in its hourglass
    region: int  # cells each way into which a box's features are pooled
    width: int  # channels of a body's state
    mask: int  # cells each way
    success: tuple[int, int]  # hidden layers for each body
    video: int  # cells each way of a predicted frame
    classifier: Stages
    batch: int  # actions that are scored at once


SIZES = {
    "small": Size(True, 4, 16, 2, 3, 64, 12, (64, 32), 32, ((32, 2),), 512),
    "paper": Size(False, 2, 256, 3, 5, 256, 21, (1024, 256), 128, RESNET_18, 16),
}
