"""A scene as SoftGym's state dict, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import pyflex
from envs.core.errors import UserError
from envs.soft.kernel.layout import EMPTY, SOLID
from envs.soft.world import is_sound
from pyflex._arrays import checked_shapes, numbers
from pyflex._scene import Scene

_EXACT = "physzoo_solids"  # a key of ours, for the grips and the solids' poses in full precision


def state_of(scene: Scene) -> dict[str, Any]:
    state = {"particle_pos": pyflex.get_positions(), "particle_vel": pyflex.get_velocities()}
    state |= {"shape_pos": pyflex.get_shape_states(), "phase": pyflex.get_phases()}
    return state | {_EXACT: scene.world.solids.view(np.float64).copy()}


def restore(scene: Scene, state: Mapping[str, Any]) -> None:
    """Everything is checked before anything changes. A scene that has no pickers yet ignores theirs."""
    if not isinstance(state, Mapping) or {"particle_pos", "particle_vel"} - set(state):
        raise UserError(
            "A state is a dict with particle_pos and particle_vel, as from get_state()."
        )
    world, count, columns = scene.world, len(scene.world.positions), SOLID.itemsize // 8
    positions = numbers("positions", state["particle_pos"], count, 4).copy()
    velocities = numbers("velocities", state["particle_vel"], count, 3)
    exact = state.get(_EXACT, ())
    solids = numbers("solids", exact, np.size(exact) // columns, columns).ravel().copy().view(SOLID)
    if not is_sound(positions[:, 3], solids):
        raise UserError("That state is damaged. Use one from get_state().")
    shapes: Any = state.get("shape_pos", ()) if len(world.solids) else ()
    if np.size(shapes):
        shapes = checked_shapes(numbers("shape states", shapes, len(world.solids), 14))
    if len(solids) == len(world.solids):
        _check_same_solids(solids, world.solids)
    else:
        for picker in solids[solids["held"] != EMPTY]:
            positions[int(picker["held"]), 3] = picker["held_inverse_mass"]
        solids = world.solids.copy()
        solids["held"], solids["reach"] = EMPTY, 0
    pyflex.set_positions(positions)
    world.velocities[:], world.solids[:] = velocities, solids
    scene.forget_moves()
    if np.size(shapes):
        scene.set_shape_states(shapes)
    if np.size(state.get("phase", ())) == count:
        pyflex.set_phases(state["phase"])


def _check_same_solids(given: np.ndarray, own: np.ndarray) -> None:
    if not all(np.allclose(given[size], own[size]) for size in ("half_sides", "radius")):
        raise UserError(
            "That state has the cups or pickers of another scene. Reset to its config first."
        )
