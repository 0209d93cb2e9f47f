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
    """A wrapper whose action is a correction that is added to the action of a frozen base agent.

    Use it to learn a residual policy with any algorithm, such as those of Stable-Baselines3. The
    correction is a vector of numbers from -1 to 1, and zero plays the base unchanged.

    The observation is a flat vector. It holds the features that a `bc` or `flow` base has computed,
    or with any other base the env's state, followed by the base's action. The `info` of each step
    gains `base_action` and `total_action`, which is the corrected action that was played.

    Args:
        env: The env to wrap. Its actions must be continuous and bounded.
        base: The agent to correct. It may be the path of a built-in agent's checkpoint, the path of
            a DAPG policy file, a name such as `scripted` or `bc` (which means the checkpoint that
            is shipped for this env), or an agent object. From pixels, it must be a `bc` or `flow`
            agent.
        scale: The largest correction, in halves of the action's range, from 0 to 2. With 2, a
            correction can reverse any action.
        hold: The number of env steps for which one correction is kept. The base chooses a new
            action at each of them, and their rewards are summed.
        until_success: Whether a success terminates the episode, even if the env would go on.
        device: The torch device for a base that is given by its path or name. `auto` uses CUDA if
            it is available. An agent object stays on its own device.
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
            total = self._base.corrected(action)
            actions = {"base_action": self._base.action, "total_action": total}
            observation, reward, terminated, truncated, info = self.env.step(total)
            self._base.observe(Step(total, observation, float(reward), terminated, truncated, info))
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
