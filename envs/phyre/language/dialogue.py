"""One task as prompts and replies. Each prompt is whole in itself, and no part of a running chat."""

from pathlib import Path
from string import Template

import gymnasium
import numpy as np

from envs.core.errors import UserError, check_choice
from envs.core.progress import warn_once
from envs.phyre.grid import GridSpace
from envs.phyre.language.answers import answer_format, read_answer, read_prediction
from envs.phyre.rules import MAX_STEPS, SCENE_SIZE, STEPS_PER_SECOND, STEPS_TO_SOLVE, Status

RECENT = 5  # attempts whose frames or descriptions a prompt has, as in DeepPHY

_FIELDS = ("rules", "scene", "history", "answer_format", "attempt")
_RULES = (
    f"The scene is {SCENE_SIZE} x {SCENE_SIZE} pixels, with x to the right and y upward from the "
    "bottom left. Walls close it on all four sides. Green, blue and gray bodies can move. Purple and "
    "black ones are fixed.\n"
    "You add {balls}, clear of the walls and of every other body. Gravity then acts for up to "
    f"{MAX_STEPS / STEPS_PER_SECOND:.0f} seconds, and you can do no more. You succeed if the green "
    f"body touches the blue or purple one for {STEPS_TO_SOLVE // STEPS_PER_SECOND} seconds on end. "
    "Every attempt starts from the same scene, and the fewer you need, the better."
)
_VERDICTS = {
    Status.SOLVED: "It solved the puzzle.",
    Status.NOT_SOLVED: "It failed.",
    Status.INVALID: "It was invalid: out of range, or a ball overlapped a body or a wall.",
}


class Dialogue:
    """The settings are those of `TextWrapper`."""

    def __init__(
        self, action_space: gymnasium.Space, grid: bool | None, predict: bool, prompt: str | None
    ) -> None:
        check_choice("value of grid", grid, (True, False, None))
        check_choice("value of predict", predict, (True, False))
        must = isinstance(action_space, GridSpace)
        if must and grid is False:
            raise UserError("protocol=deepphy is played on the grid. Leave out grid=false.")
        self.on_grid, self._predict = must or bool(grid), predict
        self._balls = action_space.shape[0] // 3  # type: ignore[index]
        own = Path(__file__).with_name("prompt.txt")
        self._template = _template(own.read_text(encoding="utf-8") if prompt is None else prompt)
        self.begin("")

    def begin(self, scene: str) -> None:
        self._scene, self._history = scene, list[tuple[str, str]]()

    def prompt(self) -> str:
        earlier = [verdict for verdict, _ in self._history[:-RECENT]]
        history = "\n".join([*earlier, *map("".join, self._history[-RECENT:])])
        return self._template.substitute(
            rules=_RULES.format(balls="one red ball" if self._balls == 1 else "two red balls"),
            scene=self._scene,
            history=f"Your attempts so far:\n{history}"
            if history
            else "This is your first attempt.",
            answer_format=answer_format(self.on_grid, self._balls, self._predict),
            attempt=len(self._history) + 1,
        ).strip()

    def action_in(self, reply: str) -> np.ndarray:
        self._answer = read_answer(reply, self.on_grid, self._balls)
        self._prediction = read_prediction(reply) if self._predict else ""
        return self._answer.action

    def record(self, status: int, description: str) -> str:
        """Adds the outcome of the last reply to the history, and returns the text that it added."""
        verdict = "It was invalid: your reply had no answer in the required form."
        if self._answer.text:
            verdict = f"You chose {self._answer.text}. {_VERDICTS[Status(status)]}"
        if self._prediction:
            verdict += f" You had predicted: {self._prediction}"
        entry = f"Attempt {len(self._history) + 1}: {verdict}", description and f"\n{description}"
        self._history.append(entry)
        return "".join(entry)


def _template(prompt: str) -> Template:
    if not isinstance(prompt, str) or not prompt.strip():
        raise UserError(f"The prompt must be a template's text, not {prompt!r:.80}. Or use ours.")
    template, fields = Template(prompt), f"${', $'.join(_FIELDS)}"
    unknown = [name for name in template.get_identifiers() if name not in _FIELDS]
    if unknown or not template.is_valid():
        found = f"${unknown[0]}" if unknown else "a $ that starts no field"
        raise UserError(
            f"The prompt has {found}, and its fields are {fields}. Write $$ for a plain dollar sign."
        )
    if not template.get_identifiers():
        warn_once(f"The prompt {prompt!r:.60} has none of {fields}, so it never changes.")
    return template
