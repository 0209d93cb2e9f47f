"""Simulates actions on a task, outside any env."""

import functools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from envs.core.errors import UserError, check_integer
from envs.core.threads import thread_count
from envs.phyre.actions import as_batch, is_no_ball, standard_actions, to_balls
from envs.phyre.data import catalog
from envs.phyre.engines import Engine, get_engine
from envs.phyre.motion import Rollout
from envs.phyre.rules import MAX_STEPS, STEPS_PER_SECOND, Status
from envs.phyre.task import Task
from envs.phyre.task_files import read_task, task_from_dict

if TYPE_CHECKING:
    from envs.phyre.engines.fast import KernelEngine

TaskSource = Task | str | os.PathLike[str] | Mapping[str, Any]

STABILITY_SHIFTS = [(x, y) for x in (-0.5, 0, 0.5) for y in (-0.5, 0, 0.5) if x or y]  # pixels

_NO_BALLS = np.empty((1, 0, 3), np.float32)
_MAX_FIXED_STEPS = 100_000
_SOLUTIONS, _SEARCHED, _SEARCH_BATCH = 10, 10_000, 250  # actions


def load_task(source: TaskSource) -> Task:
    """A task from an official id such as `00004:139`, a JSON file, or a dict in that file's form."""
    if isinstance(source, Task):
        return source
    if isinstance(source, Mapping):
        return task_from_dict(source)
    if isinstance(source, str) and not source.lower().endswith(".json"):
        return catalog.load_task(str(source))
    if isinstance(source, str | os.PathLike):
        return read_task(source)
    raise UserError(f"A task is an id such as '00004:139', a Task or a .json file, not {source!r}.")


def outcomes(
    task_id: TaskSource, actions: ArrayLike, *, threads: int | None = None, engine: str = "fast"
) -> np.ndarray:
    """The int8 status of each action in (n, 3) or (n, 6): 1 solved, -1 not solved, 0 invalid.

    `threads` defaults to all cores, and never changes a result.
    """
    threads = thread_count(threads)
    task, batch, simulator = load_task(task_id), as_batch(actions), get_engine(engine)
    balls, in_scene = to_balls(batch)
    if in_scene.all():
        return simulator.statuses(task, balls, threads)
    statuses = np.zeros(len(batch), np.int8)
    statuses[in_scene] = simulator.statuses(task, balls[in_scene], threads)
    if (untouched := is_no_ball(batch)).any():
        statuses[untouched] = simulator.statuses(task, _NO_BALLS, 1)
    return statuses


def rollout(
    task_id: TaskSource,
    action: ArrayLike,
    *,
    stride: int = STEPS_PER_SECOND,
    steps: int | None = None,
    contacts: bool = True,
    engine: str = "fast",
) -> Rollout | None:
    """An action's motion, or None if the action is invalid.

    Args:
        task_id: An official id, a `Task`, a task file, or a dict in that file's form.
        action: Three numbers in [0, 1] for each ball, or `NO_BALL`.
        stride: Steps between frames, at 60 a second. 0 keeps no frames.
        steps: Run exactly this many steps, up to 100,000, even if the task is solved sooner. The
            status then describes those steps. By default the run ends as the benchmark's does:
            when the task is solved, or after 1,000 steps.
        contacts: Whether to list when and where bodies begin and cease to touch.
        engine: `fast`, `plain` or `official`. The last cannot run a fixed number of steps.
    """
    check_integer("stride", stride, 0, 10**9)
    if steps is not None:
        check_integer("steps", steps, 1, _MAX_FIXED_STEPS)
        if engine == "official":
            raise UserError(
                "The official engine stops once a task is solved, so it cannot take `steps`. "
                "Leave that out, or use the fast engine."
            )
    task, batch = load_task(task_id), as_batch([action])
    balls, in_scene = to_balls(batch)
    if not in_scene[0]:
        if not is_no_ball(batch)[0]:
            return None
        balls = _NO_BALLS
    simulator, stride = get_engine(engine), int(stride)
    if steps is None:
        return simulator.rollout(task, balls[0], steps=MAX_STEPS, stride=stride, contacts=contacts)
    return cast("KernelEngine", simulator).rollout(
        task, balls[0], steps=int(steps), stride=stride, contacts=contacts, endless=True
    )


@functools.lru_cache(4096)
def find_solutions(task: Task, balls: int) -> np.ndarray:
    """The first few of the standard actions that solve a task. There may be none."""
    found, listed = np.empty((0, 3 * balls)), standard_actions(_SEARCHED, balls)
    for batch in np.split(listed, _SEARCHED // _SEARCH_BATCH):
        if len(found) < _SOLUTIONS:
            found = np.vstack([found, batch[outcomes(task, batch, threads=1) == Status.SOLVED]])
    return found[:_SOLUTIONS]


def is_stable(engine: Engine, task: Task, balls: np.ndarray) -> bool:
    """Whether a solution fails at none of the eight shifts by half a pixel."""
    shifted = balls + np.array([(x, y, 0) for x, y in STABILITY_SHIFTS], np.float32)[:, None]
    return Status.NOT_SOLVED not in engine.statuses(task, shifted, 1)
