"""Prepares meshes and textures for drawing. A mesh's levels of detail are kept on disk."""

import functools
import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from envs.core.jit import source_hash
from envs.core.progress import notify
from envs.core.storage import atomic_path, home
from envs.render import scene, simplification
from envs.render.simplification import face_normals, normalized, simplified

_ERRORS = np.append(0, 2 ** np.arange(-9, -1.9, 0.5))  # of each level, as shares of the radius
_CREASE = 0.8  # the cosine between two faces, below which their edge is shaded as sharp
_SLOW = 5000  # triangles
_LARGEST_TEXTURE, _MIPMAPS = 1024, 11  # pixels a side
_VERSION = source_hash(Path(__file__), Path(simplification.__file__), Path(scene.__file__))


class Mesh(NamedTuple):
    corners: np.ndarray  # (triangles, 3, 3), counterclockwise from outside
    uv: np.ndarray | None = None  # (triangles, 3, 2)


class Texture(NamedTuple):
    faces: np.ndarray  # (1 or 6, height, width, 3), in the order +x, -x, +y, -y, +z, -z
    cube: bool


def packed_meshes(meshes: Sequence[Mesh]) -> scene.Meshes:
    levels, vertices, triangles, normals = _joined([_cached_levels(mesh) for mesh in meshes])
    room = np.empty((len(vertices), 3)), np.empty(len(triangles), np.uint32)
    return scene.Meshes(levels.reshape(len(meshes), -1), vertices, triangles, normals, *room)


def packed_textures(textures: Sequence[Texture], sky: int) -> scene.Textures:
    """Packs textures with their mipmaps. They are numbered from 1, since 0 means no texture."""
    levels = np.zeros((len(textures) + 1, _MIPMAPS), scene.TEXTURE_LEVEL)
    texels, first = [scene.NO_TEXTURES.texels], 0
    for row, (faces, cube) in zip(levels[1:], textures, strict=True):
        images = [Image.fromarray(face) for face in faces]
        size = np.minimum(images[0].size, _LARGEST_TEXTURE).tolist()
        for level in range(_MIPMAPS):
            width, height = (max(side >> level, 1) for side in size)
            images = [image.resize((width, height), Image.Resampling.BOX) for image in images]
            texels += [np.asarray(image).reshape(-1, 3) for image in images]
            row[level] = first, height, width, len(faces), cube
            first += len(faces) * height * width
    return scene.Textures(levels, np.concatenate(texels), sky)


_Levels = tuple[np.ndarray, ...]  # the first four fields of `Meshes`


def _cached_levels(mesh: Mesh) -> _Levels:
    uv = np.zeros((len(mesh.corners), 3, 2)) if mesh.uv is None else mesh.uv
    corners = np.concatenate([mesh.corners, uv], 2, dtype=np.float64) + 0.0  # no -0.0
    path = home("meshes", _VERSION) / f"{hashlib.sha256(corners.tobytes()).hexdigest()[:32]}.npz"
    try:
        with np.load(path) as stored:
            return tuple(stored.values())
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):  # missing or damaged
        if len(corners) > _SLOW:
            _announce()
    levels = _levels(corners)
    with atomic_path(path) as scratch:
        np.savez(scratch, *levels)
    return levels


@functools.cache
def _announce() -> None:
    notify("Simplifying the model's meshes, on first use only.")


def _levels(corners: np.ndarray) -> _Levels:
    """Corners with one place and one texture coordinate are one vertex, so seams stay open edges."""
    welded, triangles = np.unique(corners.reshape(-1, 5), axis=0, return_inverse=True)
    points, triangles = welded[:, :3], triangles.reshape(-1, 3)
    errors = _ERRORS * np.linalg.norm(np.ptp(points, axis=0)) / 2
    flat = np.pad(corners[..., 3:], ((0, 0), (0, 0), (0, 1)))
    areas = [np.linalg.norm(face_normals(c), axis=1).sum() for c in (flat, corners[..., :3])]
    density = np.sqrt(areas[0] / max(areas[1], 1e-300))
    left = [triangles, *simplified(points, triangles, errors[1:])]
    return _joined([_level(welded, *level, density) for level in zip(left, errors, strict=True)])


def _level(welded: np.ndarray, corners: np.ndarray, error: float, density: float) -> _Levels:
    corners = corners[face_normals(welded[corners, :3]).any(1)]
    used, renumbered = np.unique(corners, return_inverse=True)
    vertices, triangles = np.zeros(len(used), scene.VERTEX), renumbered.reshape(-1, 3)
    vertices["position"], vertices["uv"] = welded[used, :3], welded[used, 3:]
    normals = _corner_normals(vertices["position"], triangles)
    level = np.array([(error, (0, len(used)), (0, len(corners)), density)], scene.MESH_LEVEL)
    return level, vertices, triangles.astype(np.uint32), normals.astype(np.float32)


def _corner_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The mean, by area, of the faces at each corner that lie on its own side of any crease."""
    from scipy import sparse  # slow to import, and needed only for a mesh that is not cached yet

    faces, count = face_normals(points[triangles]), triangles.size
    at = np.unique(points, axis=0, return_inverse=True)[1].ravel()[triangles.ravel()]
    incidence = sparse.csr_array((np.ones(count), (np.arange(count), at)), (count, len(points)))
    corner, other = (incidence @ incidence.T).nonzero()
    units = normalized(faces)
    smooth = np.einsum("ij,ij->i", units[corner // 3], units[other // 3]) > _CREASE
    sums = np.zeros((count, 3))
    np.add.at(sums, corner[smooth], faces[other[smooth] // 3])
    return normalized(sums).reshape(-1, 3, 3)


def _joined(parts: Sequence[_Levels]) -> _Levels:
    """Renumbers the parts, in place, to follow each other."""
    vertex = triangle = 0
    for levels, vertices, triangles, _ in parts:
        levels["vertices"] += vertex
        levels["triangles"] += triangle
        triangles += vertex
        vertex, triangle = vertex + len(vertices), triangle + len(triangles)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
