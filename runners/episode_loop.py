"""The one episode loop. It knows no env family and no agent."""

import random
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import gymnasium
import numpy as np

from agents import Step
from envs.errors import UserError
from runners.cases import Case, derive_seed
from runners.recording import Episode, Recorder
from runners.videos import Video


class Player(Protocol):
    """Acts in several episodes at once, with state kept per slot."""

    def reset(self, slot: int, *, seed: int, info: dict[str, Any]) -> None: ...
    def act(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]: ...
    def observe(self, slot: int, step: Step) -> None: ...


class SinglePlayer:
    """A plain agent, which fills one slot. It need have no method but `act`."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent

    def reset(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        _seed_globals(seed)
        if hasattr(self._agent, "action_space"):
            self._agent.action_space.seed(seed)
        if hasattr(self._agent, "reset"):
            self._agent.reset(seed=seed, info=info)

    def act(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        return [self._agent.act(observations[0])]

    def observe(self, slot: int, step: Step) -> None:
        if hasattr(self._agent, "observe"):
            self._agent.observe(step)


@dataclass(frozen=True)
class Slot:
    env: gymnasium.Env
    recorder: Recorder  # inside `env`, beneath the user's wrappers


def play(
    slots: Sequence[Slot],
    player: Player,
    cases: Iterable[Case],
    video_for: Callable[[Case], Video | None] = lambda case: None,
) -> Iterator[Episode]:
    """Runs each case once, and yields episodes as they end.

    An exception fails only the episodes that it hit. A `UserError` would hit all, so it is raised.
    """
    waiting = iter(cases)
    observations: dict[int, Any] = {}  # of the slots in play

    def failed(index: int, error: Exception) -> Episode:
        if isinstance(error, UserError):
            raise error
        observations.pop(index, None)
        return slots[index].recorder.fail(_describe(error))

    try:
        while True:
            for index, slot in enumerate(slots):
                while index not in observations and (case := next(waiting, None)):
                    slot.recorder.begin(case, video_for(case))
                    try:
                        observations[index], info = slot.env.reset(
                            seed=case.seed, options=case.options
                        )
                        player.reset(index, seed=derive_seed("agent", case.seed), info=info)
                    except Exception as error:
                        yield failed(index, error)
            if not (active := list(observations)):
                return
            try:
                actions = player.act(active, list(observations.values()))
            except Exception as error:
                yield from [failed(index, error) for index in active]
                continue
            for index, action in zip(active, actions, strict=True):
                try:
                    step = _step(slots[index].env, action)
                    player.observe(index, step)
                except Exception as error:
                    yield failed(index, error)
                    continue
                observations[index] = step.observation
                if step.terminated or step.truncated:
                    del observations[index]
                    yield slots[index].recorder.finish(truncated=not step.terminated)
    finally:
        for index in observations:
            slots[index].recorder.abandon()


def _step(env: gymnasium.Env, action: Any) -> Step:
    observation, reward, terminated, truncated, info = env.step(action)
    return Step(action, observation, float(reward), bool(terminated), bool(truncated), info)


def _seed_globals(seed: int) -> None:
    """So that an agent which ignores its seed is still reproducible."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _describe(error: Exception) -> str:
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(where.filename).name}, line {where.lineno})"
