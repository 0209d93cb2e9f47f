"""A Stable-Baselines3 model's state, as named arrays."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.control.images import parts_of
from agents.networks import arrays_under, load_weights, tensors_under
from envs.core.errors import UserError

_MOMENTS = ("mean", "var", "count")
_MAX_REPLAY_BYTES = 256 << 20  # it is written once a minute

Arrays = Mapping[str, np.ndarray]


def weights_of(policy: torch.nn.Module, normalizer: Any) -> dict[str, np.ndarray]:
    moments = {name: np.array(getattr(*place)) for name, place in _moments(normalizer)}
    return arrays_under("policy/", policy.state_dict()) | moments


def restore_weights(policy: torch.nn.Module, normalizer: Any, arrays: Arrays, folder: Path) -> None:
    load_weights(policy, tensors_under("policy/", arrays), folder)
    places = dict(_moments(normalizer))
    if set(places) != {name for name in arrays if name.startswith("normalizer/")}:
        raise UserError(f"{folder} was trained with another value of normalize. Leave that out.")
    for name, place in places.items():
        setattr(*place, arrays[name].copy())


def training_state(model: Any) -> dict[str, np.ndarray]:
    """The model's optimisers, its entropy weight, and its replay buffer unless that is too large."""
    arrays = arrays_under("", _variables(model))
    for name, optimizer in _optimizers(model):
        for index, state in optimizer.state_dict()["state"].items():
            arrays |= arrays_under(f"{name}/{index}/", state)
    if buffer := getattr(model, "replay_buffer", None):
        replay = {name: column[: buffer.size()] for name, column in _columns(buffer)}
        if sum(column.nbytes for column in replay.values()) <= _MAX_REPLAY_BYTES:
            arrays |= replay | {"replay_position": np.array([buffer.pos, buffer.full])}
    return arrays


def restore_training(model: Any, arrays: Arrays) -> None:
    if not arrays:
        return
    for name, variable in _variables(model).items():
        variable.data.copy_(torch.tensor(arrays[name]))
    for name, optimizer in _optimizers(model):
        state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, tensor in tensors_under(f"{name}/", arrays).items():
            index, _, part = key.partition("/")
            state[int(index)][part] = tensor
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    if "replay_position" in arrays:
        buffer = model.replay_buffer
        for name, column in _columns(buffer):
            column[: len(arrays[name])] = arrays[name]
        buffer.pos = int(arrays["replay_position"][0])
        buffer.full = bool(arrays["replay_position"][1])
        # Episodes were cut here, and no return may run on into the next.
        cut = buffer.pos - 1, buffer.dones[buffer.pos - 1] == 0
        buffer.dones[cut], buffer.timeouts[cut] = 1, buffer.handle_timeout_termination


def lost_its_replay(model: Any) -> bool:
    return hasattr(model, "replay_buffer") and not model.replay_buffer.size()


def _moments(normalizer: Any) -> Iterator[tuple[str, tuple[Any, str]]]:
    statistics = normalizer.obs_rms if normalizer else {}
    for key, own in parts_of(statistics).items():
        for moment in _MOMENTS:
            yield f"normalizer/{key}/{moment}", (own, moment)


def _variables(model: Any) -> dict[str, torch.Tensor]:
    weight = getattr(model, "log_ent_coef", None)
    return {} if weight is None else {"log_entropy_weight": weight}


def _optimizers(model: Any) -> Iterator[tuple[str, torch.optim.Optimizer]]:
    for name in ("policy", "actor", "critic"):
        if optimizer := getattr(getattr(model, name, None), "optimizer", None):
            yield f"optimizer/{name}", optimizer
    if optimizer := getattr(model, "ent_coef_optimizer", None):
        yield "optimizer/entropy", optimizer


def _columns(buffer: Any) -> Iterator[tuple[str, np.ndarray]]:
    for name in ("observations", "next_observations", "actions", "rewards", "dones", "timeouts"):
        if name == "next_observations" and buffer.optimize_memory_usage:
            continue  # each is the next row of `observations`
        for key, part in parts_of(getattr(buffer, name)).items():
            yield f"replay/{name}/{key}", part
