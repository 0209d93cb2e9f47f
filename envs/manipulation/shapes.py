"""A MuJoCo model's geoms and sites, as a scene for the CPU renderer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from envs.core.errors import UserError
from envs.core.progress import warn_once
from envs.manipulation.assets import ModelAssets
from envs.manipulation.lights import ModelLights
from envs.render import scene
from envs.render.scene import OBJECT, Scene

_TYPE = mujoco.mjtGeom
# A kind, and the matrix that turns MuJoCo's `size` into an extent. Every other type is a mesh.
_KINDS: dict[int, tuple[int, Any]] = {
    _TYPE.mjGEOM_PLANE.value: (scene.PLANE, np.diag([1, 1, 0])),
    _TYPE.mjGEOM_BOX.value: (scene.BOX, np.eye(3)),
    _TYPE.mjGEOM_ELLIPSOID.value: (scene.ELLIPSOID, np.eye(3)),
    _TYPE.mjGEOM_SPHERE.value: (scene.ELLIPSOID, [[1, 0, 0], [1, 0, 0], [1, 0, 0]]),
    _TYPE.mjGEOM_CAPSULE.value: (scene.CAPSULE, [[1, 0, 0], [1, 0, 0], [1, 1, 0]]),
    _TYPE.mjGEOM_CYLINDER.value: (scene.CYLINDER, [[1, 0, 0], [1, 0, 0], [0, 1, 0]]),
}
_ENDLESS = 1e4  # m to each side of a plane whose size is 0
_LAST_GROUP = 2  # the last of the groups that MuJoCo shows by default
_UNSET = (0.5, 0.5, 0.5, 1)  # MuJoCo's default colour, which yields to the material's
_PLAIN_SPECULAR, _PLAIN_SHININESS, _FULL_SHININESS = 0.5, 0.5, 128
_WATCHED = (
    *(
        f"{kind}_{field}"
        for kind in ("geom", "site")
        for field in ("rgba", "size", "matid", "group")
    ),
    *(f"mat_{field}" for field in ("rgba", "specular", "shininess", "emission")),
    *("mat_texid", "mat_texrepeat", "mat_texuniform"),
)

Color = tuple[float, float, float, float]
Part = tuple[Any, Color | None, int]  # a geom or site, a colour in place of its own, and its label


class _Layout(NamedTuple):
    """The parts that show, with those that are fixed first, then the other geoms, then the sites."""

    shapes: np.ndarray
    fixed: int
    geoms: np.ndarray
    sites: np.ndarray


def every_part(model: Any, labels: Sequence[int]) -> list[Part]:
    """Every geom and then every site, in its own colour. `labels` has a mask label for each."""
    elements = [*map(model.geom, range(model.ngeom)), *map(model.site, range(model.nsite))]
    return [(element, None, label) for element, label in zip(elements, labels, strict=True)]


def bodies_of_parts(model: Any) -> np.ndarray:
    """The id of each part's body, in the order of `every_part`."""
    return np.concatenate([model.geom_bodyid, model.site_bodyid])


def labels_by_root(model: Any, labels: Mapping[str, int]) -> list[int]:
    """Labels each part by the name of the root body of its tree. Roots not in `labels` are objects."""
    roots = model.body_rootid[bodies_of_parts(model)]
    return [labels.get(model.body(root).name, OBJECT) for root in roots]


