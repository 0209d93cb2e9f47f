"""Asks a vision-language model for each attempt."""

import collections
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import gymnasium
import numpy as np

from agents.puzzle.base import PuzzleAgent
from agents.puzzle.vlm.endpoint import DEFAULT_KEY_VARIABLE, Endpoint
from agents.puzzle.vlm.pictures import png, with_grid
from envs.core.errors import UserError, check_integer, check_number
from envs.core.progress import warn_once
from envs.core.storage import user_path
from envs.phyre import Status
from envs.phyre.language.dialogue import RECENT, Dialogue
from envs.phyre.protocols import DEEPPHY_FRAMES, DEEPPHY_STRIDE

Part = str | bytes  # of a prompt: text, or a PNG

_MAX_PROMPT = 1 << 20  # bytes
_IN_PICTURES = "The pictures above show the scene, and then the start of any recent attempts."
_OWN_FIELDS = ("messages", "model", "stream")


class VLM(PuzzleAgent):
    """Asks a vision-language model for each attempt, through any OpenAI-compatible endpoint.

    It needs the extra `physzoo[vlm]`. There is no default model and no default endpoint. A reply
    that holds no answer is an invalid action, which by default uses up an attempt.

    Args:
        model: The name of the model at the endpoint.
        base_url: The address of the endpoint, such as `http://localhost:8000/v1`. It may hold no
            password and no query, since the run stores it. None reads the environment variable
            `OPENAI_BASE_URL`. Use that variable if the address may change before you resume a run,
            since a run's settings may not change.
        api_key_env: The name of the environment variable that holds the API key. On Ray, set that
            variable on each node.
        view: What the model is shown. `pictures` shows the scene, and the first five frames of each
            of the last five attempts. `text` describes the scene's shapes and the contacts in those
            attempts, which needs `protocol=full`.
        grid: Whether the model answers with one of DeepPHY's grid cells and radius levels.
            Otherwise it gives x, y and radius in pixels. None uses the grid only under
            `protocol=deepphy`.
        predict: Whether the model must first predict what will happen, as in DeepPHY's WM (world
            model) format. Later prompts repeat its predictions.
        prompt_file: The path of your own prompt template, in UTF-8 and of at most 1 MB. None uses
            the built-in prompt.
        temperature: The sampling temperature, from 0 to 2. The default is DeepPHY's. None leaves it
            to the endpoint, as some reasoning models require.
        max_tokens: The largest number of tokens in a reply, reasoning included. It is sent as
            `max_completion_tokens`. The default is DeepPHY's, and None leaves it to the endpoint.
        extra_body: Further fields to send with each request, such as
            `{"reasoning_effort": "high"}`. They may not include `messages`, `model` or `stream`.
        retries: How many times a call is tried again after a rate limit, a server error, a timeout
            or a lost connection.
        request_timeout: The number of seconds that each try of a call may take.
    """

    # Otherwise a model that always refuses would be asked 2,000 times on each task.
    env_kwargs: ClassVar = {"charge_invalid": True, "verdict_only": True}

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        model: str,
        base_url: str | None = None,
        api_key_env: str = DEFAULT_KEY_VARIABLE,
        view: Literal["pictures", "text"] = "pictures",
        grid: bool | None = None,
        predict: bool = False,
        prompt_file: str | os.PathLike[str] | None = None,
        temperature: float | None = 0.1,
        max_tokens: int | None = 4096,
        extra_body: Mapping[str, Any] | None = None,
        retries: int = 8,
        request_timeout: float = 600.0,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("retries", retries, 0, 1000)
        check_number("request_timeout", request_timeout, 0.01, 86_400)
        self._in_pictures = view == "pictures"
        if self._in_pictures and "pixels" not in observation_space.keys():  # type: ignore[attr-defined]  # noqa: SIM118
            raise UserError("view=pictures needs the env keyword obs_mode=pixels.")
        prompt = None if prompt_file is None else _read_prompt(prompt_file)
        self._dialogue = Dialogue(action_space, grid, predict, prompt)
        self._request = _request(model, temperature, max_tokens, extra_body)
        self._endpoint = Endpoint(base_url, api_key_env, retries, request_timeout)
        self._calls: list[dict[str, Any]] = []

    @staticmethod
    def env_kwargs_with(settings: Mapping[str, Any]) -> dict[str, Any]:
        # The runners add these to `env_kwargs`, unless the user gives any of the same keywords.
        if settings.get("view") == "text":
            return {"describe": True}
        return {"obs_mode": "pixels", "frame_stride": DEEPPHY_STRIDE, "frame_keys": ["images"]}

    def take_model_calls(self) -> list[dict[str, Any]]:
        calls, self._calls = self._calls, []
        return calls

    def attempts(self) -> Iterator[np.ndarray]:
        self._calls, dialogue = [], self._dialogue
        if not self._in_pictures and "description" not in self._first_info:
            raise UserError("view=text needs the env keywords describe=true and protocol=full.")
        dialogue.begin(_IN_PICTURES if self._in_pictures else self._first_info["description"])
        scene, recent = self._scene_pictures(), collections.deque[list[Part]](maxlen=RECENT)
        for number in range(1, 1 << 62):
            frames = (part for attempt in recent for part in attempt)
            yield dialogue.action_in(self._ask([*scene, *frames, dialogue.prompt()]))
            described = "" if self._in_pictures else self.last["description"]
            dialogue.record(self.last["status"], described)
            recent.append(self._frames(number))

    def _scene_pictures(self) -> list[Part]:
        if not self._in_pictures:
            return []
        scene = self._first_observation["pixels"]
        numbered: list[Part] = ["The scene with its cells numbered:", with_grid(scene)]
        return ["The scene:", png(scene), *(numbered if self._dialogue.on_grid else ())]

    def _frames(self, attempt: int) -> list[Part]:
        if not self._in_pictures or self.last["status"] == Status.INVALID:
            return []
        if "images" not in self.last:
            warn_once("vlm is shown no frames. Give the env frame_stride and frame_keys=images.")
            return []
        images = self.last["images"][: min(self.last["frame_count"], DEEPPHY_FRAMES)]
        return [f"The first frames of attempt {attempt}, in order:", *map(png, images)]

    def _ask(self, prompt: list[Part]) -> str:
        call: dict[str, Any] = {"prompt": prompt}
        self._calls.append(call)
        started = time.perf_counter()
        try:
            call |= self._endpoint.complete(prompt, self._request)
        except Exception as error:
            call["error"] = str(error)
            raise
        finally:
            call["seconds"] = round(time.perf_counter() - started, 3)
        if call["finish_reason"] == "length":
            warn_once("A reply was cut short, and may lack its answer. Raise max_tokens.")
        return str(call["reply"])


def _request(
    model: str, temperature: float | None, max_tokens: int | None, extra: Any
) -> dict[str, Any]:
    if not model.strip():
        raise UserError("vlm has no default model. Name one, with --agent-kwargs model=NAME.")
    request: dict[str, Any] = {"model": model}
    if temperature is not None:
        check_number("temperature", temperature, 0, 2)
        request["temperature"] = temperature
    if max_tokens is not None:
        check_integer("max_tokens", max_tokens, 1)
        request["max_completion_tokens"] = max_tokens
    if extra is not None:
        if not isinstance(extra, Mapping) or not extra.keys().isdisjoint(_OWN_FIELDS):
            raise UserError(f"extra_body must be a dict, without {', '.join(_OWN_FIELDS)}.")
        request["extra_body"] = dict(extra)
    return request


def _read_prompt(name: str | os.PathLike[str]) -> str:
    if not isinstance(name, str | os.PathLike) or not os.path.isfile(path := user_path(name)):
        raise UserError(f"There is no prompt_file {name!r:.80}. Name a text file.")
    if path.stat().st_size > _MAX_PROMPT:
        raise UserError(f"{path} is over {_MAX_PROMPT >> 20} MB. Name a shorter prompt.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not text in UTF-8. Save it so.") from None
