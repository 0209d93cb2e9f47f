"""Runs the official template scripts on `phyre.creator`, and compares with the official tasks."""

import itertools
import warnings

import numpy as np
import tyro

from benchmarks.results import Table
from envs.phyre import Task
from envs.phyre.data import catalog
from envs.phyre.scripts import official_scripts
from envs.phyre.task import template_of

TOLERANCE = 1e-9  # pixels or radians
REBUILT = Table("creator", ("Tier", "Templates", "Tasks", "Rebuilt", "Largest difference"))


def rebuilt(template: str, count: int | None = None) -> list[tuple[Task, Task]]:
    """Ours and the official one, for the template's first `count` tasks. Descriptions must agree."""
    wanted = catalog.templates()[template][:count]
    structs = official_scripts()[template].run().build_task.yield_tasks(template)
    with warnings.catch_warnings(action="ignore"):  # some have bars outside the scene
        last = int(wanted[-1].partition(":")[2])
        built = {struct.taskId: struct for struct in itertools.islice(structs, last + 1)}
    assert all(built[task_id].description == catalog.description_of(task_id) for task_id in wanted)
    return [(built[task_id].to_task(), catalog.load_task(task_id)) for task_id in wanted]


def difference(ours: Task, official: Task) -> float:
    """The largest between any two of their numbers. Infinite if they differ in anything else."""
    if _structure(ours) != _structure(official):
        return np.inf
    return float(np.abs(_numbers(ours) - _numbers(official)).max())


def _structure(task: Task) -> list[object]:
    return [task.goal, *((b.dynamic, b.kind, *map(len, b.polygons)) for b in task.bodies)]


def _numbers(task: Task) -> np.ndarray:
    rows = [
        (
            body.x,
            body.y,
            body.angle,
            body.radius or 0,
            body.diameter,
            *(number for polygon in body.polygons for point in polygon for number in point),
        )
        for body in task.bodies
    ]
    return np.concatenate(rows)


def main() -> None:
    """Rebuilds every task from its template's official script, and writes a row for each tier."""
    for tier in catalog.TIERS:
        templates = dict.fromkeys(map(template_of, catalog.task_ids(tier)))
        errors = [difference(*pair) for template in templates for pair in rebuilt(template)]
        counts = len(templates), len(errors), sum(error < TOLERANCE for error in errors)
        REBUILT.write(f"`{tier}`", *(f"{count:,}" for count in counts), f"{max(errors):.1g}")


if __name__ == "__main__":
    tyro.cli(main)
