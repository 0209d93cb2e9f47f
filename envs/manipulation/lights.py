"""A MuJoCo model's lights, for the CPU renderer."""

from typing import Any

import mujoco
import numpy as np

from envs.render.scene import LAMP, Lighting

_FIELDS = (
    "active",
    "castshadow",
    "ambient",
    "diffuse",
    "specular",
    "attenuation",
    "cutoff",
    "exponent",
)


class ModelLights:
    """Follows a model's lights. If several are set to cast shadows, only the brightest does so."""

    def __init__(self, model: Any, data: Any) -> None:
        self._model, self._data, self._headlight = model, data, model.vis.headlight
        if hasattr(model, "light_type"):  # since MuJoCo 3.3.3
            self._directional = model.light_type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL.value
        else:
            self._directional = model.light_directional.astype(bool)
        self._watched = [getattr(model, f"light_{field}") for field in _FIELDS] + [data.light_xdir]
        self._watched += [
            self._headlight.ambient,
            self._headlight.diffuse,
            self._headlight.specular,
        ]
        # A directional light that follows a body lights the scenery as before.
        self._watched += [data.light_xpos[index] for index in np.flatnonzero(~self._directional)]
        self._floor, self._seen = _floor(model), (b"", 0)

    def now(self) -> Lighting:
        if (seen := (b"".join(self._watched), self._headlight.active)) != self._seen:
            self._lighting, self._seen = self._read(), seen
        return self._lighting

    def _read(self) -> Lighting:
        model, data, head = self._model, self._data, self._headlight
        lamps = np.zeros(model.nlight, LAMP)
        lamps["position"], lamps["back"] = data.light_xpos, -data.light_xdir
        lamps["directional"], lamps["cutoff"] = (
            self._directional,
            np.cos(np.radians(model.light_cutoff)),
        )
        for field in ("diffuse", "specular", "attenuation", "exponent"):
            lamps[field] = getattr(model, f"light_{field}")
        order = np.lexsort([-model.light_diffuse.sum(1), model.light_castshadow == 0])
        order = order[model.light_active[order] != 0]
        of_head = np.array([head.ambient, head.diffuse, head.specular], float) * bool(head.active)
        of_head[0] += model.light_ambient[order].sum(0)
        ambient, diffuse, specular = map(tuple, of_head.tolist())
        shadows = bool(model.light_castshadow[order].any())
        return Lighting(ambient, 0.0, diffuse, specular, lamps[order], shadows, self._floor, True)


def _floor(model: Any) -> float:
    """The height of the lowest surface that a shadow may fall on, in the model's first pose."""
    mujoco.mj_kinematics(model, data := mujoco.MjData(model))
    lowest = data.geom_xpos[:, 2] - model.geom_rbound
    is_ground = (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value) & (
        data.geom_xmat[:, 8] > 0.999
    )
    return float(lowest[is_ground].min() if is_ground.any() else lowest.min(initial=0))
