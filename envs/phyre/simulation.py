"""Simulates actions on a task, outside any env."""

import functools
import os
from collections.abc import Iterable, Mapping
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
    """Loads an official task or one of your own.

    Args:
        source: An official task's id such as `00004:139`, the path of a `.json` task file, or a
            dict in that file's form. A `Task` is returned as it is.

    Returns:
        The task.
    """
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
    """Simulates a batch of actions on one task, and says which of them solve it.

    This is the fastest way to label actions, since it records no motion.

    Args:
        task_id: The task, in any form that `load_task` takes.
        actions: An array of shape (n, 3), or (n, 6) for two balls. A row has each ball's x, y and
            radius, scaled to [0, 1] as in the envs. A row may be `NO_BALL`, once for each ball.
        threads: Number of threads that simulate. None uses one per core. It changes no result.
        engine: The simulator: `fast`, `plain` (the same without its shortcuts) or `official`.

    Returns:
        An int8 array of shape (n,) with the `Status` of each action. That is 1 if it solves the
        task, -1 if it does not, and 0 if it is invalid.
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
    """Simulates one action on a task, and records how the bodies move.

    Args:
        task_id: The task, in any form that `load_task` takes.
        action: Each ball's x, y and radius, scaled to [0, 1] as in the envs, or `NO_BALL`.
        stride: Number of simulation steps from one recorded frame to the next. There are 60 steps
            in a second. 0 records no frames.
        steps: Exact number of steps to run, up to 100,000, even if the task is solved sooner. The
            status then describes those steps. With None, the simulation ends as in the benchmark:
            when the task is solved, or after 1,000 steps.
        contacts: Whether to record when and where bodies begin and cease to touch.
        engine: The simulator: `fast`, `plain` (the same without its shortcuts) or `official`. The
            official engine cannot take `steps`, and records no velocities or contacts.

    Returns:
        The recorded motion, or None if the action is invalid.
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


def known_solutions(task: Task, balls: int) -> np.ndarray:
    """As `PhyreEnv.solutions` describes."""
    if catalog.is_official(task):
        return catalog.published_solutions(task, balls)
    stored = that_solve(task, task.solutions, balls)  # the scene may have been edited since
    return stored[:_SOLUTIONS] if len(stored) else _find_solutions(task, balls).copy()


def that_solve(task: Task, actions: Iterable[Any], balls: int) -> np.ndarray:
    """The actions that have this number of balls, and solve the task."""
    fitting = np.reshape(
        [action for action in actions if len(action) == 3 * balls], (-1, 3 * balls)
    )
    return fitting[outcomes(task, fitting, threads=1) == Status.SOLVED]


@functools.lru_cache(4096)
def _find_solutions(task: Task, balls: int) -> np.ndarray:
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
