"""Compiles a tabletop task's bodies and assets into the table's MuJoCo model."""

import sys
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import mujoco
import numpy as np

from envs.core.errors import UserError


def compiled_model(task: Any) -> Any:
    """The model of a `TabletopEnv`. Asset paths start from the file of the class that sets `assets`."""
    kind = type(task)
    template = Path(__file__).with_name("tabletop.xml").read_text(encoding="utf-8")
    author = next(parent for parent in kind.__mro__ if "assets" in vars(parent))
    source = getattr(sys.modules.get(author.__module__), "__file__", None)  # none in a notebook
    folder = quoteattr(str(Path(source).parent if source else Path.cwd()))
    try:
        model = mujoco.MjModel.from_xml_string(
            template.format(bodies=task.bodies, assets=task.assets, folder=folder)
        )
    except ValueError as error:
        raise UserError(f"Correct the bodies or assets of {kind.__name__}. {error}") from None
    has_geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, "object") >= 0
    if not has_geom or "object" not in free_bodies(model):
        raise UserError(
            f"Among the bodies of {kind.__name__}, name one `object`, and give it a <freejoint/> "
            "and a geom that is named `object` too."
        )
    # A mesh wobbles in a grip with one contact a finger. Later MuJoCos find several by default.
    if model.nmesh and hasattr(mujoco.mjtEnableBit, "mjENBL_MULTICCD"):
        model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_MULTICCD.value
    if task.revision:  # the lights that come nearest the renderer's daylight
        head = model.vis.headlight
        head.ambient[:], head.diffuse[:], head.specular[:] = 0.4, 0.25, 0
        model.light_diffuse[0], model.light_specular[0] = 0.5, 0.2
    return model


def free_bodies(model: Any) -> list[str]:
    is_free = model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value
    return [model.body(index).name for index in model.jnt_bodyid[is_free]]


def rest_height_of_mesh(model: Any) -> float | None:
    """How far the object reaches below its origin, if it is a mesh."""
    geom = model.geom("object")
    if geom.type[0] != mujoco.mjtGeom.mjGEOM_MESH.value:
        return None
    mesh, rotation = model.mesh(geom.dataid[0]), np.empty(9)
    mujoco.mju_quat2Mat(rotation, geom.quat)
    vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    return -float(geom.pos[2] + (vertices @ rotation[6:]).min())
