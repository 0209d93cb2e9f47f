"""Makes a user's mesh fit for the solver: it lies flat, has a size, and its layers are apart."""

import functools
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from envs.core.errors import UserError
from envs.core.progress import warn_once
from envs.soft.materials import LEAST_SPACING
from envs.soft.meshes import Mesh

SMALLEST, LARGEST = 0.05, 2  # m across, of any cloth
_TILTED = 0.8  # a mesh is turned off its axes if that leaves this share of its thickness
_UNEVEN = 3  # the ratio of long sides to short sides above which a mesh gets a warning
_LAYER_GAP = 2.1  # spacings; particles that are nearer at rest are neighbours, and never collide
_MOST_LAYERS = 64  # vertices near each one that are looked at


@functools.lru_cache(4)  # every reset asks again
def fitted(mesh: Mesh, size: float | None) -> Mesh:
    """The mesh laid flat, with its layers apart, and scaled so that its longest side is `size`."""
    mesh = _laid_down(mesh)
    if size is not None:
        mesh = mesh.scaled(size / mesh.extent)
    if not SMALLEST <= round(mesh.extent, 6) <= LARGEST:
        raise UserError(
            f"That mesh is {mesh.extent:g} m across, and a cloth is from {SMALLEST} to {LARGEST}. "
            "Scale it with the keyword size, as in size=0.6."
        )
    if mesh.spacing < LEAST_SPACING:
        raise UserError(
            f"The sides of that mesh's faces are about {1000 * mesh.spacing:.2g} mm long, and the "
            f"least is {1000 * LEAST_SPACING:g}. Decimate it, or give it a larger size."
        )
    short, long = np.quantile(mesh.lengths(mesh.stretch), (0.1, 0.9))
    if long > _UNEVEN * short:
        warn_once(
            "That mesh's faces differ much in size, so it will pass through its larger ones. "
            "Remesh it evenly."
        )
    vertices = mesh.vertices + _parting(mesh)
    return replace(mesh, vertices=vertices - vertices.min(0), pattern=mesh.vertices)


def _laid_down(mesh: Mesh) -> Mesh:
    """Turns the mesh's thinnest direction up, by a right angle if that is nearly as good."""
    x, y, z = mesh.vertices.T
    turned = [(y, -x, z), (x, y, z), (x, z, -y)][int(np.ptp(mesh.vertices, axis=0).argmin())]
    points = np.stack(turned, 1)
    thinnest = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    if np.ptp(points @ thinnest) < _TILTED * np.ptp(points[:, 1]):
        points = Rotation.align_vectors((0, 1, 0), thinnest)[0].apply(points)
    return replace(mesh, vertices=points)


def _parting(mesh: Mesh) -> np.ndarray:
    """For each vertex, a shift along its normal that takes it clear of any other layer."""
    points, gap = mesh.vertices, _LAYER_GAP * mesh.spacing
    corners = points[mesh.triangles]
    normals = np.zeros_like(points)
    sides = corners[:, 1:] - corners[:, :1]
    np.add.at(normals, mesh.triangles, np.cross(sides[:, 0], sides[:, 1])[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    distances, near = KDTree(points).query(points, range(2, min(_MOST_LAYERS, len(points)) + 1))
    # Another layer of a garment faces the other way.
    is_opposite = (distances < gap) & (np.einsum("ik,ijk->ij", normals, normals[near]) < -0.5)
    other = near[range(len(near)), is_opposite.argmax(1)]
    height = ((points - points[other]) * normals).sum(1)
    shifts = is_opposite.any(1) * np.copysign(gap - abs(height), height) / 2
    return shifts[:, None] * normals
