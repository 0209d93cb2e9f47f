"""Reads other projects' demonstrations: DAPG's lists, and RRLfD's streams of pickles."""

import io
import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image

from agents.base import Step
from agents.demonstrations import Demonstration
from agents.demonstrations.checks import check_episode
from envs.core.errors import UserError
from envs.core.pickles import CutShort, read_pickles
from envs.core.progress import notify
from runners.datasets.metadata import describe_dataset
from runners.datasets.writer import demonstration_of, stacked
from runners.plan.recipes import EnvRecipe

_ADROIT_TASKS = {  # by a key that only its start states have
    "door_body_pos": "Door",
    "board_pos": "Hammer",
    "desired_orien": "Pen",
    "obj_pos": "Relocate",
}
_RRLFD_FIELDS = ("observations", "actions", "rewards")
_MAX_IMAGE_SIDE = 4096

Imported = tuple[dict[str, Any], Iterator[Demonstration]]  # a dataset's metadata and episodes


def import_file(path: Path) -> Imported:
    records = read_pickles(path)
    first = next(records, None)
    with _expecting(path):
        if isinstance(first, list):
            return _from_dapg(first, path)
        if not isinstance(first, Mapping):
            raise TypeError("it starts with no episode")
        example = _rrlfd_episode(first)
        own_spaces = _space_of(example.observations), _space_of(example.actions)
    episodes = _from_rrlfd(itertools.chain([first], records), own_spaces, path)
    stand_in = SimpleNamespace(observation_space=own_spaces[0], action_space=own_spaces[1])
    return describe_dataset(stand_in, "rrlfd"), episodes


def _from_dapg(records: list[Any], path: Path) -> Imported:
    """Replays the episodes in our env, since the stored observations are from an older MuJoCo."""
    task = _ADROIT_TASKS[min(_ADROIT_TASKS.keys() & records[0]["init_state_dict"].keys())]
    longest = max(len(record["actions"]) for record in records)
    env = EnvRecipe.named(f"adroit/{task}-v0").make(max_episode_steps=longest)

    def episodes() -> Iterator[Demonstration]:
        with env, _expecting(path):
            for index, record in enumerate(records):
                state = {key: np.asarray(value) for key, value in record["init_state_dict"].items()}
                options = {"initial_state_dict": state}
                with _in_episode(path, index):
                    start = env.reset(options=options)
                    steps = list(_played(env, np.clip(record["actions"], -1, 1)))
                steps[-1] = steps[-1]._replace(truncated=not steps[-1].terminated)
                demo = demonstration_of(start, steps, None, options)
                original = {k: np.asarray(v) for k, v in record.items() if k != "init_state_dict"}
                yield demo._replace(infos=demo.infos | {"original": original})

    return describe_dataset(env, "dapg"), episodes()


def _played(env: gymnasium.Env, actions: np.ndarray) -> Iterator[Step]:
    for action in actions.astype(np.float32):
        observation, reward, terminated, truncated, info = env.step(action)
        yield Step(action, observation, float(reward), terminated, truncated, info)
        if terminated:
            return


def _from_rrlfd(
    records: Iterator[Any], own_spaces: tuple[spaces.Space, spaces.Space], path: Path
) -> Iterator[Demonstration]:
    count = 0
    try:
        for count, record in enumerate(records, 1):
            with _expecting(path), _in_episode(path, count - 1):
                demo = _rrlfd_episode(record)
                if (_space_of(demo.observations), _space_of(demo.actions)) != own_spaces:
                    raise ValueError("it differs in its shapes from the first")
                check_episode(demo, *own_spaces)
            yield demo
    except CutShort:
        notify(f"Warning: {path} is cut short. Its {count:,} whole episodes are kept.")


def _rrlfd_episode(record: Mapping[str, Any]) -> Demonstration:
    """RRLfD stores no last observation, so the one before is repeated. Nor does it store the end."""
    seen = [_decoded(observation) for observation in record["observations"]]
    actions = stacked([_flat(action) for action in record["actions"]])
    rewards = np.asarray(record.get("rewards", np.zeros(len(actions))), np.float64)
    if not len(seen) == len(actions) == len(rewards):
        raise ValueError("an episode's observations, actions and rewards differ in number")
    ends = np.arange(len(actions)) == len(actions) - 1
    observations = stacked([*seen, seen[-1]])
    others = {str(k): _decoded(v) for k, v in record.items() if k not in _RRLFD_FIELDS}
    infos = {"original": others} if others else {}
    return Demonstration(observations, actions, rewards, np.zeros_like(ends), ends, infos, {})


def _decoded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _decoded(part) for key, part in value.items()}
    if isinstance(value, bytes):
        image = Image.open(io.BytesIO(value), formats=["PNG"])
        if max(image.size) > _MAX_IMAGE_SIDE:
            raise ValueError(f"an image is over {_MAX_IMAGE_SIDE:,} pixels wide or high")
        return np.asarray(image)
    if (array := np.asarray(value)).dtype == object:
        raise TypeError(f"it holds a {type(value).__name__} that is no array of numbers or text")
    return array


def _flat(action: Any) -> np.ndarray:
    parts = [action[key] for key in sorted(action)] if isinstance(action, Mapping) else [action]
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float64)


def _space_of(column: Any) -> spaces.Space:
    if isinstance(column, Mapping):
        return spaces.Dict({key: _space_of(part) for key, part in column.items()})
    kind = column.dtype
    if kind.kind == "f":
        return spaces.Box(-np.inf, np.inf, column.shape[1:], kind.type)
    low, high = (0, 1) if kind.kind == "b" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return spaces.Box(low, high, column.shape[1:], kind.type)


@contextmanager
def _in_episode(path: Path, index: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(f"Cannot import episode {index} of {path}: {error}") from None


@contextmanager
def _expecting(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (AttributeError, LookupError, OSError, SyntaxError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} holds neither DAPG's demonstrations nor RRLfD's ({type(error).__name__}: {error})."
        ) from None
