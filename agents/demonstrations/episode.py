"""One stored episode."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from minari.dataset._storages.hdf5_storage import flatten_dict, unflatten_dict

INTENDED_ACTION = "intended_action"  # in `infos`, where noise was added to it
_OPTIONS_AS_JSON = "options_json"


class Demonstration(NamedTuple):
    """An episode of T steps. `observations` and `infos` have T + 1 rows, the first from the reset."""

    observations: Any
    actions: Any
    rewards: np.ndarray
    terminations: np.ndarray
    truncations: np.ndarray
    infos: dict[str, Any]
    attributes: dict[str, Any]

    @property
    def seed(self) -> int | None:
        return None if "seed" not in self.attributes else int(self.attributes["seed"])

    @property
    def options(self) -> dict[str, Any] | None:
        """The options that the episode's reset was given."""
        if _OPTIONS_AS_JSON in self.attributes:
            return json.loads(self.attributes[_OPTIONS_AS_JSON])
        options = unflatten_dict(self.attributes).get("options", {})
        return {key: options[key] for key in options if key != "minari_autoseed"} or None

    @property
    def intended_actions(self) -> Any:
        """What the demonstrator chose, before any noise."""
        return self.infos[INTENDED_ACTION][1:] if INTENDED_ACTION in self.infos else self.actions

    def observation(self, step: int) -> Any:
        return row_of(self.observations, step)


def reset_attributes(seed: int | None, options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Encodes a reset's seed and options as Minari does, or as JSON where that would lose them."""
    seeded = {} if seed is None else {"seed": seed}
    if not options or _fits_attributes(options):
        return flatten_dict(options or {}, "options") | seeded
    return {_OPTIONS_AS_JSON: json.dumps(options, default=lambda array: array.tolist())} | seeded


def row_of(columns: Any, index: int) -> Any:
    """One step of an episode's observations or actions."""
    if isinstance(columns, Mapping):
        return {key: row_of(value, index) for key, value in columns.items()}
    if isinstance(columns, tuple):
        return tuple(row_of(value, index) for value in columns)
    return columns[index]


def _fits_attributes(value: Any) -> bool:
    if isinstance(value, dict):
        plain = all(isinstance(key, str) and "/" not in key for key in value)
        return bool(value) and plain and all(map(_fits_attributes, value.values()))
    try:
        return isinstance(value, str) or np.asarray(value).dtype.kind in "biuf"
    except ValueError:  # a ragged list
        return False
