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
    """Learns continuous control by soft actor-critic (Haarnoja et al. 2018).

    It is Stable-Baselines3's SAC, with checkpoints that hold no pickles. A step of training is one
    env step. It is evaluated by its mean action, unless `--sample` is given. From pixels it uses
    that library's default CNN, which is slow on a CPU and needs images of at least 36 pixels.

    Args:
        update_every: The number of env steps per gradient step.
        n_steps: The number of rewards that are summed before bootstrapping, as in n-step returns.
            With a `Dict` observation it is always 1.
        entropy: The weight of the entropy in the objective. With `auto_entropy`, it is the initial
            weight.
        auto_entropy: Whether the weight of the entropy is tuned automatically during training.
        learning_starts: The number of env steps that are collected before the first gradient step.
        buffer_size: The number of transitions that the replay buffer keeps. With an image of 64
            pixels, a transition takes 25 kB.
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
