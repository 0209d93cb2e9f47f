"""The official tasks and their published solutions, converted on first use."""

import functools
import zipfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import filelock
import numpy as np

from envs.core.errors import UserError, check_choice, unknown
from envs.core.progress import notify
from envs.core.storage import atomic_path, home
from envs.phyre.body import KINDS, Body
from envs.phyre.data.convert import convert
from envs.phyre.data.wheel import official_wheel
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.task import Task, template_of

TIERS = ("ball", "two_balls", "tools")
_FILE_NAME = "tasks-v1.npz"


@functools.cache
def task_ids(tier: str) -> tuple[str, ...]:
    """The sorted ids of one of TIERS."""
    tasks = _arrays()["tasks"]
    return tuple(tasks["id"][tasks["tier"] == tier].tolist())


@functools.cache
def templates() -> dict[str, tuple[str, ...]]:
    """The sorted ids of each template's tasks."""
    return {template: tuple(ids) for template, ids in groupby(_rows(), template_of)}


def tier_of(task_id: str) -> str:
    return str(_arrays()["tasks"][_row(task_id)]["tier"])


def description_of(task_id: str) -> str:
    return str(_arrays()["descriptions"][_row(task_id)].decode())


@functools.cache
def load_task(task_id: str) -> Task:
    """An official task, by an id such as `00004:139`."""
    task = _arrays()["tasks"][_row(task_id)]
    bodies = _arrays()["bodies"][task["first"] : task["end"]]
    return Task(task_id, [_body(*row) for row in bodies.tolist()], task["goal"].tolist())


def select(tasks: Sequence[str], tier: str | None) -> tuple[str, list[str]]:
    """The tier and the ids of the named tasks and templates. With no names, the whole of `tier`."""
    if not tasks:
        check_choice("tier", tier := tier or "ball", BALLS_PER_TIER)
        return tier, list(task_ids(tier))
    known = [task_id for each in TIERS for task_id in task_ids(each)]
    chosen: set[str] = set()
    for name in (part for given in tasks for part in given.split(",")):
        if not (matches := [task for task in known if name in (task, template_of(task))]):
            raise unknown("task or template", name, known)
        chosen.update(matches)
    tiers = {tier_of(task_id).replace("tools", "ball") for task_id in chosen}
    if len(tiers) > 1 and not tier:
        raise UserError("These tasks mix one ball and two. Build each kind apart, or give --tier.")
    return tiers.pop(), sorted(chosen)


def has_task(task_id: str) -> bool:
    return task_id in _rows()


def is_official(task: Task) -> bool:
    return has_task(task.id) and task is load_task(task.id)


def published_solutions(task: Task, balls: int) -> np.ndarray:
    """Up to ten solving actions that PHYRE's authors found, the stable ones first."""
    if not is_official(task):
        return np.empty((0, 3 * balls))
    solutions, row = _arrays()["solutions"], _row(task.id)
    first, end = np.searchsorted(_solution_owners(), [row, row + 1])
    own = solutions[first:end]
    return np.array(own["action"][own["balls"] == balls, : 3 * balls])


def _body(
    x: float,
    y: float,
    angle: float,
    radius: float,
    diameter: float,
    dynamic: bool,
    kind: int,
    first: int,
    end: int,
) -> Body:
    rows = _arrays()["polygons"][first:end]
    polygons = [vertices[:count].tolist() for count, vertices in rows.tolist()]
    return Body(x, y, dynamic, angle, radius or None, polygons, (None, *KINDS)[kind], diameter)


def _row(task_id: str) -> int:
    if task_id not in _rows():
        raise unknown("task", task_id, _rows())
    return _rows()[task_id]


@functools.cache
def _rows() -> dict[str, int]:
    return {task_id: row for row, task_id in enumerate(_arrays()["tasks"]["id"].tolist())}


@functools.cache
def _solution_owners() -> np.ndarray:
    return _arrays()["solutions"]["task"].astype(np.intp)


@functools.cache
def _arrays() -> dict[str, np.ndarray]:
    path = home("phyre") / _FILE_NAME
    if arrays := _read(path):
        return arrays
    with filelock.FileLock(path.with_suffix(".lock")):
        if arrays := _read(path):  # another process converted them while this one waited
            return arrays
        wheel = official_wheel()
        notify("Converting the PHYRE tasks, on first use only.")
        arrays = convert(wheel)
        with atomic_path(path) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)
    return arrays


def _read(path: Path) -> dict[str, np.ndarray] | None:
    """None if the file is missing or damaged: it can always be made again."""
    try:
        with path.open("rb") as stream:
            return dict(np.load(stream))
    except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
        return None
