"""How fast `random` tasks are generated on one core, how hard they are, and a picture of a hundred."""

import time
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

from benchmarks.results import Table, may_write, picture_path
from envs.phyre import Task, generate_tasks, outcomes, rollout, standard_actions
from envs.phyre.raster import PALETTE

TASKS = Table(
    "generation",
    (
        "Balls",
        "Tasks per CPU second",
        "Actions that solve, median task",
        "Actions that solve, easiest task",
    ),
)

_COUNT, _ACTIONS, _TRIED = 300, 2000, 30  # tasks timed, and standard actions on so many of them
_SIDE = 10  # tasks in each row and column of the picture
_TILE = 128  # pixels


def draw(tasks: list[Task], path: Path) -> None:
    """Each scene with its stored solution, in PHYRE's seven colours, which keeps the file small."""
    rasters = []
    for task in tasks[: _SIDE**2]:
        motion = rollout(task, task.solutions[0], stride=1000, contacts=False)
        assert motion is not None
        step = 256 // _TILE
        rasters.append(np.pad(motion.rasters()[0, ::-step, ::step], 1, constant_values=5))
    rows = [np.hstack(rasters[first : first + _SIDE]) for first in range(0, len(rasters), _SIDE)]
    image = Image.fromarray(np.vstack(rows))
    image.putpalette(PALETTE.tobytes())
    image.save(path, optimize=True)


def main(count: int = _COUNT, actions: int = _ACTIONS) -> None:
    """Writes a row for one ball and a row for two, and draws docs/random_tasks.png.

    Args:
        count: Number of one-ball tasks to time. A fifth as many two-ball tasks are timed.
        actions: Number of standard actions to try on the first 30 tasks of each kind.
    """
    list(generate_tasks("random", 1, threads=1))  # compiles or loads the simulator
    full_size = (count, actions) == (_COUNT, _ACTIONS)
    for balls, timed in ((1, count), (2, count // 5)):
        started = time.process_time()
        tasks = list(generate_tasks("random", timed, balls=balls, threads=1))
        rate = timed / (time.process_time() - started)
        tried = standard_actions(actions, balls)
        rows = [outcomes(task, tried, threads=1) for task in tasks[:_TRIED]]
        shares = [(row[row != 0] > 0).mean() for row in rows]
        cells = f"{rate:.1f}", f"{np.median(shares):.1%}", f"{max(shares):.0%}"
        TASKS.write(balls, *cells, full_size=full_size)
        if balls == 1 and may_write(full_size):
            draw(tasks, picture_path("random_tasks.png"))


if __name__ == "__main__":
    tyro.cli(main)
