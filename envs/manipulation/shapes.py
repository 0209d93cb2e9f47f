"""A MuJoCo scene, as shapes for the CPU renderer."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from envs.render import scene

_TYPE = mujoco.mjtGeom
# A kind, and the matrix that turns MuJoCo's `size` into an extent.
_KINDS: dict[int, tuple[int, Any]] = {
    _TYPE.mjGEOM_BOX.value: (scene.BOX, np.eye(3)),
    _TYPE.mjGEOM_ELLIPSOID.value: (scene.ELLIPSOID, np.eye(3)),
    _TYPE.mjGEOM_SPHERE.value: (scene.ELLIPSOID, [[1, 0, 0], [1, 0, 0], [1, 0, 0]]),
    _TYPE.mjGEOM_CAPSULE.value: (scene.CAPSULE, [[1, 0, 0], [1, 0, 0], [1, 1, 0]]),
    _TYPE.mjGEOM_CYLINDER.value: (scene.CYLINDER, [[1, 0, 0], [1, 0, 0], [0, 1, 0]]),
}
BACKGROUND, ROBOT, OBJECT, GOAL = range(4)  # in a mask

Color = tuple[float, float, float, float]


class SceneShapes:
    """Each part is a geom or site of the model, with its colour and label. The background is fixed."""

    def __init__(self, model: Any, parts: Sequence[tuple[Any, Color, int]]) -> None:
        def is_site(element: Any) -> bool:
            return not hasattr(element, "contype")

        parts = sorted(parts, key=lambda part: (is_site(part[0]), part[2] != BACKGROUND))
        self.fixed = sum(label == BACKGROUND for _, _, label in parts)
        self._geoms = np.array([part.id for part, _, _ in parts if not is_site(part)], int)
        self._sites = np.array([part.id for part, _, _ in parts if is_site(part)], int)
        self._model, self._shapes = model, np.zeros(len(parts), scene.SHAPE)
        kinds, matrices = zip(*(_KINDS[part.type[0]] for part, _, _ in parts), strict=True)
        self._to_extents = np.array(matrices)
        self._shapes["kind"] = kinds
        self._shapes["color"] = [color[:3] for _, color, _ in parts]
        self._shapes["opacity"] = [color[3] for _, color, _ in parts]
        self._shapes["label"] = [label for _, _, label in parts]

    def resize(self) -> None:
        """Call it after the model's sizes change."""
        sizes = self._gather(self._model.geom_size, self._model.site_size)
        self._shapes["extent"] = np.einsum("sij,sj->si", self._to_extents, sizes)

    def posed(self, data: Any) -> np.ndarray:
        self._shapes["position"] = self._gather(data.geom_xpos, data.site_xpos)
        self._shapes["rotation"] = self._gather(data.geom_xmat, data.site_xmat)
        return self._shapes

    def _gather(self, of_geoms: np.ndarray, of_sites: np.ndarray) -> np.ndarray:
        rows = of_geoms.take(self._geoms, 0)
        return np.concatenate([rows, of_sites.take(self._sites, 0)]) if len(self._sites) else rows
