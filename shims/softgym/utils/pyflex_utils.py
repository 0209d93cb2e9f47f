"""Ways to arrange the current scene."""

import numpy as np

from envs.soft.pickers import drag
from pyflex._scene import Scene

__all__ = ["center_object", "random_pick_and_place"]

_DRAG_TICKS, _SETTLING_TICKS = 60, 300


def center_object() -> None:
    Scene.active().world.center()


def random_pick_and_place(pick_num: int = 10, pick_scale: float = 0.01) -> None:
    """Drags particles by up to `pick_scale` a tick, drawn from NumPy's global generator."""
    world = Scene.active().world
    for _ in range(pick_num):
        particle = np.random.randint(len(world.positions))  # noqa: NPY002
        shift = pick_scale * np.random.uniform((-1, 0, -1), (1, 2, 1))  # noqa: NPY002
        drag(world, particle, shift, _DRAG_TICKS)
        world.settle(_SETTLING_TICKS)
