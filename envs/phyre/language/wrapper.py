"""PHYRE as a text game."""

import string
from typing import Any, SupportsFloat

import gymnasium
from gymnasium import spaces

from envs.core.errors import BadAction, UserError
from envs.phyre.language.dialogue import Dialogue


class _AnyText(spaces.Text):
    """Its length and characters are only those of its samples: a model may write anything."""

    def __init__(self) -> None:
        super().__init__(200, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class TextWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Turns a PHYRE env into a text game: an observation is a prompt, and an action is a reply.

    Each prompt is complete in itself, with the rules, the scene in words and the earlier attempts.
    A reply ends with an answer such as `X: 92, Y: 160, Radius: 11`, and a reply without an answer
    is an invalid action. After a step, `info["feedback"]` holds only the text about that attempt,
    for use in a running chat.

    Args:
        env: A PHYRE env with `protocol="full"`, on any engine but `official`.
        grid: Whether a reply names one of DeepPHY's 64 cells and 8 radius levels, as in `Cell: 12,
            Radius: 3`. Otherwise it gives the ball's position and radius in pixels.
        predict: Whether a reply must first predict what will happen. Later prompts repeat the
            predictions.
        prompt: The text of your own prompt template, with any of the fields `$rules`, `$scene`,
            `$history`, `$answer_format` and `$attempt`. None uses the built-in template.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        *,
        grid: bool = False,
        predict: bool = False,
        prompt: str | None = None,
    ) -> None:
        from envs.phyre.env import PhyreEnv  # which imports this package

        gymnasium.utils.RecordConstructorArgs.__init__(
            self, grid=grid, predict=predict, prompt=prompt
        )
        super().__init__(env)
        if not isinstance(env.unwrapped, PhyreEnv):
            raise UserError("TextWrapper describes PHYRE only. Wrap a phyre/ env.")
        self._core = env.unwrapped
        self._core.check_describable()
        self._dialogue = Dialogue(env.action_space, grid, predict, prompt)
        self.observation_space, self.action_space = _AnyText(), _AnyText()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        self._dialogue.begin(self._core.description())
        return self._dialogue.prompt(), info

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if not isinstance(action, str):
            raise BadAction(f"An action here is a model's reply, as text, and not {action!r}.")
        _, reward, terminated, truncated, info = self.env.step(self._dialogue.action_in(action))
        feedback = self._dialogue.record(info["status"], self._core.description())
        return self._dialogue.prompt(), reward, terminated, truncated, info | {"feedback": feedback}
