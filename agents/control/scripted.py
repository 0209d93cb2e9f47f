"""Experts that read the simulator's true state."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agents.base import Agent
from agents.control import tabletop_experts
from agents.control.dapg import DapgPolicy
from agents.control.door_expert import open_door
from envs.errors import UserError
from envs.manipulation import adroit, tabletop

_EXPERTS: dict[type, Callable[[Any], np.ndarray]] = {
    tabletop.Pick: tabletop_experts.pick,
    tabletop.Push: tabletop_experts.push,
    tabletop.Bowl: tabletop_experts.bowl,
    adroit.Door: open_door,
}


class Scripted(Agent):
    """Privileged. It plays our own script for the env, or else a DAPG policy from a file."""

    privileged = True
    _policy: DapgPolicy | None = None

    def load_file(self, path: Path) -> None:
        self._policy = DapgPolicy(path)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        env = self.env.unwrapped
        if self._policy is None:
            if not (experts := [_EXPERTS[kind] for kind in type(env).__mro__ if kind in _EXPERTS]):
                raise UserError(
                    "There are scripts for the manip/ envs and adroit/Door-v0. For the rest of "
                    "Adroit, give a DAPG policy file as --checkpoint."
                )
            self._expert = experts[0]
        elif isinstance(env, adroit.AdroitEnv) and self._policy.sizes == (
            len(env.true_state()),
            env.model.nu,
        ):
            self._expert = self._imitate_dapg
        else:
            raise UserError("That DAPG policy is for another task. Use its own adroit/ env.")

    def act(self, observation: Any) -> np.ndarray:
        return self._expert(self.env.unwrapped).clip(-1, 1).astype(np.float32)

    def _imitate_dapg(self, env: adroit.AdroitEnv) -> np.ndarray:
        assert self._policy is not None
        return self._policy(env.true_state())
