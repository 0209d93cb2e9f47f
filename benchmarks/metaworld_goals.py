"""How an image shows each Meta-World goal. It needs the metaworld extra.

It prints the evidence for each task's `goal` in envs/manipulation/metaworld/tasks.py.
"""

from typing import Any

import gymnasium
import numpy as np
import tyro

from envs.manipulation import Pixels
from envs.manipulation.metaworld.tasks import TASKS

_CAMERAS = ("corner4", "corner2")
_STILL = 0.003  # metres; a goal that varies by less, on every axis, counts as not moving


def main(only: tuple[str, ...] = tuple(TASKS), seeds: int = 100, size: int = 84) -> None:
    """Prints how far each goal varies, and how often a marker that alone shows it is in the image.

    Args:
        only: The tasks to measure.
        seeds: The number of episodes of each task, whose first images are used.
        size: The side of the image, in pixels.
    """
    print(f"| Task | Listed as | Range, cm | Moves with | {' | '.join(_CAMERAS)} |")
    for name in only:
        env: Any = gymnasium.make(f"metaworld/{name}-v0").unwrapped
        goals, places = [], []
        for seed in range(seeds):
            goals.append(env.reset(seed=seed)[0][-3:])
            places.append(env.data.xpos.copy())
        spread = np.ptp(goals, axis=0)
        follows = np.ptp(np.array(places) - np.array(goals)[:, None], axis=0).max(1) < _STILL
        # A loose object leaves its start, and then no longer tells where the goal is.
        anchors = np.flatnonzero(follows & (env.model.body_weldid == 0))
        anchor = env.model.body(anchors[0]).name if len(anchors) else ""
        cells = [name, TASKS[name].goal, " x ".join(f"{100 * s:.0f}" for s in spread), anchor]
        cells += ["", ""] if anchor else _visibility(env, seeds, size)
        print(f"| {' | '.join(cells)} |", flush=True)


def _visibility(env: Any, seeds: int, size: int) -> list[str]:
    """For each camera, the share of images that hold the marker, and its median count of pixels."""
    marker = 1 + env.model.ngeom + env.model.site(TASKS[env.name].marker).id
    pictured = Pixels(env, _CAMERAS, size, mask=True)
    firsts = [pictured.reset(seed=seed)[0] for seed in range(seeds)]
    counts = np.array([[np.sum(seen[f"mask_{c}"] == marker) for seen in firsts] for c in _CAMERAS])
    return [f"{np.mean(row > 0):.0%}, {np.median(row):.0f} px" for row in counts]


if __name__ == "__main__":
    tyro.cli(main)
