"""The official object features: 14 numbers for each body of a known kind, the player's balls last.

They are x / 256, y / 256, angle / 2π, diameter / 256, the kind (4, one-hot) and the colour (6, one-hot).
A jar is located by its centroid. Its kind and diameter stand for a body of standard proportions.
"""

import cmath
import functools
import math

import numpy as np

from envs.phyre.geometry import CACHED_TASKS, Geometry
from envs.phyre.raster import rasterize
from envs.phyre.rules import SCENE_SIZE, Color
from envs.phyre.task import KINDS, Body, Task

FEATURE_SIZE = 14
DIAMETER = 3
KIND_COLUMNS = slice(4, 4 + len(KINDS))
COLOR_COLUMNS = slice(KIND_COLUMNS.stop, FEATURE_SIZE)

_BAR_THICKNESS = SCENE_SIZE / 50
_STICKS_ANGLE = math.radians(77.5)
_JAR_MOUTH, _JAR_BASE = 5 / 6, 2 / 3  # widths, as shares of its height
_JAR_WITH_BAR_THICKNESS = (
    0.3 * SCENE_SIZE
)  # its height; thickness goes with the logarithm of height


def object_features(task: Task, poses: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(frame, object, 14) for poses (frame, body, 3), which end with balls of these radii."""
    shown, labels, lifts = _labels(task, tuple(radii.tolist()))
    x, y, angle = np.moveaxis(poses[:, shown].astype(np.float64), -1, 0)
    features = np.empty((len(poses), *labels.shape), np.float32)
    features[:] = labels
    features[..., 0] = (x - lifts * np.sin(angle)) / SCENE_SIZE
    features[..., 1] = (y + lifts * np.cos(angle)) / SCENE_SIZE
    features[..., 2] = angle / math.tau % 1
    return features


def features_to_raster(features: np.ndarray) -> np.ndarray:
    """Paints one frame's (object, 14) features, which may be a model's prediction."""
    painted = []
    for row in np.asarray(features, np.float64):
        x, y, turns, diameter = row[:4] * (SCENE_SIZE, SCENE_SIZE, 1, SCENE_SIZE)
        kind, color = KINDS[row[KIND_COLUMNS].argmax()], Color(row[COLOR_COLUMNS].argmax() + 1)
        angle = turns % 1 * math.tau
        origin = complex(x, y) - 1j * _lift(kind, diameter) * cmath.exp(1j * angle)
        if kind == "ball":
            # The scene's own balls have radii of a whole number and a half.
            radius = diameter / 2 if color == Color.RED else int(diameter / 2 - 0.5) + 0.5
            body = Body(0, 0, radius=radius)
        else:
            body = Body(
                0, 0, polygons=[[(z.real, z.imag) for z in p] for p in _polygons(kind, diameter)]
            )
        painted.append((color, body, (origin.real, origin.imag, angle)))
    if not painted:
        return np.zeros((SCENE_SIZE, SCENE_SIZE), np.uint8)
    colors, bodies, poses = zip(
        *sorted(painted, key=lambda item: item[0] == Color.RED), strict=True
    )
    geometry = Geometry(bodies, colors)
    return rasterize(geometry.posed(np.array(poses)), geometry.colors)


@functools.lru_cache(CACHED_TASKS)
def _labels(task: Task, radii: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which bodies are shown, their features that never change, and their centroids' heights."""
    kinds = [body.kind for body in task.bodies] + ["ball"] * len(radii)
    diameters = [body.diameter for body in task.bodies] + [2 * radius for radius in radii]
    colors = task.colors + [Color.RED] * len(radii)
    shown = [index for index, kind in enumerate(kinds) if kind]
    labels = np.zeros((len(shown), FEATURE_SIZE), np.float32)
    for row, index in zip(labels, shown, strict=True):
        row[DIAMETER] = diameters[index] / SCENE_SIZE
        row[KIND_COLUMNS.start + KINDS.index(kinds[index])] = 1
        row[COLOR_COLUMNS.start + colors[index] - 1] = 1
    return np.array(shown, int), labels, np.array([_lift(kinds[i], diameters[i]) for i in shown])


@functools.lru_cache(CACHED_TASKS)
def _lift(kind: str | None, diameter: float) -> float:
    if kind != "jar":
        return 0.0
    corners = np.array(_polygons(kind, diameter))
    following = np.roll(corners, -1, axis=1)
    areas = (corners.conj() * following).imag
    return float((areas * (corners + following).imag).sum() / (3 * areas.sum()))


def _polygons(kind: str, diameter: float) -> list[list[complex]]:
    if kind == "jar":
        return _jar(diameter / math.hypot(1, (_JAR_MOUTH + _JAR_BASE) / 2))
    bar = _rectangle(math.sqrt(max(diameter**2 - _BAR_THICKNESS**2, 1)), _BAR_THICKNESS)
    if kind == "bar":
        return [bar]
    return [
        [cmath.rect(2 / 3, side * _STICKS_ANGLE) * corner for corner in bar] for side in (-1, 1)
    ]


def _jar(height: float) -> list[list[complex]]:
    thickness = _BAR_THICKNESS * math.log(height, _JAR_WITH_BAR_THICKNESS)
    foot = complex(height * _JAR_BASE, -thickness) / 2
    lip = complex(height * _JAR_MOUTH / 2, foot.imag + height)
    upward = (lip - foot) / abs(lip - foot)
    right = [foot, lip, lip - thickness / upward.imag, foot + 1j * upward * thickness]
    left = [-corner.conjugate() for corner in reversed(right)]
    return [_rectangle(height * _JAR_BASE, thickness), left, right]


def _rectangle(width: float, height: float) -> list[complex]:
    corner = complex(width, height) / 2
    return [corner, -corner.conjugate(), -corner, corner.conjugate()]
