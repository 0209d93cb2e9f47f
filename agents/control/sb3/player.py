"""Plays a Stable-Baselines3 policy, recurrent or not, in any number of slots."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from agents.base import BatchedAgent
from envs.core.progress import warn_once


class Sb3Player(BatchedAgent):
    """Plays a policy's most likely action, or with `sample`, a sampled one."""

    sample = False
    normalizer: Any = None  # a VecNormalize, whose statistics are only read
    prepared: Callable[[Any], Any] | None = None  # what an observation goes through before that

    def adopt(self, policy: Any) -> None:
        self.policy = policy
        self._memories: dict[int, tuple[np.ndarray, ...]] = {}
        self._randoms: dict[int, np.random.Generator] = {}
        self._seeds: dict[int, int] = {}

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        if shape := getattr(self.policy, "lstm_hidden_state_shape", None):
            self._memories[slot] = (np.zeros(shape, np.float32),) * 2
        if self.sample:
            self._randoms[slot], self._seeds[slot] = np.random.default_rng(seed), seed
            if not hasattr(getattr(self.policy, "actor", self.policy), "action_dist"):
                warn_once("this model has no distribution of actions, so --sample has no effect.")

    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        if not self.sample:
            return self._predict(slots, observations)
        # One at a time, or what an episode draws would depend on which others are in play.
        actions: list[Any] = []
        for slot, observation in zip(slots, observations, strict=True):
            self._restore_sde_noise(slot)
            torch.manual_seed(int(self._randoms[slot].integers(2**63)))
            actions.extend(self._predict([slot], [observation]))
        return actions

    def predict_keywords(self, slots: Sequence[int]) -> dict[str, Any]:
        """Further arguments of the policy's `predict`."""
        return {}

    @torch.no_grad()
    def _restore_sde_noise(self, slot: int) -> None:
        """Restores the slot's gSDE noise, which is drawn once for a whole episode."""
        if getattr(actor := getattr(self.policy, "actor", self.policy), "use_sde", False):
            torch.manual_seed(self._seeds[slot])
            actor.reset_noise()

    def _predict(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        seen = list(map(self.prepared, observations)) if self.prepared else observations
        batch: Any
        if isinstance(seen[0], dict):
            batch = {key: np.array([each[key] for each in seen]) for key in seen[0]}
        else:
            batch = np.array(seen)
        if self.normalizer:
            batch = self.normalizer.normalize_obs(batch)
        state = None
        if self._memories:
            parts = zip(*(self._memories[slot] for slot in slots), strict=True)
            state = tuple(np.concatenate(part, 1) for part in parts)
        actions, state = self.policy.predict(
            batch, state, deterministic=not self.sample, **self.predict_keywords(slots)
        )
        for row, slot in enumerate(slots if self._memories else ()):
            self._memories[slot] = tuple(part[:, row : row + 1] for part in state)
        return actions
