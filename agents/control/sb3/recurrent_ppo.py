"""PPO with an LSTM, from sb3-contrib."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
from sb3_contrib import RecurrentPPO

from agents.control.sb3.ppo import Ppo
from envs.core.errors import UserError, check_integer


@dataclass(eq=False, kw_only=True)
class RecurrentPpo(Ppo):
    """Learns by proximal policy optimisation with an LSTM, for envs that hide part of their state.

    It is sb3-contrib's RecurrentPPO, with checkpoints that hold no pickles. A step of training is
    one env step. It is evaluated by its most likely action, unless `--sample` is given.

    Args:
        memory: The size of the LSTM's hidden state.
    """

    algorithm: ClassVar[Any] = RecurrentPPO
    policy_suffix: ClassVar[str] = "LstmPolicy"

    memory: int = 64
    batch_size: int = 128
    rollout: int = 512

    def settings(self, space: gymnasium.Space, *, training: bool) -> dict[str, Any]:
        settings = super().settings(space, training=training)
        final = settings | {"batch_size": self.batch_size} | (self.options or {})
        # sb3-contrib divides by the spread of each minibatch's advantages, which is then NaN.
        if (
            training
            and final.get("normalize_advantage", True)
            and final["n_steps"] * self.envs % final["batch_size"] == 1
        ):
            raise UserError(
                "This rollout leaves a last minibatch of one step, on which recurrent-ppo fails. "
                "Choose a batch_size that divides rollout times envs."
            )
        return settings

    def network_settings(self) -> dict[str, Any]:
        check_integer("memory", self.memory, 1, 4096)
        return {"lstm_hidden_size": self.memory}
