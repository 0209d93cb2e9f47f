"""How fast `random` tasks are generated on one core, how hard they are, and a picture of a hundred."""

import time
from pathlib import Path

import numpy as np
import tyro
from PIL import Image

from envs.phyre import Task, generate_tasks, outcomes, rollout, standard_actions
from envs.phyre.raster import PALETTE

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


def main(
    count: int = 300, actions: int = 2000, picture: Path = Path("docs/random_tasks.png")
) -> None:
    """Times `count` one-ball tasks and a fifth as many for two, and tries standard `actions` on 30."""
    list(generate_tasks("random", 1, threads=1))  # compiles or loads the simulator
    print("| Balls | Tasks per CPU second | Valid standard actions that solve: median | Most |")
    print("|---|---|---|---|")
    for balls, timed in ((1, count), (2, count // 5)):
        started = time.process_time()
        tasks = list(generate_tasks("random", timed, balls=balls, threads=1))
        rate = timed / (time.process_time() - started)
        rows = [outcomes(task, standard_actions(actions, balls), threads=1) for task in tasks[:30]]
        shares = [(row[row != 0] > 0).mean() for row in rows]
        print(f"| {balls} | {rate:.1f} | {np.median(shares):.1%} | {max(shares):.0%} |", flush=True)
        if balls == 1:
            draw(tasks, picture)


if __name__ == "__main__":
    tyro.cli(main)
