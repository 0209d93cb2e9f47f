"""`set_scene`: the scenes of SoftGym and of its forks, from their lists of parameters."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from envs.core.errors import UserError, check_integer, check_number
from envs.render.scene import Liquid
from envs.soft import materials, picture
from envs.soft.meshes import Mesh, distinct_pairs
from envs.soft.obj_files import read_obj
from envs.soft.task import Rig, SoftTask
from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.rope import RopeTask
from envs.soft.world import MAX_PARTICLES
from pyflex._arrays import indices, numbers
from pyflex._scene import FLINGBOT, SOFTGYM, Scene, camera_of

_CLOTH, _WATER, _ROPE, _VCD_SHIRT, _FABRICFLOWNET_SHIRT = 0, 1, 2, 3, 5
_LEAST_PARAMETERS = {_CLOTH: 17, _WATER: 22, _ROPE: 17, _VCD_SHIRT: 21, _FABRICFLOWNET_SHIRT: 19}
_VCD_GARMENTS = {0: "tshirt", 1: "shorts"}
_RIG, _NEWEST = Rig("picker", 1), {"version": materials.NEWEST}
# FleX's water settles to about 0.6 of the volume of its starting block, which SoftGym's cups assume.
_WATER_PACKING = 0.6 ** (1 / 3)
_JITTER = 0.1  # spacings, without which a block would stand like a pile of bricks


class _Water(SoftTask):
    """A block of water, with no cup."""

    def __init__(
        self, points: np.ndarray, spacing: float, viscosity: float, cohesion: float
    ) -> None:
        super().__init__(_NEWEST, _RIG)
        self.world = materials.water(points, spacing, viscosity, cohesion)

    def material_drawing(self, palette: picture.Palette) -> picture.Drawing:
        points = picture.upright(self.world.positions)
        return [], Liquid(points, self.world.spacing, palette["water"])


def set_scene(
    scene: int = 0,
    params: Any = (),
    thread: Any = 0,
    *rest: Any,
    vertices: Any = None,
    stretch_edges: Any = (),
    bend_edges: Any = (),
    shear_edges: Any = (),
    faces: Any = (),
    thread_idx: int = 0,
    scene_idx: int | None = None,
    scene_params: Any = None,
) -> None:
    """Replaces the scene. `docs/compatibility.md` lists the scenes and their parameters.

    Args:
        scene: Which scene.
        params: Its list of numbers.
        thread: It has no effect. In FlingBot's order of arguments, the vertices stand here.
        rest: SoftGym's robot, which has no effect, or FlingBot's edges and faces.
        vertices: Those of FlingBot's mesh, as flat xyz. With none, its cloth is a rectangle.
        stretch_edges: Flat pairs of indices into the vertices.
        bend_edges: Likewise.
        shear_edges: Likewise.
        faces: Flat triples of indices.
        thread_idx: It has no effect.
        scene_idx: FlingBot's name for `scene`.
        scene_params: FlingBot's name for `params`.
    """
    index = scene if scene_idx is None else scene_idx
    given = params if scene_params is None else scene_params
    if len(rest) >= 4:
        vertices, stretch_edges, bend_edges, shear_edges, faces = thread, *rest[:4]
    values = numbers("parameters", given, 1, np.size(given))[0].tolist()
    if len(values) < _LEAST_PARAMETERS.get(index, np.inf):
        raise UserError(
            f"There is no scene {index} with {len(values)} parameters. There are cloth (0, with 19), "
            "water (1, with 23), rope (2, with 17), and the shirts of VCD (3, with 21) and "
            "FabricFlowNet (5, with 19). Rigid bodies are not offered."
        )
    if index == _CLOTH:
        mesh = None
        if vertices is not None and np.size(vertices):
            mesh = mesh_of(vertices, faces, stretch_edges, bend_edges, shear_edges)
        task, camera = _cloth(values, mesh), values[9:17]
    elif index == _WATER:
        task, camera = _water(values), values[14:22]
    elif index == _ROPE:
        task, camera = _rope(values), values[9:17]
    else:
        task, camera = _shirt(values, index), values[11:19]
    # What starts below the floor, as SoftGym's cloth does, is lifted on to it.
    heights = task.world.positions[:, 1]
    heights += max(task.world.gap - heights.min(), 0)
    look = SOFTGYM if vertices is None else FLINGBOT
    Scene(task, camera_of(camera), picture.Palette({"floor": look.floor}), look=look).is_free = True


def mesh_of(vertices: Any, faces: Any, stretch: Any = (), bend: Any = (), shear: Any = ()) -> Mesh:
    """From FlingBot's flat arrays. With no edges to resist stretch, the faces give the springs."""
    count = np.size(vertices) // 3
    check_integer("The number of vertices", count, 3, MAX_PARTICLES)
    points, triangles = numbers("vertices", vertices, count, 3), indices("faces", faces, 3, count)
    if np.size(stretch):
        springs = (
            distinct_pairs(indices("edges", each, 2, count)) for each in (stretch, bend, shear)
        )
        return Mesh(points, triangles, *springs)
    if not len(triangles):
        raise UserError("A mesh needs faces, or edges that resist stretch.")
    return Mesh.of_faces(points, triangles.tolist())


