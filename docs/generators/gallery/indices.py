"""Expands the short description of an array into a row for each index.

A table's `rows` are a list of these, in order. `{}` in `says` stands for each item in turn.

    { says = "...", unit = "m" }                  One index. Without `unit`, it has none.
    { says = "...", each = ["x", "y"] }           An index for each item. "xyz" is short for three.
    { says = "...", each = "xyz", repeat = 500 }  A flat list of 500 points, with a row per column.
    { says = "...", joints = ["A", "B"] }         The model's joints from A to B, or with one name, up
                                                  to it. `{}` in `unit` is the joint's m or rad.
    { says = "...", actuators = true }            The joint of each actuator, with its control range.
    { says = "...", sensors = "PREFIX" }          Each sensor whose name starts so.
    { include = "TABLE", prefix = "..." }         The rows of another table.

The family's `[parts]` says in words what each joint and sensor is.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium import spaces

Spec = Mapping[str, Any]


class GalleryError(Exception):
    """The descriptions do not fit the envs."""


class Row(NamedTuple):
    indices: range
    meaning: str
    low: float
    high: float
    unit: str


class Table(NamedTuple):
    title: str
    text: str
    heading: str  # of its first column
    rows: list[Row]


def rows_of(specs: Sequence[Spec], box: spaces.Box, family: Spec, model: Any) -> list[Row]:
    """They must cover the last axis of `box` exactly."""
    described, start = [], 0
    for spec, prefix in _included(specs, family["tables"]):
        items = list(_items(spec, family.get("parts", {}), model))
        stop = start + len(items) * spec.get("repeat", 1)
        for column, (item, unit) in enumerate(items):
            meaning = prefix + spec["says"].format(item)
            described.append((range(start + column, stop, len(items)), meaning, unit))
        start = stop
    if start != box.shape[-1]:
        raise GalleryError(f"It describes {start} indices, and the space has {box.shape[-1]}.")
    return [
        Row(indices, meaning, box.low[..., indices].min(), box.high[..., indices].max(), unit)
        for indices, meaning, unit in described
    ]


def _included(specs: Sequence[Spec], tables: Spec, prefix: str = "") -> Iterator[tuple[Spec, str]]:
    for spec in specs:
        if "include" in spec:
            yield from _included(
                tables[spec["include"]]["rows"], tables, spec.get("prefix", prefix)
            )
        else:
            yield spec, prefix


def _items(spec: Spec, parts: Spec, model: Any) -> Iterator[tuple[str, str]]:
    """Each item in words, and its unit."""
    unit = spec.get("unit", "")
    if "joints" in spec:
        first, last = [0, *(model.joint(name).id for name in spec["joints"])][-2:]
        for joint in map(model.joint, range(first, last + 1)):
            yield f"`{joint.name}`: {parts[joint.name]}", unit.format(_unit_of(joint))
    elif "actuators" in spec:
        for actuator in map(model.actuator, range(model.nu)):
            joint, (low, high) = model.joint(actuator.trnid[0]), np.round(actuator.ctrlrange, 3)
            yield f"`{joint.name}`: {parts[joint.name]}", f"{low:g} to {high:g} {_unit_of(joint)}"
    elif "sensors" in spec:
        for name in (model.sensor(index).name for index in range(model.nsensor)):
            if name.startswith(spec["sensors"]):
                yield parts[name], unit
    else:
        yield from ((str(item), unit) for item in spec.get("each", [""]))


def _unit_of(joint: Any) -> str:
    return "m" if joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE.value else "rad"
