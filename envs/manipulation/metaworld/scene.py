"""What a Meta-World scene shows: the goal's marker, and the label of each part in a mask."""

from typing import Any

import mujoco
import numpy as np

from envs.manipulation.metaworld.tasks import Task
from envs.manipulation.shapes import labels_by_root
from envs.render.scene import BACKGROUND, GOAL, ROBOT

# By the body at the root of a tree. The one with no name is the platform of PickOutOfHole.
_LABELS = {"base": ROBOT, "mocap": ROBOT} | dict.fromkeys(
    ("world", "tablelink", "RetainingWall", ""), BACKGROUND
)


def labels_of(model: Any, task: Task) -> list[int]:
    """The mask label of each geom, and then of each site."""
    by_root = _LABELS | ({task.receptacle: GOAL} if task.receptacle else {})
    labels = labels_by_root(model, by_root)
    if task.marker:
        labels[model.ngeom + model.site(task.marker).id] = GOAL
    return labels


def hide_other_markers(model: Any, task: Task) -> None:
    """Tasks that share a model, such as DoorLock and DoorUnlock, also hold each other's markers."""
    for site in map(model.site, range(model.nsite)):
        if "goal" in site.name and site.name != task.marker:
            site.rgba[3] = 0


def place_marker(model: Any, data: Any, name: str, goal: np.ndarray) -> None:
    """Moves the site in the model, where it stays through any later step or `mj_forward`."""
    site = model.site(name)
    # A task that reads its goal from the site must go on reading the very same numbers.
    if not np.allclose(data.site(name).xpos, goal, rtol=0, atol=1e-9):
        body = data.body(site.bodyid[0])
        site.pos = (goal - body.xpos) @ body.xmat.reshape(3, 3)
        site.sameframe = 0  # or MuJoCo ignores the position of a site compiled at its body's origin
        mujoco.mj_kinematics(model, data)
