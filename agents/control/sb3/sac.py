"""Stable-Baselines3's SAC."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
from gymnasium import spaces
from stable_baselines3 import SAC

from agents.control.sb3.base import Sb3Agent
from envs.core.errors import check_integer, check_number
from envs.core.progress import notify


@dataclass(eq=False, kw_only=True)
class Sac(Sb3Agent):
    """Soft actor-critic (Haarnoja et al. 2018).

    Args:
        update_every: Env steps between gradient steps.
        n_steps: Rewards summed before bootstrapping. A Dict observation takes 1.
        entropy: Its weight in the objective; with `auto_entropy`, where the tuning of it starts.
    """

    algorithm: ClassVar[Any] = SAC
    least_entropy: ClassVar[float] = 1e-9

    update_every: int = 1
    n_steps: int = 1
    entropy: float = 1.0
    auto_entropy: bool = True
    learning_starts: int = 1000
    buffer_size: int = 200_000

    def settings(self, space: gymnasium.Space, *, training: bool) -> dict[str, Any]:
        check_integer("update_every", self.update_every, 1)
        check_integer("n_steps", self.n_steps, 1, 100)
        check_number("entropy", self.entropy, self.least_entropy, 1000)
        check_integer("learning_starts", self.learning_starts, 0)
        check_integer("buffer_size", self.buffer_size, 1, 10**8)
        if training and self.n_steps > 1 and isinstance(space, spaces.Dict):
            notify("Warning: n_steps has no effect, since a Dict observation takes 1.")
        common = math.gcd(self.update_every, self.envs)
        return {
            "train_freq": self.update_every // common,
            "gradient_steps": self.envs // common,
            "ent_coef": f"auto_{self.entropy}" if self.auto_entropy else self.entropy,
            "learning_starts": self.learning_starts,
            "buffer_size": self.buffer_size if training else 1,
            "n_steps": 1 if isinstance(space, spaces.Dict) else self.n_steps,
        }
