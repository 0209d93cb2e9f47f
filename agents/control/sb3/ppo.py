"""Stable-Baselines3's PPO."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
from stable_baselines3 import PPO

from agents.control.sb3.base import Sb3Agent
from envs.core.errors import check_integer


@dataclass(eq=False, kw_only=True)
class Ppo(Sb3Agent):
    """Learns by proximal policy optimisation (Schulman et al. 2017).

    It is Stable-Baselines3's PPO, with checkpoints that hold no pickles. A step of training is one
    env step. It is evaluated by its most likely action, unless `--sample` is given. From pixels it
    uses that library's default CNN, which is slow on a CPU and needs images of at least 36 pixels.

    Args:
        rollout: The number of steps that each env takes between two updates of the policy. A
            training always runs to the end of a rollout.
    """

    algorithm: ClassVar[Any] = PPO

    width: int = 64
    learning_rate: float = 3e-4
    batch_size: int = 64
    rollout: int = 2048

    def settings(self, space: gymnasium.Space, *, training: bool) -> dict[str, Any]:
        check_integer("rollout", self.rollout, 2, 10**6)
        return {"n_steps": self.rollout}
