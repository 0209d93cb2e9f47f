"""An episode's actions as a file, and an agent that plays such files again."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from runners.plan.cases import Case

_MAX_NUMBERS = 1_000_000  # in the actions of one episode


def actions_file(case: Case) -> str:
    return f"actions/{case.file_stem}.json"


class ActionLog:
    """An episode's actions with their types, since float64 and float32 may lead to different ends."""

    def __init__(self) -> None:
        self._actions: list[Any] = []
        self._numbers = 0

    def add(self, action: Any) -> None:
        if self._numbers <= _MAX_NUMBERS:
            try:
                self._actions.append(self._packed(action))
            except (TypeError, ValueError, RuntimeError):  # the episode can do without its replay
                self._numbers = _MAX_NUMBERS + 1

    def content(self) -> bytes | None:
        """The file's bytes, or None if the actions are too many, or are not made of numbers and text."""
        return json.dumps(self._actions).encode() if self._numbers <= _MAX_NUMBERS else None

    def _packed(self, action: Any) -> Any:
        if type(action) in (bool, int, float, str, type(None)):
            self._numbers += 1
            return action
        if isinstance(action, list):
            return [self._packed(part) for part in action]
        if isinstance(action, tuple):
            return {"tuple": self._packed(list(action))}
        if isinstance(action, Mapping):
            return {"dict": self._packed([list(pair) for pair in action.items()])}
        if (array := np.asarray(action)).dtype.kind not in "biufU":
            raise TypeError(action)
        self._numbers += array.size
        return {"dtype": array.dtype.str, "array": array.tolist()}


class Replay:
    """An agent that plays stored actions. `files` maps each case's agent seed to an `ActionLog`."""

    def __init__(self, files: Mapping[int, bytes]) -> None:
        self._files = files

    def reset(self, *, seed: int, info: Mapping[str, Any]) -> None:
        self._actions = iter(json.loads(self._files[seed], object_hook=_unpacked))

    def act(self, observation: Any) -> Any:
        return next(self._actions)


def _unpacked(packed: dict[str, Any]) -> Any:
    if "array" in packed:
        return np.array(packed["array"], packed["dtype"])[()]
    return tuple(packed["tuple"]) if "tuple" in packed else dict(packed["dict"])
