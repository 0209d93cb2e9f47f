"""The object prior of the OGRE paper."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from agents.puzzle.base import PuzzleAgent
from envs.phyre import standard_actions
from envs.phyre.actions import to_pixels
from envs.phyre.observations import body_boxes
from envs.phyre.rules import Color

_LIST_LENGTH = 100_000
_MARGIN = 5.0  # pixels


class ObjectPrior(PuzzleAgent):
    """Tries only the actions that put a ball above or below a body that can move.

    This is the baseline of the OGRE paper. It goes through PHYRE's standard list of random actions
    in order, and keeps an action if the centre of its first ball is horizontally within 5 pixels of
    a dynamic body's bounding box. It needs no training.
    """

    env_kwargs: ClassVar = {"verdict_only": True}

    def attempts(self) -> Iterator[np.ndarray]:
        centers, half_sizes, colors = body_boxes(self.scene())
        dynamic = np.isin(colors, (Color.GREEN, Color.BLUE, Color.GRAY))
        for actions in np.split(standard_actions(_LIST_LENGTH, self.balls), 100):
            offsets = to_pixels(actions)[:, 0, :1] - centers[dynamic, 0]
            yield from actions[(abs(offsets) <= half_sizes[dynamic, 0] + _MARGIN).any(1)]
        yield from self.uniform()
