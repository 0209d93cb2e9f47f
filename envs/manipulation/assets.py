"""A MuJoCo model's meshes, height fields and textures. Only those that show are prepared."""

from typing import Any

import mujoco
import numpy as np

from envs.render import scene
from envs.render.assets import Mesh, Texture, packed_meshes, packed_textures

_HEIGHT_FIELD = mujoco.mjtGeom.mjGEOM_HFIELD.value
_FLAT, _SKYBOX = mujoco.mjtTexture.mjTEXTURE_2D.value, mujoco.mjtTexture.mjTEXTURE_SKYBOX.value
_COLOR = mujoco.mjtTextureRole.mjTEXROLE_RGB.value


class ModelAssets:
    """`meshes` and `textures` are only ever added to, so the indices that shapes hold stay valid."""

    def __init__(self, model: Any) -> None:
        self._model, self.meshes, self.textures = model, scene.NO_MESHES, scene.NO_TEXTURES
        self._meshes: dict[tuple[bool, int], Mesh] = {}
        self._extents: list[np.ndarray] = []
        self._texture_ids: list[int] = np.flatnonzero(model.tex_type == _SKYBOX)[:1].tolist()
        self._sky = len(self._texture_ids)

    def set_meshes(self, shapes: np.ndarray, rows: np.ndarray, types: np.ndarray) -> None:
        model, chosen = self._model, shapes["kind"] == scene.MESH
        # Sites have meshes only in later versions of MuJoCo.
        ids = np.append(model.geom_dataid, getattr(model, "site_dataid", [])).astype(int)
        keys = list(zip(types[chosen] == _HEIGHT_FIELD, ids[rows[chosen]], strict=True))
        for is_field, index in keys:
            if (is_field, index) not in self._meshes:
                mesh = _height_field(model, index) if is_field else _mesh(model, index)
                self._meshes[is_field, index] = mesh
                self._extents.append(np.abs(mesh.corners).max((0, 1)))
        if len(self._meshes) > len(self.meshes.levels):
            self.meshes = packed_meshes(list(self._meshes.values()))
        numbers = list(map(list(self._meshes).index, keys))
        shapes["mesh"][chosen] = numbers
        shapes["extent"][chosen] = np.reshape(self._extents, (-1, 3))[numbers]

    def set_textures(self, shapes: np.ndarray, materials: np.ndarray, sizes: np.ndarray) -> None:
        model = self._model
        for index in np.flatnonzero(materials >= 0):
            shape, material = shapes[index], materials[index]
            if (texture := model.mat_texid[material, _COLOR]) >= 0:
                if texture not in self._texture_ids:
                    self._texture_ids.append(texture)
                shape["texture"] = self._texture_ids.index(texture) + 1
                shape["texture_scale"] = _texture_scale(model, material, shape, sizes[index])
        if len(self._texture_ids) >= len(self.textures.levels):
            textures = [_texture(model, index) for index in self._texture_ids]
            self.textures = packed_textures(textures, self._sky)


def _mesh(model: Any, index: int) -> Mesh:
    faces = slice(first := model.mesh_faceadr[index], first + model.mesh_facenum[index])
    corners = model.mesh_vert[model.mesh_vertadr[index] + model.mesh_face[faces]]
    if (first_uv := model.mesh_texcoordadr[index]) < 0:
        return Mesh(corners)
    return Mesh(corners, model.mesh_texcoord[first_uv + model.mesh_facetexcoord[faces]])


def _height_field(model: Any, index: int) -> Mesh:
    """The field as a mesh. An extra rim of vertices hangs down to form its sides."""
    field = model.hfield(index)
    half_x, half_y, top, base = field.size
    rows, columns = field.data.shape
    x, y = (np.pad(np.linspace(-1, 1, count), 1, "edge") for count in (columns, rows))
    heights = np.pad(top * field.data, 1, constant_values=-base)
    grid = np.dstack([*np.meshgrid(half_x * x, half_y * y), heights])
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return Mesh(np.stack([a, b, c, a, c, d], 2).reshape(-1, 3, 3))


def _texture(model: Any, index: int) -> Texture:
    height, width = int(model.tex_height[index]), int(model.tex_width[index])
    channels, is_cube = int(model.tex_nchannel[index]), bool(model.tex_type[index] != _FLAT)
    values = model.tex_data[model.tex_adr[index] :][: height * width * channels]
    faces = values.reshape(-1, width if is_cube else height, width, channels)
    return Texture(faces[..., :3] if channels >= 3 else faces[..., :1].repeat(3, 3), is_cube)


def _texture_scale(model: Any, material: int, shape: Any, size: np.ndarray) -> np.ndarray:
    """A texture spans its shape, unless it is uniform: it then has one size on every shape."""
    is_uniform = model.mat_texuniform[material]
    extent = np.where(size > 0, size, 1) if shape["kind"] == scene.PLANE else shape["extent"]
    scale = np.ones(3) if is_uniform else 1 / np.maximum(extent, 1e-9)
    if model.tex_type[model.mat_texid[material, _COLOR]] == _FLAT:
        repeats = model.mat_texrepeat[material]
        return scale * np.append(np.where(repeats > 0, repeats, 1) / 2, 0)
    return scale * extent if shape["kind"] == scene.MESH else scale
