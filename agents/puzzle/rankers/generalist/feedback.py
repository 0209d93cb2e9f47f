"""Revises the values of one episode's candidates after each failed attempt."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from agents.puzzle.rankers.generalist.network import FeedbackNetwork
from agents.puzzle.rankers.generalist.tracks import track_in
from agents.puzzle.rankers.layout import Layout
from agents.puzzle.rankers.search import noisy_best
from envs.core.progress import warn_once

_KEPT = 500  # candidates, since each is compared with each failure
_NOISE = 1.5  # logits, so that those kept are not all in one mode
_WATCHED = 32  # failures; later ones take most of the time, and change the score little
_GAIN = 1.5


def shortlist(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The indices of the candidates to keep."""
    return np.union1d(noisy_best(values, _KEPT, _NOISE, random), [values.argmax()])


class Feedback:
    @torch.inference_mode()
    def __init__(self, network: FeedbackNetwork, layout: Layout, actions: np.ndarray) -> None:
        self._network, self._balls = network, network.read([layout], actions[None])
        self._evidence = self._corrections = self._balls.logits.new_zeros(())
        self._failed: list[int] = []
        self._tracks: list[np.ndarray] = []

    @torch.inference_mode()
    def __call__(self, failed: int, info: Mapping[str, Any]) -> np.ndarray | float:
        """What to add to the candidates' values, now that the one with this index has failed."""
        if len(self._failed) == _WATCHED:
            return 0.0
        if (track := track_in(info)) is None:
            warn_once("feedback has no effect without frames. Give the env frame_stride=60.")
            return 0.0
        self._failed.append(failed)
        self._tracks.append(track)
        network, balls, before = self._network, self._balls, self._corrections
        failures = network.watch(balls.only(np.array(self._failed)), np.array([self._tracks]))
        self._evidence = self._evidence + network.evidence(balls, failures.latest())
        self._corrections = network.corrections(balls, self._evidence)[0, :, 0]
        return _GAIN * (self._corrections - before).cpu().numpy()
