"""How well shapes are recovered from the pictures of the official tasks."""

import time

import numpy as np
import tyro

from agents.puzzle.perception.scene import perceive
from benchmarks.results import Table
from envs.phyre import Task, load_task
from envs.phyre.data import catalog
from envs.phyre.observations import Scene, body_boxes, encode_pixels, scene_of
from envs.phyre.raster import rasterize
from envs.phyre.rules import Color

ERRORS = Table(
    "perception",
    (
        "Tier",
        "Tasks",
        "Wrong pixels",
        "Green body",
        "Worst dynamic body",
        "Wrong number of bodies",
        "ms",
    ),
)

_STEP = 5


def errors_of(task: Task) -> dict[str, float]:
    picture, true, started = encode_pixels(task, 256), scene_of(task), time.process_time()
    found = perceive(picture)
    seconds = time.process_time() - started
    painted = [rasterize(scene.outlines, scene.colors) for scene in (found, true)]
    ours, theirs = _dynamic_boxes(found), _dynamic_boxes(true)
    gaps = abs(ours[:, None] - theirs).max(2).min(0)
    return {
        "pixels": np.count_nonzero(painted[0] != painted[1]),
        "green": gaps[0],
        "dynamic": gaps.max(),
        "bodies": len(ours) != len(theirs),
        "seconds": seconds,
    }


def _dynamic_boxes(scene: Scene) -> np.ndarray:
    """Left, bottom, right and top, with the green body first."""
    centers, half_sizes, colors = body_boxes(scene)
    boxes = np.hstack([centers - half_sizes, centers + half_sizes])
    return np.vstack([boxes[colors == color] for color in (Color.GREEN, Color.BLUE, Color.GRAY)])


def main(step: int = _STEP) -> None:
    """Writes a row for each tier. A body's error is that of the worst side of its bounding box.

    Args:
        step: Measure one task in this many.
    """
    for tier in catalog.TIERS:
        rows = [errors_of(load_task(task_id)) for task_id in catalog.task_ids(tier)[::step]]
        of = {key: np.array([row[key] for row in rows], float) for key in rows[0]}
        ERRORS.write(
            f"`{tier}`",
            len(rows),
            *(
                ", ".join(f"{np.percentile(of[key], share):.{digits}f}" for share in (50, 95))
                for key, digits in (("pixels", 0), ("green", 2), ("dynamic", 2))
            ),
            f"{of['bodies'].mean():.1%}",
            f"{1e3 * of['seconds'].mean():.0f}",
            full_size=step == _STEP,
        )


if __name__ == "__main__":
    tyro.cli(main)
