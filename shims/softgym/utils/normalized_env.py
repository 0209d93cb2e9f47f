"""Scales actions from [-1, 1], and perhaps observations and rewards by running statistics."""

from typing import Any

import numpy as np
from gymnasium import spaces

from envs.core.continuous import finite_action

__all__ = ["NormalizedEnv", "normalize"]


class _Running:
    """An exponential mean and variance."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self.mean: Any = 0.0
        self._variance: Any = 1.0

    def spread_after(self, value: Any) -> Any:
        self.mean = self.mean + self._rate * (value - self.mean)
        self._variance = self._variance + self._rate * ((value - self.mean) ** 2 - self._variance)
        return np.sqrt(self._variance) + 1e-8


class NormalizedEnv:
    """A wrapper. Attributes that it lacks are read from the env, and set on the env."""

    def __init__(
        self,
        env: Any,
        scale_reward: float = 1.0,
        normalize_obs: bool = False,
        normalize_reward: bool = False,
        obs_alpha: float = 0.001,
        reward_alpha: float = 0.001,
        clip: bool = True,
        clip_obs: tuple[float, float] | None = None,
    ) -> None:
        self._scale, self._clip, self._clip_obs = scale_reward, clip, clip_obs
        self._observations = _Running(obs_alpha) if normalize_obs else None
        self._rewards = _Running(reward_alpha) if normalize_reward else None
        self.action_space = spaces.Box(-1, 1, env.action_space.shape, np.float32)
        self._wrapped_env = env

    def __getattr__(self, name: str) -> Any:
        if name == "_wrapped_env" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._wrapped_env, name)

    def __setattr__(self, name: str, value: Any) -> None:
        own = name in vars(self) or hasattr(type(self), name) or "_wrapped_env" not in vars(self)
        if not own and hasattr(self._wrapped_env, name):
            setattr(self._wrapped_env, name, value)
        else:
            super().__setattr__(name, value)

    def reset(self, **kwargs: Any) -> Any:
        return self._scaled(self._wrapped_env.reset(**kwargs))

    def step(self, action: Any, **kwargs: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        observation, reward, done, info = self._wrapped_env.step(self.denormalize(action), **kwargs)
        if self._rewards:
            reward = reward / self._rewards.spread_after(reward)
        return self._scaled(observation), reward * self._scale, done, info

    def denormalize(self, action: Any) -> np.ndarray:
        space = self._wrapped_env.action_space
        unit = finite_action(np.ravel(action), space.low.size)
        unit = unit.clip(-1, 1) if self._clip else unit
        return space.low + (unit + 1) / 2 * (space.high - space.low)

    def _scaled(self, observation: Any) -> Any:
        if self._clip_obs is not None:
            observation = np.clip(observation, *self._clip_obs)
        if self._observations:
            spread = self._observations.spread_after(observation)
            return (observation - self._observations.mean) / spread
        return observation


normalize = NormalizedEnv
