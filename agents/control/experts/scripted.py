"""Experts that read the simulator's true state."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agents.base import Agent
from agents.control.experts.dapg import DapgPolicy
from envs.core.errors import UserError
from envs.core.keywords import load_class

# By the class of the env, or of its task. They are named, so that only the one in use is imported.
_EXPERTS = {
    "Pick": "tabletop:pick",
    "Push": "tabletop:push",
    "Bowl": "tabletop:bowl",
    "Door": "door:open_door",
    "MetaWorldEnv": "metaworld:play",
    "PassWater": "water:carry",
    "PourWater": "water:pour",
    "PourWaterAmount": "water:pour_amount",
    "RopeFlatten": "rope:straighten",
    "RopeConfiguration": "rope:spell",
    "ClothFlatten": "cloth:flatten",
    "ClothFold": "cloth:fold",
    "ClothFoldCrumpled": "cloth:gather",
    "ClothFoldDrop": "cloth:fold_in_the_air",
    "ClothDrop": "cloth:lay_down",
}


class Scripted(Agent):
    """Plays a scripted expert that reads the simulator's true state.

    It is privileged, needs no training, and is the usual source of demonstrations. There are
    scripts for the tabletop tasks, Adroit's Door and every soft-body task. On Meta-World it plays
    that package's own experts. Given a DAPG policy file such as `hammer-v0.pickle` as
    `--checkpoint`, it plays that policy instead, which covers all four Adroit tasks.
    """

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
        # Once a script has ended, the action is zero.
        action = next(self._actions, np.zeros(self.action_space.shape or ()))
        return action.clip(-1, 1).astype(np.float32)


def _expert_for(env: Any) -> tuple[Callable[[Any], Any], Any]:
    scene = getattr(env, "task", env)
    ours = [kind.__name__ for kind in type(scene).__mro__ if kind.__module__.startswith("envs.")]
    if not (name := next((name for name in ours if name in _EXPERTS), None)):
        raise UserError(
            "There are scripts for the manip/, metaworld/ and soft/ envs, and adroit/Door-v0. For "
            "the rest of Adroit, give a DAPG policy file as --checkpoint or --base. For a task of "
            "your own, write a privileged agent, as in docs/extending.md."
        )
    if hasattr(scene, "pickers") and scene.rig.mode != "picker":
        raise UserError("The scripts steer pickers by their speed. Use action_mode=picker, or cem.")
    if hasattr(scene, "pickers") and scene.rig.pickers != 2:
        raise UserError("The scripts steer two pickers. Leave out num_picker, or use cem.")
    return load_class("expert", f"agents.control.experts.{_EXPERTS[name]}"), scene
