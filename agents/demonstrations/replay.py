"""Plays a stored episode again, and makes sure that it is the same episode."""

import io
from collections.abc import Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

import gymnasium
import numpy as np
from PIL import Image

from agents.base import Step
from agents.demonstrations.episode import Demonstration, row_of
from agents.demonstrations.reader import Demonstrations
from envs.benchmark import success_of
from envs.core.errors import UserError

_ROUNDING = 1e-3  # another machine may round differently
_JPEG_ROUNDING = 24  # of 255: between two encoders, or one pass and two


@runtime_checkable
class FollowsStates(Protocol):
    """An env that can be posed from a state observation of the original env that it reimplements."""

    def follow_state(self, state: np.ndarray, *, start: bool) -> Any:
        """Takes the pose, and returns its own observation. At the `start`, it also sets the scene."""


def replay_in(env: gymnasium.Env, demos: Demonstrations, demo: Demonstration) -> Iterator[Step]:
    """Takes `env` through an episode of `demos`. The first step that it yields is the reset."""
    if is_followed(env, demos):
        return _followed(env, demo)
    wrappers = demos.env_spec.additional_wrappers if demos.env_spec else ()
    own = env.spec.additional_wrappers if env.spec else ()
    if absent := {each.name for each in wrappers} - {each.name for each in own}:
        advice = f"It is played without {' and '.join(sorted(absent))}, which may be the cause."
        return checked_replay(env, demo, f"{advice} Collect it again with no such wrapper.")
    return checked_replay(env, demo)


def is_followed(env: gymnasium.Env, demos: Demonstrations) -> bool:
    """Whether to pose the env from the stored states, instead of relying on the actions.

    Another env's episodes may lack their start states, and drift under another version of MuJoCo.
    """
    foreign = demos.env_spec and env.spec and demos.env_spec.entry_point != env.spec.entry_point
    states = isinstance(demos.observation_space, gymnasium.spaces.Box)
    return bool(foreign and states and isinstance(env.unwrapped, FollowsStates))


def checked_replay(
    env: gymnasium.Env,
    demo: Demonstration,
    advice: str = "Use the env and the versions that it was collected with, or collect it again.",
) -> Iterator[Step]:
    """Replays an episode's seed, options and actions, and raises if an observation differs."""
    name = f"Episode {demo.attributes.get('id')}"
    if demo.seed is None and demo.options is None:
        raise UserError(
            f"{name} has no seed, so its scene cannot be set up again. `minari combine` drops "
            "seeds: join the original datasets with `physzoo demos merge`, which keeps them."
        )
    for index, step in enumerate(replay_of(env, demo)):
        early = step.terminated and index < len(demo.rewards) and not demo.terminations[index - 1]
        early = early and not success_of(step.info)  # an env may be told to end on a success
        if early or not _agree(step.observation, demo.observation(index)):
            raise UserError(f"{name} does not replay: it differs at step {index}. {advice}")
        yield step


def replay_of(env: gymnasium.Env, demo: Demonstration) -> Iterator[Step]:
    """Replays an episode with no checks, to its full length whatever the env's time limit."""
    observation, info = env.reset(seed=demo.seed, options=demo.options)
    yield Step(None, observation, 0.0, False, False, info)
    for index in range(len(demo.rewards)):
        action = row_of(demo.actions, index)
        observation, reward, terminated, truncated, info = env.step(action)
        yield Step(action, observation, float(reward), terminated, truncated, info)


def _followed(env: Any, demo: Demonstration) -> Iterator[Step]:
    seeded = demo._replace(attributes={"seed": 0} | demo.attributes)  # so that it is repeatable
    try:
        for index, step in enumerate(replay_of(env, seeded)):
            seen = env.unwrapped.follow_state(demo.observation(index), start=not index)
            yield step._replace(observation=seen)
    except UserError as error:
        raise UserError(f"Episode {demo.attributes.get('id')} does not replay: {error}") from None


def _agree(seen: Any, stored: Any) -> bool:
    if isinstance(stored, Mapping):
        if not isinstance(seen, Mapping):
            return False
        return all(key in seen and _agree(seen[key], part) for key, part in stored.items())
    if isinstance(stored, tuple):
        whole = isinstance(seen, tuple | list) and len(seen) == len(stored)
        return whole and all(map(_agree, seen, stored))
    seen, stored = np.asarray(seen), np.asarray(stored)
    if seen.shape != stored.shape or {seen.dtype.kind, stored.dtype.kind} - set("biuf"):
        return np.array_equal(seen, stored)
    return np.allclose(seen, stored, atol=_ROUNDING, equal_nan=True) or _is_jpeg_of(seen, stored)


def _is_jpeg_of(seen: np.ndarray, stored: np.ndarray) -> bool:
    """Whether `stored` is a JPEG of `seen`. Minari stores grey and RGB images from 32 pixels so."""
    if seen.dtype != np.uint8 or seen.ndim < 2 or min(seen.shape[:2]) < 32:
        return False
    if seen.shape[2:] not in ((), (3,)):
        return False
    Image.fromarray(seen).save(content := io.BytesIO(), "JPEG")
    return np.abs(np.asarray(Image.open(content), int) - stored).max() <= _JPEG_ROUNDING
