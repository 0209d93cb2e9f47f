"""The common calls of SoftGym's `pyflex`, on the env that was used last. See `docs/compatibility.md`."""

try:
    import envs.soft
except ModuleNotFoundError as error:
    if error.name != "envs.soft":
        raise
    import envs

    raise ImportError(
        f"physzoo's `softgym` needs physzoo's package `envs`, which is hidden by {envs.__file__}. "
        "Rename that one or, if it is a folder, delete its __init__.py."
    ) from None

from pyflex._calls import (
    add_box,
    add_sphere,
    clean,
    get_camera_params,
    get_n_particles,
    get_n_shapes,
    get_phases,
    get_positions,
    get_shape_states,
    get_velocities,
    init,
    render,
    render_cloth,
    set_camera_params,
    set_phases,
    set_positions,
    set_scene,
    set_shape_states,
    set_velocities,
    step,
)

__all__ = [
    "add_box",
    "add_sphere",
    "clean",
    "get_camera_params",
    "get_n_particles",
    "get_n_shapes",
    "get_phases",
    "get_positions",
    "get_shape_states",
    "get_velocities",
    "init",
    "render",
    "render_cloth",
    "set_camera_params",
    "set_phases",
    "set_positions",
    "set_scene",
    "set_shape_states",
    "set_velocities",
    "step",
]
