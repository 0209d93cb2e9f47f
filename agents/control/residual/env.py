"""An env in which the action corrects that of a frozen agent."""

from typing import Any

import gymnasium
import numpy as np

from agents.base import Step
from agents.control.residual.frozen_base import FrozenBase
from envs.benchmark import success_of
from envs.core.errors import check_integer
from envs.core.progress import warn_once


class ResidualEnv(gymnasium.Wrapper):
    """Any Stable-Baselines3 algorithm can train on it. The zero action plays the base unchanged.

    Its observation is flat: a `bc` or `flow` base's features, or else the env's state, and then the
    base's action. `info` gains `base_action` and `total_action`.

    Args:
        base: The path of a checkpoint or of a DAPG policy, a name such as `scripted` or `bc` (the
            shipped one), or an agent.
        scale: What a residual of 1 adds, in halves of the action's range. 2 can reverse any action.
        hold: Env steps for which a residual is kept, while the base acts on each. Rewards are summed.
        until_success: Whether a success ends the episode, where the env itself would go on.
        device: For the network of a base that is given by its path or name.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        base: Any,
        *,
        scale: float = 1.0,
        hold: int = 1,
        until_success: bool = False,
        device: str = "auto",
    ) -> None:
        super().__init__(env)
        check_integer("hold", hold, 1)
        self._base = base if isinstance(base, FrozenBase) else FrozenBase(base, env, scale, device)
        self._hold, self._until_success = hold, until_success
        self.observation_space = self._base.input_space
        self.action_space = self._base.residual_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._base.reset(self.env, int(self.np_random.integers(2**31)), info)
        return self._base.propose(observation), info

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        rewards = 0.0
        for _ in range(self._hold):
            actions = {
                "base_action": self._base.action,
                "total_action": self._base.corrected(action),
            }
            observation, reward, terminated, truncated, info = self.env.step(
                actions["total_action"]
            )
            self._base.observe(
                Step(
                    actions["total_action"], observation, float(reward), terminated, truncated, info
                )
            )
            inputs, rewards = self._base.propose(observation), rewards + float(reward)
            terminated = terminated or (self._until_success and bool(success_of(info)))
            if terminated or truncated:
                break
        return inputs, rewards, terminated, truncated, info | actions


class SuccessReward(gymnasium.Wrapper):
    """Pays 1 on a step that reports success, and nothing else."""

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        if (success := success_of(info)) is None and (terminated or truncated):
            warn_once("this env reports no success, so nothing is paid. Leave out reward=success.")
        return observation, float(bool(success)), terminated, truncated, info
