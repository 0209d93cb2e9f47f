"""Scales a MuJoCo model's masses, friction and damping by an episode's random factors."""

from typing import Any

import mujoco

from envs.render.randomization import Randomization

_PLACES = ("body_pos", "body_quat", "site_pos")  # which a reset may change
_SCALED = ("body_mass", "body_inertia", "geom_friction", "dof_damping")


class Dynamics:
    """The random factors scale the values that the model had when this object was made."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._usual = {name: getattr(model, name).copy() for name in (*_SCALED, *_PLACES)}

    def randomize(self, randomization: Randomization) -> None:
        if "dynamics" not in randomization.aspects:
            return
        model = self._model
        # The constants are derived at the usual places, or the last episode would affect their rounding.
        places = {name: getattr(model, name).copy() for name in _PLACES}
        for name, values in self._usual.items():
            getattr(model, name)[:] = values
        mass, friction, damping = randomization.factors(model.nbody, model.ngeom, model.njnt)
        model.body_mass *= mass
        model.body_inertia *= mass[:, None]
        model.geom_friction *= friction[:, None]
        model.dof_damping *= damping[model.dof_jntid]
        derive_constants(model)
        for name, values in places.items():
            getattr(model, name)[:] = values


def derive_constants(model: Any) -> None:
    """Recomputes what MuJoCo derived from the masses and inertias when it compiled the model."""
    mujoco.mj_setConst(model, mujoco.MjData(model))