def _cloth(values: list[float], mesh: Mesh | None) -> SoftTask:
    shape: Mapping[str, Any] = (
        {"mesh": mesh} if mesh else {"ClothSize": list(map(int, values[3:5]))}
    )
    config = {**shape, "ClothStiff": values[5:8], "flip_mesh": any(values[18:19])}
    task, (x, depth, z) = ClothTask(config | _NEWEST, _RIG), values[:3]
    rest = task.world.rest_positions
    origin = rest if mesh else rest - rest[0]
    return _placed(task, origin + np.array([x, -depth, z]), [*values, 0.5][17] / len(rest))


def _rope(values: list[float]) -> SoftTask:
    keys = ("stretchstiffness", "bendingstiffness", "radius")
    firmest = *(min(each, 1) for each in values[3:5]), values[5]
    config = dict(zip(keys, firmest, strict=True)) | {"segment": int(values[6])}
    task = RopeTask(config | _NEWEST, _RIG)
    return _placed(task, task.world.positions - task.world.positions[0] + values[:3], values[7])


def _water(values: list[float]) -> SoftTask:
    (radius, share, cohesion, viscosity), counts = values[:4], list(map(int, values[11:14]))
    for count in (*counts, counts[0] * counts[1] * counts[2]):
        check_integer("A number of particles", count, 1, MAX_PARTICLES)
    check_number("The radius times its share", spacing := radius * share, 0.003, 0.1)
    for name, value in (("viscosity", viscosity), ("cohesion", cohesion)):
        check_number(name, value, 0, 10)
    lattice = np.indices(counts).reshape(3, -1).T
    cells = lattice + np.random.default_rng(0).uniform(-_JITTER, _JITTER, lattice.shape)
    return _Water(values[8:11] + spacing * cells, _WATER_PACKING * spacing, viscosity, cohesion)


def _shirt(values: list[float], index: int) -> SoftTask:
    (scale, yaw), (stiffness, mass, radius) = values[3:5], values[8:11]
    name = (
        _VCD_GARMENTS.get(int(values[20]), "Tshirt_obj")
        if index == _VCD_SHIRT
        else "T-shirt_onelayer"
    )
    if "PYFLEXROOT" not in os.environ:
        raise UserError(f"Set PYFLEXROOT to the fork's PyFlex folder, which has data/{name}.obj.")
    mesh = read_obj(Path(os.environ["PYFLEXROOT"], "data", f"{name}.obj"), in_order_of_use=True)
    mesh = replace(mesh, vertices=Rotation.from_rotvec((0, yaw, 0)).apply(mesh.vertices))
    if index == _FABRICFLOWNET_SHIRT:
        scale /= mesh.extent
    elif scale < 0:
        scale = radius / mesh.lengths(mesh.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)).mean()
    check_number("The shirt's scale", scale, 1e-9, 1e9)
    mesh = mesh.scaled(scale)
    task = ClothTask({"mesh": mesh, "ClothStiff": [stiffness] * 3} | _NEWEST, _RIG)
    task.world.velocities[:] = values[5:8]
    return _placed(task, mesh.vertices - mesh.vertices.min(0) + values[:3], mass)


def _placed(task: SoftTask, points: np.ndarray, mass: float) -> SoftTask:
    """`mass` is that of one particle."""
    task.world.positions[:] = points
    task.world.inverse_masses[:] = 1 / mass if mass > 0 else 1
    return task
