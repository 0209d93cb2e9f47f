"""Reads the policy in a Stable-Baselines3 zip, and its statistics, back to the releases that used `gym`.

SB3's own loader unpickles everything in a zip. That includes schedules, which load only under the
Python that saved them, and spaces, which need `gym` and the NumPy of their time.
"""

import base64
import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib.ars.policies import ARSPolicy
from stable_baselines3.common.vec_env import VecNormalize

from envs.core.errors import UserError
from envs.core.storage import user_path

# How a weight's name starts now, and how it did before release 1.7 of SB3 and sb3-contrib
_RENAMED = {
    "pi_features_extractor.": "features_extractor.",
    "vf_features_extractor.": "features_extractor.",
    "action_net.0.": "action_net.",
}


def read_model(path: Path) -> tuple[Any, dict[str, Any]]:
    """Returns a zip's policy, and the algorithm's attributes as JSON with objects still pickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("data"))
            stored = io.BytesIO(archive.read("policy.pth"))
        weights = torch.load(stored, map_location="cpu", weights_only=True)
        _refuse_retired_networks(path, data, weights)
        policy = _new_policy(data)
        policy.load_state_dict(_under_current_names(weights, policy))
    except UserError:
        raise
    except Exception as error:  # pickles can fail in any way
        raise UserError(
            f"Cannot load {path}: {error!r}. Run where its classes import, or save it again."
        ) from None
    return policy, data


def read_statistics(name: str) -> VecNormalize:
    try:
        statistics = _SpaceUnpickler(io.BytesIO(user_path(name).read_bytes())).load()
        if not isinstance(statistics, VecNormalize):
            raise TypeError("it holds something else")
    except Exception as error:
        raise UserError(
            f"Cannot load {name} as a VecNormalize: {error}. Name the right file."
        ) from None
    statistics.training, statistics.class_attributes = False, {}
    statistics.returns = np.zeros(0)  # its __getstate__ takes these two out again
    return statistics


def _new_policy(data: dict[str, Any]) -> Any:
    kind, keywords = (
        pickle.loads(_pickled(data[key])) for key in ("policy_class", "policy_kwargs")
    )
    keywords.pop("device", None)
    if keywords.get("sde_net_arch") is None:
        keywords.pop("sde_net_arch", None)
    layers = keywords.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):
        keywords["net_arch"] = layers[0]  # before SB3 1.8, the dict of `pi` and `vf` lay in a list
    if data.get("use_sde"):
        keywords["use_sde"] = True
    spaces = [
        _SpaceUnpickler(io.BytesIO(_pickled(data[key]))).load()
        for key in ("observation_space", "action_space")
    ]
    for space in spaces:
        space.seed(0)  # in place of the generator that was left out
    schedule = [] if issubclass(kind, ARSPolicy) else [lambda _: 0.0]  # ARS has no optimiser
    return kind(*spaces, *schedule, **keywords)


def _pickled(entry: dict[str, Any]) -> bytes:
    """SB3 pickles only the entries that JSON cannot hold."""
    return (
        base64.b64decode(entry[":serialized:"]) if ":serialized:" in entry else pickle.dumps(entry)
    )


def _refuse_retired_networks(path: Path, data: dict[str, Any], weights: dict[str, Any]) -> None:
    if any(name.startswith("mlp_extractor.shared_net.") for name in weights):
        part, release = "layers that the actor and the critic share", "1.8"
    elif "model_class" in data:
        part, release = "the algorithm HER", "1.1"
    else:
        return
    raise UserError(
        f"{path} uses {part}, which Stable-Baselines3 dropped in {release}. Train it again with "
        "a current release."
    )


def _under_current_names(weights: dict[str, Any], policy: Any) -> dict[str, Any]:
    wanted = policy.state_dict()
    old_names = {
        name: old + name.removeprefix(new)
        for name in wanted.keys() - weights.keys()
        for new, old in _RENAMED.items()
        if name.startswith(new)
    }
    retired = set(old_names.values()) - wanted.keys()
    kept = {name: weight for name, weight in weights.items() if name not in retired}
    return kept | {name: weights[old] for name, old in old_names.items() if old in weights}


class _LeftOut:
    """Stands for a space's random generator, whose pickles do not load in other releases of NumPy."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass

    @classmethod
    def _generator_ctor(cls, *_: Any) -> "_LeftOut":  # gym 0.22 to 0.25 pickled by this name
        return cls()


class _SpaceUnpickler(pickle.Unpickler):
    """Gymnasium's spaces accept the state of gym's."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("numpy.random._pickle", "gym.utils.seeding"):
            return _LeftOut
        for old, new in (("gym.spaces", "gymnasium.spaces"), ("numpy.core", "numpy._core")):
            if module.startswith(old):
                module = new + module.removeprefix(old)
        return super().find_class(module, name)
