"""The simulators that can stand behind a PHYRE task."""

import functools
from typing import TYPE_CHECKING, Protocol

import numpy as np

from envs.core.errors import check_choice

if TYPE_CHECKING:
    from envs.phyre.motion import Rollout
    from envs.phyre.task import Task

ENGINES = ("fast", "plain", "official")


class Engine(Protocol):
    """Balls are float32 rows of x, y and radius, in pixels. One that overlaps a body is invalid."""

    version: str
    """Changes whenever a verdict might."""

    def statuses(self, task: "Task", balls: np.ndarray, threads: int) -> np.ndarray:
        """The int8 status of each set of balls in (action, ball, 3)."""

    def rollout(
        self, task: "Task", balls: np.ndarray, *, steps: int, stride: int, contacts: bool
    ) -> "Rollout | None":
        """The motion, or None if the balls are invalid. A stride of 0 keeps no frames."""


def get_engine(name: str) -> Engine:
    check_choice("engine", name, ENGINES)
    return _shared_engine(name)


@functools.cache
def _shared_engine(name: str) -> Engine:
    if name == "official":
        from envs.phyre.engines.official import OfficialEngine

        return OfficialEngine()
    from envs.phyre.engines.fast import KernelEngine

    return KernelEngine(shortcuts=name == "fast")
