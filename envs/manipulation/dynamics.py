"""Scales a MuJoCo model's masses, friction and damping by an episode's random factors."""

from typing import Any

import mujoco

from envs.render.randomization import Randomization

_FIELDS = ("body_mass", "body_inertia", "geom_friction", "dof_damping")


class Dynamics:
    """The factors apply to the values that the model has now.

    Those in `also_restored` are put back first, so that no earlier episode leaves a trace.
    """

    def __init__(self, model: Any, also_restored: tuple[str, ...] = ()) -> None:
        self._model = model
        self._usual = {name: getattr(model, name).copy() for name in (*_FIELDS, *also_restored)}

    def randomize(self, randomization: Randomization) -> None:
        if "dynamics" not in randomization.aspects:
            return
        model = self._model
        for name, values in self._usual.items():
            getattr(model, name)[:] = values
        mass, friction, damping = randomization.factors(model.nbody, model.ngeom, model.njnt)
        model.body_mass *= mass
        model.body_inertia *= mass[:, None]
        model.geom_friction *= friction[:, None]
        model.dof_damping *= damping[model.dof_jntid]
        derive_constants(model)


def derive_constants(model: Any) -> None:
    """MuJoCo simulates with figures that it derived from the masses when it compiled the model."""
    mujoco.mj_setConst(model, mujoco.MjData(model))
