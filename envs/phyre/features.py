"""The official object features: 14 numbers for each body, the player's balls last.

They are x / 256, y / 256, angle / 2π, diameter / 256, the kind (4, one-hot) and the colour (6, one-hot).
A jar is located by its centroid. Its kind and diameter stand for a body of standard proportions.
A body with a diameter and no kind is left out, as in the original. One with neither is measured.
"""

import cmath
import functools
import itertools
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from envs.phyre import shapes
from envs.phyre.body import KINDS, MAX_LENGTH, MIN_LENGTH, Body
from envs.phyre.geometry import CACHED_TASKS, Geometry
from envs.phyre.raster import rasterize
from envs.phyre.rules import SCENE_SIZE, Color
from envs.phyre.task import Task

FEATURE_SIZE = 14
DIAMETER = 3
KIND_COLUMNS = slice(4, 4 + len(KINDS))
COLOR_COLUMNS = slice(KIND_COLUMNS.stop, FEATURE_SIZE)


class Object(NamedTuple):
    """A body at the origin, and where features put it, which may be far outside the scene."""

    body: Body
    color: Color
    pose: tuple[float, float, float]


class _Label(NamedTuple):
    """The object that stands for a body, and its place and angle in the body's frame."""

    kind: str | None
    diameter: float
    center: complex = 0j
    angle: float = 0.0


def object_features(task: Task, poses: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(frame, object, 14) for poses (frame, body, 3), which end with balls of these radii."""
    shown, labels, centers, turns = _labels(task, tuple(radii.tolist()))
    x, y, angle = np.moveaxis(poses[:, shown].astype(np.float64), -1, 0)
    offsets = centers * np.exp(1j * angle)
    features = np.empty((len(poses), *labels.shape), np.float32)
    features[:] = labels
    features[..., 0] = (x + offsets.real) / SCENE_SIZE
    features[..., 1] = (y + offsets.imag) / SCENE_SIZE
    features[..., 2] = (angle + turns) / math.tau % 1
    return features


def features_to_objects(features: np.ndarray) -> list[Object]:
    """From one frame's (object, 14) features, which may be a model's prediction.

    The player's objects come last. Those of no size, such as rows of padding, are left out.
    """
    objects = []
    for row in np.asarray(features, np.float64):
        x, y, turns, diameter = row[:4] * (SCENE_SIZE, SCENE_SIZE, 1, SCENE_SIZE)
        if diameter < 2 * MIN_LENGTH:
            continue
        diameter = min(diameter, MAX_LENGTH)
        kind, color = KINDS[row[KIND_COLUMNS].argmax()], Color(row[COLOR_COLUMNS].argmax() + 1)
        angle = turns % 1 * math.tau
        origin = complex(x, y) - 1j * _centroid_height(kind, diameter) * cmath.exp(1j * angle)
        # The scene's own balls have radii of a whole number and a half.
        radius = diameter / 2 if color == Color.RED else int(diameter / 2 - 0.5) + 0.5
        polygons = () if kind == "ball" else _polygons(kind, diameter)
        dynamic = color not in (Color.PURPLE, Color.BLACK)
        body = Body(0, 0, dynamic, 0, None if polygons else radius, polygons, kind, diameter)
        objects.append(Object(body, color, (origin.real, origin.imag, angle)))
    return sorted(objects, key=lambda each: each.color == Color.RED)


def features_to_raster(features: np.ndarray) -> np.ndarray:
    objects = features_to_objects(features)
    geometry = Geometry([each.body for each in objects], [each.color for each in objects])
    poses = np.array([each.pose for each in objects]).reshape(-1, 3)
    return rasterize(geometry.posed(poses), geometry.colors)


@functools.lru_cache(CACHED_TASKS)
def _labels(task: Task, radii: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """Which bodies are shown, their features that never change, and their centres and angles."""
    every = [*map(_label, task.bodies), *(_Label("ball", 2 * radius) for radius in radii)]
    colors = task.colors + [Color.RED] * len(radii)
    shown = [index for index, label in enumerate(every) if label.kind]
    if len(shown) < len(every):
        warnings.warn(
            "As in the official PHYRE, object features leave out the boxes and polygons of the task "
            "creator, such as those of the Virtual Tools scenes. Images show them.",
            stacklevel=1,
        )
    labels = np.zeros((len(shown), FEATURE_SIZE), np.float32)
    for row, index in zip(labels, shown, strict=True):
        row[DIAMETER] = every[index].diameter / SCENE_SIZE
        row[KIND_COLUMNS.start + KINDS.index(every[index].kind)] = 1
        row[COLOR_COLUMNS.start + colors[index] - 1] = 1
    centers, turns = [every[i].center for i in shown], [every[i].angle for i in shown]
    return np.array(shown, int), labels, np.array(centers), np.array(turns)


def _label(body: Body) -> _Label:
    if body.diameter:
        return _Label(body.kind, body.diameter, 1j * _centroid_height(body.kind, body.diameter))
    if body.radius:
        return _Label(body.kind or "ball", 2 * body.radius)
    # A bar lies along the body's longest edge, and spans the box around the body.
    kind, polygons = body.kind or "bar", [[complex(*point) for point in p] for p in body.polygons]
    edges = [b - a for polygon in polygons for a, b in itertools.pairwise([*polygon, polygon[0]])]
    angle = cmath.phase(max(edges, key=abs)) % math.pi if kind == "bar" else 0.0
    corners = np.concatenate(polygons) / cmath.rect(1, angle)
    low, high = (complex(end(corners.real), end(corners.imag)) for end in (min, max))
    return _Label(kind, abs(high - low), (low + high) / 2 * cmath.rect(1, angle), angle)


@functools.lru_cache(CACHED_TASKS)
def _centroid_height(kind: str | None, diameter: float) -> float:
    """The height of a standard body's centroid over its origin."""
    return shapes.centroid(_polygons(kind, diameter))[0][1] if kind == "jar" else 0.0


def _polygons(kind: str, diameter: float) -> Sequence[shapes.Polygon]:
    if kind == "jar":
        height = shapes.jar_height(diameter)
        return shapes.jar(height, *shapes.jar_sizes(height))
    length = math.sqrt(max(diameter**2 - shapes.BAR_THICKNESS**2, 1))
    return (
        [shapes.rectangle(length, shapes.BAR_THICKNESS)] if kind == "bar" else shapes.sticks(length)
    )
