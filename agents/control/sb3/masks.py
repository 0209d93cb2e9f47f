"""Action masks, as sb3-contrib's `MaskablePPO` expects an env to have them."""

from typing import Any

import gymnasium
import numpy as np

from envs.core.errors import UserError

ACTION_MASK = "action_mask"


class ActionMaskInfo(gymnasium.Wrapper):
    """A wrapper that copies the result of an env's `action_masks()` into `info["action_mask"]`.

    sb3-contrib's `MaskablePPO` asks the env for its masks, but an agent here sees only what the env
    returns. Add `--wrapper agents.control:ActionMaskInfo` to evaluate such a model with the agent
    `sb3`. The last step of an episode has no mask.

    Args:
        env: An env that has a method `action_masks()`, of its own or from a wrapper.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        if not env.has_wrapper_attr("action_masks"):
            raise UserError(
                "ActionMaskInfo needs an env with a method action_masks(). If a wrapper adds that, "
                "name it first."
            )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._with_mask(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        # SB3 never asks an env that has ended, so such an env need not have an answer.
        info = info if terminated or truncated else self._with_mask(info)
        return observation, reward, terminated, truncated, info

    def _with_mask(self, info: dict[str, Any]) -> dict[str, Any]:
        return info | {ACTION_MASK: np.array(self.env.get_wrapper_attr("action_masks")())}
