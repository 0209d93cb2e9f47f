"""What a new dataset's metadata.json says of its env and its name."""

import dataclasses
import inspect
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import minari
from gymnasium.envs.registration import EnvSpec, WrapperSpec
from minari.serialization import serialize_space

from agents.demonstrations.layout import MINARI_ID, minari_folder, with_names
from envs.core.errors import UserError
from envs.core.progress import notify

_ONLY_WATCH = (  # they change no step, and Gymnasium cannot make them again
    "stable_baselines3.common.monitor:Monitor",
    "gymnasium.wrappers.rendering:RecordVideo",
)


def describe_dataset(env: Any, agent: str, wrappers: Iterable[Any] = ()) -> dict[str, Any]:
    """A new dataset's metadata. `env` needs only its two spaces, and `wrappers` took no arguments."""
    spec = getattr(env, "spec", None)
    name = re.sub(r"[^\w-]+", "-", f"{spec.name if spec else 'imported'}-{agent}", flags=re.ASCII)
    metadata: dict[str, Any] = {
        "dataset_id": f"physzoo/{name}-v0",
        "algorithm_name": agent,
        "minari_version": minari.__version__,
        "fps": getattr(env, "metadata", {}).get("render_fps"),
        **describe_layout(env),
    }
    try:
        metadata |= {"env_spec": _recoverable(spec, wrappers).to_json()} if spec else {}
    except (TypeError, ValueError) as error:
        notify(f"Warning: the dataset will not name its env, whose spec is not JSON ({error}).")
    return metadata


def describe_layout(env: Any) -> dict[str, Any]:
    """The entries that say how we store episodes with the spaces of `env`."""
    try:
        return {
            "data_format": "hdf5",
            "jpeg_encoding": False,
            "observation_space": serialize_space(with_names(env.observation_space)),
            "action_space": serialize_space(with_names(env.action_space)),
        }
    except (NotImplementedError, TypeError) as error:
        raise UserError(
            f"Minari cannot store this env: {error}. Flatten it in a wrapper."
        ) from None


def id_of(folder: Path, default: str) -> str:
    """Minari lists a dataset only if its id is its path within Minari's folder."""
    for place in (os.path.abspath, os.path.realpath):
        own, root = Path(place(folder)), Path(place(minari_folder()))
        if own.is_relative_to(root):
            if MINARI_ID.fullmatch(name := own.relative_to(root).as_posix()):
                return name
            notify(
                f"Warning: `minari list` fails on {name}, which is not an id such as mine/pick-v0. "
                f"Keep it outside {root}."
            )
            break
    return folder.name if MINARI_ID.fullmatch(folder.name) else default


def wrappers_that_matter(spec: EnvSpec) -> list[WrapperSpec]:
    return [each for each in spec.additional_wrappers if each.entry_point not in _ONLY_WATCH]


def _recoverable(spec: EnvSpec, wrappers: Iterable[Any]) -> EnvSpec:
    """Gymnasium refuses to make a wrapper that has not recorded its arguments, even if it had none."""
    plain = {f"{w.__module__}:{w.__name__}" for w in wrappers if inspect.isclass(w)}
    recorded = tuple(
        dataclasses.replace(each, kwargs=each.kwargs or {}) if each.entry_point in plain else each
        for each in wrappers_that_matter(spec)
    )
    return dataclasses.replace(spec, additional_wrappers=recorded)
