"""The one episode loop. It knows no env family and no agent."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import gymnasium

from agents import Step
from envs.errors import UserError
from runners.cases import Case
from runners.recording import Episode, Recorder
from runners.seeding import derive_seed, seed_globals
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
        if hasattr(self._agent, "action_space"):
            self._agent.action_space.seed(seed)
        if hasattr(self._agent, "reset"):
            self._agent.reset(seed=seed, info=info)

    def act(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        return [self._agent.act(observations[0])]

    def observe(self, slot: int, step: Step) -> None:
        if hasattr(self._agent, "observe"):
            self._agent.observe(step)


class Slot:
    """An env that plays one case after another."""

    def __init__(self, env: gymnasium.Env, wrap: Callable[[gymnasium.Env], gymnasium.Env]) -> None:
        self.recorder, self._wrap, self.env = Recorder(env), wrap, env

    def start(self, case: Case, video: Video | None) -> tuple[Any, dict[str, Any]]:
        self.recorder.begin(case, video)
        # Anew for each case, or a wrapper with a memory would tie results to their order.
        self.env = self._wrap(self.recorder)
        return self.env.reset(seed=case.seed, options=case.options)

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return Step(action, observation, float(reward), bool(terminated), bool(truncated), info)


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
                    seed_globals(seed := derive_seed("agent", case.seed))
                    try:
                        observations[index], info = slot.start(case, video_for(case))
                        player.reset(index, seed=seed, info=info)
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
                    step = slots[index].step(action)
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


def _describe(error: Exception) -> str:
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(where.filename).name}, line {where.lineno})"