class ModelScene:
    """Follows the model and its data: a change to a colour, size, material or light shows at once.

    With `daylight`, the renderer's own lighting takes the place of the model's, and what is
    translucent stays out of depth and masks.
    """

    def __init__(
        self, model: Any, data: Any, parts: Sequence[Part], daylight: bool = False
    ) -> None:
        if len(parts) > scene.MAX_SHAPES:
            raise UserError(f"The CPU renderer draws {scene.MAX_SHAPES:,} geoms and sites at most.")
        if model.nflex or model.nskin or _has_visible_tendons(model):
            warn_once("The CPU renderer leaves out this model's flexes, skins and spatial tendons.")
        self._model, self._assets = model, ModelAssets(model)
        self._lights = None if daylight else ModelLights(model, data)
        # Each part's row in arrays that list the geoms and then the sites.
        rows = [part.id + (0 if hasattr(part, "contype") else model.ngeom) for part, _, _ in parts]
        self._rows, self._labels = np.array(rows, int), np.array([part[2] for part in parts], int)
        self._colors = np.reshape([color or [np.nan] * 4 for _, color, _ in parts], (-1, 4))
        self._poses = (data.geom_xpos, data.site_xpos), (data.geom_xmat, data.site_xmat)
        self._watched = [memoryview(getattr(model, name)) for name in _WATCHED]
        self._seen: bytes | None = None

    def now(self) -> Scene:
        if (seen := b"".join(self._watched)) != self._seen:
            self._layout, self._seen = self._lay_out(), seen
            self._targets = self._layout.shapes["position"], self._layout.shapes["rotation"]
        shapes, fixed, geoms, sites = self._layout
        for target, (of_geoms, of_sites) in zip(self._targets, self._poses, strict=True):
            target[: len(geoms)] = of_geoms.take(geoms, 0)
            if len(sites):
                target[len(geoms) :] = of_sites.take(sites, 0)
        lighting = self._lights.now() if self._lights else scene.DAYLIGHT
        return Scene(shapes, fixed, lighting, self._assets.meshes, self._assets.textures)

    def _lay_out(self) -> _Layout:
        model, is_own = self._model, np.isnan(self._colors[:, 0])
        materials = np.where(is_own, self._field("matid"), -1)
        colors = self._field("rgba")
        inherits = (materials >= 0) & (colors == _UNSET).all(1)
        colors[inherits] = model.mat_rgba[materials[inherits]]
        colors = np.where(is_own[:, None], colors, self._colors)
        is_shown = (colors[:, 3] > 0) & (~is_own | (self._field("group") <= _LAST_GROUP))
        is_site, bodies = self._rows >= model.ngeom, self._field("bodyid")
        # A mocap body is a goal, which stays put, unless a weld lets it steer a robot.
        has_weld = (model.eq_type == mujoco.mjtEq.mjEQ_WELD.value).any()
        is_mocap = has_weld & (model.body_mocapid[model.body_rootid[bodies]] >= 0)
        is_fixed = (_dofs_above(model)[bodies] == 0) & ~is_mocap & ~is_site & (colors[:, 3] >= 1)
        # Of sites that coincide, MuJoCo shows the last, and the renderer the first.
        order = np.lexsort([-self._rows * is_site, ~is_fixed, is_site])
        order = order[is_shown[order]]
        rows, shapes = self._rows[order], np.zeros(len(order), scene.SHAPE)
        shapes["color"], shapes["opacity"] = colors[order, :3], np.minimum(colors[order, 3], 1)
        shapes["label"], sizes = self._labels[order], self._field("size")[order]
        self._set_geometry(shapes, rows, self._field("type")[order], sizes)
        self._set_finish(shapes, materials[order])
        shapes["casts_shadow"] = shapes["kind"] != scene.PLANE
        self._assets.set_textures(shapes, materials[order], sizes)
        geoms, sites = rows[~is_site[order]], rows[is_site[order]] - model.ngeom
        return _Layout(shapes, int(is_fixed[order].sum()), geoms, sites)

    def _set_geometry(
        self, shapes: np.ndarray, rows: np.ndarray, types: np.ndarray, sizes: np.ndarray
    ) -> None:
        shapes["kind"] = scene.MESH
        for own_type, (kind, matrix) in _KINDS.items():
            shapes["kind"][types == own_type] = kind
            shapes["extent"][types == own_type] = sizes[types == own_type] @ np.transpose(matrix)
        sides = shapes["extent"][:, :2]
        sides[(shapes["kind"] == scene.PLANE)[:, None] & (sides <= 0)] = _ENDLESS
        self._assets.set_meshes(shapes, rows, types)

    def _set_finish(self, shapes: np.ndarray, materials: np.ndarray) -> None:
        if self._lights:
            shapes["specular"], shapes["measured"] = _PLAIN_SPECULAR, True
            shapes["shininess"] = _PLAIN_SHININESS * _FULL_SHININESS
        else:
            scene.finish_plainly(shapes)
        model, has_one, materials = self._model, materials >= 0, materials[materials >= 0]
        shapes["specular"][has_one] = model.mat_specular[materials]
        shapes["shininess"][has_one] = model.mat_shininess[materials] * _FULL_SHININESS
        shapes["emission"][has_one] = model.mat_emission[materials]

    def _field(self, name: str) -> np.ndarray:
        both = [getattr(self._model, f"{kind}_{name}") for kind in ("geom", "site")]
        return np.concatenate(both)[self._rows]


def _has_visible_tendons(model: Any) -> bool:
    is_spatial = model.wrap_type[model.tendon_adr] != mujoco.mjtWrap.mjWRAP_JOINT.value
    return bool(
        (is_spatial & (model.tendon_group <= _LAST_GROUP) & (model.tendon_rgba[:, 3] > 0)).any()
    )


def _dofs_above(model: Any) -> np.ndarray:
    """How many degrees of freedom move each body."""
    counts = model.body_dofnum.copy()
    for body in range(1, model.nbody):  # a parent comes before its children
        counts[body] += counts[model.body_parentid[body]]
    return counts
