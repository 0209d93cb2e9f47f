"""A scene as RPIN reads it, and the true boxes and masks of a training task.

A box is its centre's x and y, and half its width and height, in pixels. Row 0 of an image is the
bottom. The moving bodies are the balls, then the green body, and then the other dynamic ones.
"""

from typing import NamedTuple

import numpy as np

from agents.puzzle.pictures import color_masks, pooled
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.scenes import LabelledScene
from envs.phyre.actions import to_balls
from envs.phyre.observations import Scene, body_boxes
from envs.phyre.raster import rasterize
from envs.phyre.rules import SCENE_SIZE, Color

MOVING = np.array([Color.RED, Color.GREEN, Color.BLUE, Color.GRAY])


class View(NamedTuple):
    cells: np.ndarray  # (row, column, colour), as `pooled` counts them
    boxes: np.ndarray  # of the dynamic bodies
    colors: np.ndarray


def view_of(picture: np.ndarray, scene: Scene, pooling: int) -> View:
    centers, half_sizes, colors = body_boxes(scene)
    boxes, dynamic = np.hstack([centers, half_sizes], dtype=np.float32), _dynamic(colors)
    return View(pooled(color_masks(picture[::-1]), pooling), boxes[dynamic], colors[dynamic])


def _dynamic(colors: np.ndarray) -> np.ndarray:
    order = np.argsort(colors, kind="stable")
    return order[np.isin(colors[order], MOVING)]


def ball_boxes(actions: np.ndarray) -> np.ndarray:
    """From (..., 3 x balls) to (..., balls, 4)."""
    balls = to_balls(actions.reshape(-1, actions.shape[-1]).astype(np.float64))[0]
    return balls[..., [0, 1, 2, 2]].reshape(*actions.shape[:-1], *balls.shape[1:2], 4)


class SceneWithMotion(LabelledScene):
    """A labelled scene with the true `boxes`, of shape (action, body, second, 4).

    After a simulation has ended, its bodies stay where they were.
    """

    def __init__(self, view: View, scene: Scene, labels: Labels, motion: np.ndarray) -> None:
        super().__init__(view, labels)
        for second in range(1, motion.shape[1]):
            ended = np.isnan(motion[:, second])
            motion[:, second][ended] = motion[:, second - 1][ended]
        centers, _, colors = body_boxes(scene)
        dynamic, balls = _dynamic(colors), ball_boxes(labels.actions)
        self._balls = balls.shape[1]
        self._shapes = [scene.outlines[scene.owners == i] for i in dynamic]
        self._centers = centers[dynamic] @ (1, 1j)
        motion = motion[:, :, [*range(-self._balls, 0), *dynamic]].swapaxes(1, 2)
        self._turns = motion[:, self._balls :, :, 2].astype(np.float32)

        self.boxes = np.empty((*motion.shape[:3], 4), np.float32)
        self.boxes[:, : self._balls] = balls[:, :, None]
        for body in range(len(dynamic)):
            self.boxes[:, self._balls + body] = self._turned(body, slice(None))[1]
        self.boxes[..., :2] += motion[..., :2]

    def masks(self, row: int, size: int) -> np.ndarray:
        """(body, second, size, size): each body stretched so that its box fills the image."""
        disc = np.full((self.boxes.shape[2], 1, 9), SCENE_SIZE / 2)
        outlines = [disc] * self._balls
        for body, shapes in enumerate(self._shapes):
            corners, boxes = self._turned(body, row)
            centers, halves = np.split(boxes[:, None, None], 2, -1)
            corners = ((corners - centers) / halves + 1).reshape(len(boxes), len(shapes), -1)
            radii = shapes[:, -1:] / halves.mean(-1)
            outlines.append(np.concatenate([corners, radii], -1) * SCENE_SIZE / 2)
        return np.array([rasterize(own, np.ones(own.shape[1]), size) for own in outlines])

    def _turned(self, body: int, rows: int | slice) -> tuple[np.ndarray, np.ndarray]:
        """Corners (..., second, shape, 4, 2) and boxes, turned about the middle of the first box."""
        shapes, center = self._shapes[body], self._centers[body]
        spokes = shapes[:, 0:-1:2] + 1j * shapes[:, 1:-1:2] - center
        points = center + spokes * np.exp(1j * self._turns[rows, body])[..., None, None]
        corners, radii = np.stack([points.real, points.imag], -1), shapes[:, -1:, None]
        low, high = (corners - radii).min((-3, -2)), (corners + radii).max((-3, -2))
        return corners, np.concatenate([low + high, high - low], -1) / 2
