"""SoftGym's cameras, and the step from its y-up world to the renderer's z-up one."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from envs.render.scene import Camera

FIELD_OF_VIEW = 45.0  # degrees, from top to bottom
Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
DEFAULT = "default_camera"
_OTHERS = {
    "top": (0, -math.pi / 2),
    "front": (0, -math.pi / 6),
    "side": (math.pi / 2, -math.pi / 6),
}
_FURTHEST = 2.5  # m


class Viewpoint(NamedTuple):
    """A camera pose in SoftGym's form. With both angles at 0, the camera looks along -z."""

    position: tuple[float, ...]
    yaw: float
    pitch: float

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> "Viewpoint":
        """Reads an entry of SoftGym's `camera_params`."""
        return cls(tuple(map(float, params["pos"])), *map(float, params["angle"][:2]))

    def params(self, width: int, height: int) -> dict[str, Any]:
        angle = np.array([self.yaw, self.pitch, 0])
        return {"pos": np.array(self.position), "angle": angle, "width": width, "height": height}

    def axes(self) -> np.ndarray:
        """Right, down and forward, as rows."""
        level = -np.array([math.sin(self.yaw), 0, math.cos(self.yaw)])
        forward = math.cos(self.pitch) * level + (0, math.sin(self.pitch), 0)
        right = np.cross(level, (0, 1, 0))
        return np.array([right, np.cross(forward, right), forward])

    def camera(self, field_of_view: float = FIELD_OF_VIEW) -> Camera:
        _, down, forward = self.axes() @ Z_UP.T
        position = Z_UP @ self.position
        return Camera(tuple(position), tuple(position + forward), field_of_view, tuple(-down))

    def others(self) -> dict[str, "Viewpoint"]:
        """The cameras `top`, `front` and `side`, which look at the same point of the floor."""
        middle = self.point_at(0, 0, 0)
        distance, views = min(math.dist(middle, self.position), _FURTHEST), {}
        for name, (yaw, pitch) in _OTHERS.items():
            forward = Viewpoint(self.position, yaw, pitch).axes()[2]
            views[name] = Viewpoint(tuple(middle - distance * forward), yaw, pitch)
        return views

    def point_at(self, u: float, v: float, height: float, aspect: float = 1) -> np.ndarray:
        """Where a pixel's ray comes down to `height`. `u` runs right and `v` down, from -1 to 1."""
        ray = (u * aspect * _reach(), v * _reach(), 1) @ self.axes()
        return self.position + ray * (self.position[1] - height) / max(-ray[1], 1e-3)


def _reach() -> float:
    return math.tan(math.radians(FIELD_OF_VIEW) / 2)
