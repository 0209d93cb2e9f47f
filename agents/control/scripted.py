"""Experts that read the simulator's true state."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agents.base import Agent
from agents.control.dapg import DapgPolicy
from envs.errors import UserError
from envs.keywords import load_class

# By the class of the env, or of its task. They are named, so that only the one in use is imported.
_EXPERTS = {
    "Pick": "tabletop_experts:pick",
    "Push": "tabletop_experts:push",
    "Bowl": "tabletop_experts:bowl",
    "Door": "door_expert:open_door",
    "PassWater": "water_experts:carry",
    "PourWater": "water_experts:pour",
    "PourWaterAmount": "water_experts:pour_amount",
    "RopeFlatten": "rope_experts:straighten",
    "RopeConfiguration": "rope_experts:spell",
    "ClothFlatten": "cloth_experts:flatten",
    "ClothFold": "cloth_experts:fold",
    "ClothFoldCrumpled": "cloth_experts:gather",
    "ClothFoldDrop": "cloth_experts:fold_in_the_air",
    "ClothDrop": "cloth_experts:lay_down",
}


class Scripted(Agent):
    """Privileged. It plays our own script for the env, or else a DAPG policy from a file."""

    privileged = True
    _policy: DapgPolicy | None = None

    def load_file(self, path: Path) -> None:
        self._policy = DapgPolicy(path)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        env: Any = self.env.unwrapped
        if policy := self._policy:
            state = env.true_state() if hasattr(env, "true_state") else ()
            if policy.sizes != (len(state), *(self.action_space.shape or ())):
                raise UserError("That DAPG policy is for another env. Use the file of this one.")
            self._actions: Iterator[np.ndarray] = (
                policy(env.true_state()) for _ in itertools.count()
            )
            return
        expert, scene = _expert_for(env)
        if inspect.isgeneratorfunction(expert):
            self._actions = expert(scene)
        else:
            self._actions = (expert(scene) for _ in itertools.count())

    def act(self, observation: Any) -> np.ndarray:
        """It stands still once its script has ended."""
        action = next(self._actions, np.zeros(self.action_space.shape or ()))
        return action.clip(-1, 1).astype(np.float32)


def _expert_for(env: Any) -> tuple[Callable[[Any], Any], Any]:
    scene = getattr(env, "task", env)
    ours = [kind.__name__ for kind in type(scene).__mro__ if kind.__module__.startswith("envs.")]
    if not (name := next((name for name in ours if name in _EXPERTS), None)):
        raise UserError(
            "There are scripts for the manip/ and soft/ envs, and adroit/Door-v0. For the rest of "
            "Adroit, give a DAPG policy file as --checkpoint."
        )
    if hasattr(scene, "pickers") and scene.rig.mode != "picker":
        raise UserError("The scripts steer pickers by their speed. Use action_mode=picker, or cem.")
    return load_class("expert", f"agents.control.{_EXPERTS[name]}"), scene
