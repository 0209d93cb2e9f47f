"""An episode's attempts as one line of text, which a run keeps in order to draw them.

An attempt is its balls' x, y and radius in pixels, and its status, as in `120,200,8:-1 31,40,12:1`.
An attempt that places no ball is only its status, as in `:0`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from envs.core.errors import UserError
from envs.phyre.actions import is_no_ball, to_balls
from envs.phyre.rules import Status

_MOST_READ = 10_000  # attempts


class Attempt(NamedTuple):
    balls: np.ndarray  # (ball, 3)
    status: Status


def to_text(attempts: Iterable[tuple[np.ndarray, Status]]) -> str:
    """Takes the action and the status of each attempt."""
    words = []
    for action, status in attempts:
        places = ((action >= 0) & (action <= 1)).all() and not is_no_ball(action[None])[0]
        numbers = to_balls(action[None])[0].ravel().tolist() if places else []
        words.append(f"{','.join(f'{number:.0f}' for number in numbers)}:{status:d}")
    return " ".join(words)


def from_text(text: Any) -> list[Attempt]:
    attempts = []
    try:
        for word in text.split(maxsplit=_MOST_READ)[:_MOST_READ]:
            numbers, status = word.split(":")
            balls = np.array([*map(int, filter(None, numbers.split(",")))], np.float32)
            attempts.append(Attempt(balls.reshape(-1, 3), Status(int(status))))
    except (AttributeError, ValueError, OverflowError):
        raise UserError(f"An episode's attempt_log is damaged: {text!r:.60}") from None
    return attempts
