"""Scores two balls with the network for one.

Where both goal bodies move, a solution tends to have a ball for each, which sends it toward the other.
"""

import numpy as np
from torch import nn

from agents.puzzle.rankers.base import logits_by
from agents.puzzle.rankers.layout import Layout, swapped

_ENOUGH = -2.0  # logits; a ball need only do its part, so it gains little by scoring more


def pair_logits(network: nn.Module, layout: Layout, actions: np.ndarray) -> np.ndarray:
    def merits(scene: Layout) -> np.ndarray:
        logits = logits_by(network, scene, actions.reshape(-1, 3)).reshape(-1, 2)
        return np.asarray(np.log(2) - np.logaddexp(0, _ENOUGH - logits))  # 0 at `_ENOUGH`

    if (other := swapped(layout)) is None:
        return np.asarray(2 * merits(layout).max(1))
    return np.asarray((merits(layout) + merits(other)[:, ::-1]).max(1))
