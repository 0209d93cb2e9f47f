"""The verdicts of the ball tasks on PHYRE's 100,000 standard actions, packed by template.

Invalid actions are left out, since geometry gives them again. The rest are sorted by their snapped x,
radius and y, which puts solutions side by side. A file holds the lengths of the runs of failing and
solving balls, for one task after another, as compressed uint32.
"""

import functools
import lzma
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from envs.phyre.actions import as_batch, have_room, standard_actions, to_balls
from envs.phyre.data import catalog
from envs.phyre.engines.fast import PHYSICS_VERSION
from envs.phyre.geometry import obstacles_of
from envs.phyre.rules import Status
from envs.phyre.task import template_of

ACTIONS = 100_000
FOLDER = Path(__file__).with_name("ball_verdicts") / PHYSICS_VERSION

_END = 2**32 - 1  # of a task's runs


def path_of(template: str) -> Path:
    return FOLDER / f"{template}.xz"


def holds(version: str, tier: str, task_id: str) -> bool:
    """Whether a row of the outcome table with that engine version and tier is shipped."""
    ours = (version, tier) == (f"fast-{PHYSICS_VERSION}", "ball")
    return ours and catalog.tier_of(task_id) == "ball" and path_of(template_of(task_id)).exists()


def row_of(task_id: str) -> np.ndarray:
    return unpack(path_of(template_of(task_id)).read_bytes(), task_id)


def pack(template: str, rows: Iterable[np.ndarray]) -> bytes:
    """`rows` are the statuses of the template's tasks, in the order of their ids."""
    numbers: list[int] = []
    balls, places = _sorted_balls()
    for task_id, row in zip(task_ids_of(template), rows, strict=True):
        solved = np.zeros(len(balls), bool)
        solved[places[row == Status.SOLVED]] = True
        solved = solved[_have_room(task_id)]
        changes = np.flatnonzero(np.diff(solved, prepend=False))
        numbers += [*np.diff(changes, prepend=0, append=len(solved)), _END]
    # Each byte of the numbers is stored apart, since the high ones are nearly all zero.
    planes = np.array(numbers, "<u4").view(np.uint8).reshape(-1, 4).T
    return lzma.compress(planes.tobytes(), preset=9 | lzma.PRESET_EXTREME)


def unpack(content: bytes, task_id: str) -> np.ndarray:
    """One task's int8 statuses, from its template's file."""
    lengths = _runs_by_task(content)[task_ids_of(template_of(task_id)).index(task_id)][:-1]
    balls, places = _sorted_balls()
    statuses = np.full(len(balls) + 1, Status.INVALID, np.int8)
    runs = np.resize(np.array([Status.NOT_SOLVED, Status.SOLVED], np.int8), len(lengths))
    statuses[:-1][_have_room(task_id)] = np.repeat(runs, lengths)
    return statuses[places]


@functools.cache
def task_ids_of(template: str) -> list[str]:
    return catalog.select([template], "ball")[1]


@functools.lru_cache(32)
def _runs_by_task(content: bytes) -> list[np.ndarray]:
    planes = np.frombuffer(lzma.decompress(content), np.uint8).reshape(4, -1)
    numbers = planes.T.copy().view("<u4")[:, 0]
    return np.split(numbers, np.flatnonzero(numbers == _END) + 1)


@functools.cache
def _sorted_balls() -> tuple[np.ndarray, np.ndarray]:
    """The different balls, and each action's place among them: -1 if it sticks out of the scene."""
    balls, in_scene = to_balls(as_batch(standard_actions(ACTIONS)))
    keys = balls[in_scene, 0].astype(np.int64) @ (1 << 16, 1, 1 << 8)
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    places = np.full(ACTIONS, -1)
    places[in_scene] = inverse
    return balls[in_scene][firsts], places


def _have_room(task_id: str) -> np.ndarray:
    """For each of the sorted balls. Only those that reach a shape's bounding box are tested on it."""
    balls, _ = _sorted_balls()
    free = np.ones(len(balls), bool)
    x, y, radius = np.ascontiguousarray(balls[:, 0].T)
    left, bottom, right, top = x - radius, y - radius, x + radius, y + radius
    for outline in obstacles_of(catalog.load_task(task_id)):
        corners, margin = outline[:-1].reshape(-1, 2), outline[-1] + 1
        low, high = np.array([corners.min(0) - margin, corners.max(0) + margin], np.float32)
        reach = (right > low[0]) & (left < high[0]) & (top > low[1]) & (bottom < high[1])
        near = np.flatnonzero(reach & free)
        free[near] = have_room(outline[None], balls[near])
    return free
