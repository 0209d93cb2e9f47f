"""The calls on particles. Getters return flat copies, and setters take any shape."""

from typing import Any

import numpy as np

from envs.core.errors import UserError
from envs.soft.tasks.cloth import ClothTask
from pyflex._arrays import first_numbers
from pyflex._scene import Scene

_GROUP = (1 << 20) - 1  # the bits of a phase that hold it


def get_n_particles() -> int:
    return len(Scene.active().world.positions)


def get_n_rigids() -> int:
    """No scene has rigid bodies."""
    return 0


def get_positions() -> np.ndarray:
    world = Scene.active().world
    return np.column_stack([world.positions, world.inverse_masses]).ravel()


def set_positions(positions: Any) -> None:
    table = first_numbers("positions", positions, get_n_particles(), 4)
    if (table[:, 3] < 0).any():
        raise UserError("An inverse mass, the fourth number of a position, cannot be below 0.")
    Scene.active().put_particles(table[:, :3], table[:, 3])


def get_restPositions() -> np.ndarray:
    """The positions and inverse masses with which the scene was made."""
    return Scene.active().as_made.flatten()


def get_velocities() -> np.ndarray:
    return Scene.active().world.velocities.flatten()


def set_velocities(velocities: Any) -> None:
    table = first_numbers("velocities", velocities, get_n_particles(), 3)
    Scene.active().world.velocities[:] = table


def get_phases() -> np.ndarray:
    return Scene.active().phases.copy()


def set_phases(phases: Any) -> None:
    """Phases are stored, and have no effect on the simulation."""
    Scene.active().phases[:] = _one_each("phases", phases)


def get_groups() -> np.ndarray:
    return get_phases() & _GROUP


def set_groups(groups: Any) -> None:
    set_phases(get_phases() & ~_GROUP | _one_each("groups", groups) & _GROUP)


def get_faces() -> np.ndarray:
    """The indices of each triangle of a cloth."""
    task = Scene.active().task
    return np.ravel(task.triangles if isinstance(task, ClothTask) else ()).astype(np.int32)


def get_edges() -> np.ndarray:
    """The indices at the two ends of each spring."""
    return Scene.active().world.spring_ends().ravel().astype(np.int32)


def get_scene_lower() -> np.ndarray:
    """The low corner of a box around the first positions, and at least 1 m from the origin."""
    return Scene.active().as_made[:, :3].min(0, initial=-1)


def get_scene_upper() -> np.ndarray:
    return Scene.active().as_made[:, :3].max(0, initial=1)


def _one_each(what: str, given: Any) -> np.ndarray:
    if np.size(given) < (count := get_n_particles()):
        raise UserError(f"This scene has {count:,} {what}, and not {np.size(given):,}.")
    return np.ravel(given)[:count].astype(np.int32)
