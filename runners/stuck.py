"""Ends an episode in which nothing changes any more."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

PATIENCE = 30  # steps; longer than Adroit's goals must be held
_TOLERANCE = 1e-3


class StopIfStuck(gymnasium.Wrapper):
    """Steps are compared with the first of the standstill, so that a slow drift is not one."""

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        self._anchor, self._still = np.empty(0), 0
        return self.env.reset(**kwargs)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        parts = (self.observation_space, observation), (self.action_space, action)
        now = np.concatenate([np.asarray(spaces.flatten(*part), np.float64) for part in parts])
        if now.shape == self._anchor.shape and np.abs(now - self._anchor).max() <= _TOLERANCE:
            self._still += 1
        else:
            self._anchor, self._still = now, 0
        if self._still >= PATIENCE and not (terminated or truncated):
            truncated, info = True, {"outcome": "stuck"} | info  # the env's own reason stands
        return observation, reward, terminated, truncated, info
