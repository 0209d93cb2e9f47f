"""Turns a scene's shapes into a network's inputs, and encodes them as a scene embedding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from agents.puzzle.rankers import relations
from agents.puzzle.rankers.casts import BODY, COLOR
from agents.puzzle.rankers.relations import MAIN_BODY, SUBJECT, TARGET
from envs.phyre.actions import to_balls
from envs.phyre.geometry import WALL_OUTLINES
from envs.phyre.observations import Scene, body_boxes
from envs.phyre.rules import SCENE_SIZE, Color

TOKEN = 22  # numbers per shape
_ROLES = np.arange(Color.GREEN, Color.BLACK + 1)
_RANK = np.array([0, 0, 0, 1, 3, 2, 4])  # by colour; the dynamic ones come first
_UNIT = 64.0  # pixels
_TOKEN_WIDTH = 48


class Layout(NamedTuple):
    shapes: np.ndarray  # as in `casts`
    bodies: np.ndarray  # of MAIN_BODY
    owners: np.ndarray  # their indices in the scene
    tokens: np.ndarray  # (2, shape, TOKEN): as it is, and mirrored
    pools: np.ndarray  # for each shape: green, goal, other dynamic, other static
    weights: np.ndarray  # of each shape in its pool


def layout_of(scene: Scene) -> Layout:
    centers, half_sizes, colors = body_boxes(scene)
    walls = np.column_stack([WALL_OUTLINES, np.full((len(WALL_OUTLINES), 2), (Color.BLACK, -1))])
    shapes = np.column_stack(scene)[np.argsort(_RANK[scene.colors], kind="stable")]
    shapes = np.vstack([shapes, walls])
    pools = np.array([0, 0, 0, 1, 1, 2, 3])[colors]
    owners = np.argsort(pools, kind="stable")[: np.count_nonzero(pools < 3)]
    own = shapes[:, -1] == owners[:, None]
    bodies = np.zeros(len(owners), MAIN_BODY)
    bodies["first"], bodies["end"] = own.argmax(1), own.argmax(1) + own.sum(1)
    bodies["center"], bodies["half_size"] = centers[owners] @ (1, 1j), half_sizes[owners] @ (1, 1j)
    bodies["log_area"] = np.log(np.bincount(scene.owners, _areas(scene.outlines)))[owners]
    relations.measure_drops(shapes, bodies)
    pools = pools[scene.owners]
    weights = np.bincount(pools)[pools].astype(np.float32) ** -0.5
    return Layout(shapes, bodies, owners, _tokens(scene, bodies), pools, weights)


def swapped(layout: Layout) -> Layout | None:
    """The same task with its green body blue and its blue one green, if it has a blue one."""
    shapes = layout.shapes[layout.shapes[:, BODY] >= 0]  # no walls
    shapes = shapes[np.argsort(shapes[:, BODY], kind="stable")]
    colors, owners = shapes[:, [COLOR, BODY]].astype(int).T
    if Color.BLUE not in colors:
        return None
    goal = np.isin(colors, (Color.GREEN, Color.BLUE))
    colors[goal] = Color.GREEN + Color.BLUE - colors[goal]
    return layout_of(Scene(shapes[:, :COLOR], colors, owners))


def _areas(outlines: np.ndarray) -> np.ndarray:
    corners = outlines[:, 0:-1:2] + 1j * outlines[:, 1:-1:2]
    diagonals = (corners[:, 2] - corners[:, 0]).conj() * (corners[:, 3] - corners[:, 1])
    return abs(diagonals.imag) / 2 + np.pi * outlines[:, -1] ** 2


def _tokens(scene: Scene, bodies: np.ndarray) -> np.ndarray:
    corners = scene.outlines[:, 0:-1:2] + 1j * scene.outlines[:, 1:-1:2]
    radii = scene.outlines[:, -1]
    centers = corners.mean(1)
    spokes = (corners - centers[:, None]) / _UNIT
    axis = (spokes**2).mean(1)  # twice the angle of the long side, whichever end comes first
    axis /= abs(axis) + 1e-3
    half_width, half_height = abs(spokes.real).max(1), abs(spokes.imag).max(1)
    subject = (centers - bodies["center"][SUBJECT]) / _UNIT
    target = (centers - bodies["center"][TARGET]) / _UNIT
    middle = (centers - complex(SCENE_SIZE, SCENE_SIZE) / 2) / _UNIT
    odd = [middle.real, subject.real, np.tanh(4 * subject.real), target.real, axis.imag]
    odd.append(np.tanh(8 * axis.imag))
    even = [middle.imag, subject.imag, target.imag, axis.real, half_width, half_height, radii / 8]
    even += [np.tanh(3 * (abs(subject.real) - half_width)), np.tanh(4 * subject.imag), radii > 0]
    even += [np.log(_areas(scene.outlines)) / 2 - 3, *(scene.colors == _ROLES[:, None])]
    sides = [np.column_stack([*(side * column for column in odd), *even]) for side in (1, -1)]
    return np.array(sides, np.float32)


def describe_balls(
    layouts: Sequence[Layout], actions: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For actions (scene, action, size): the snapped balls, their features, and which are mirrored."""
    shape = (*actions.shape[:2], actions.shape[2] // 3)
    balls = to_balls(actions.reshape(-1, actions.shape[2]).astype(np.float64))[0].reshape(*shape, 3)
    features, mirrored = np.zeros((*shape, relations.FEATURES), np.float32), np.empty(shape, bool)
    for index, layout in enumerate(layouts):
        relations.describe(
            layout.shapes, layout.bodies, balls[index], features[index], mirrored[index]
        )
    return balls, features, mirrored


class SceneEncoder(nn.Module):
    """Reads each shape, and pools them by role. It runs once for all the actions on a scene."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shape = nn.Sequential(
            nn.Linear(TOKEN, _TOKEN_WIDTH),
            nn.SiLU(),
            nn.Linear(_TOKEN_WIDTH, _TOKEN_WIDTH),
            nn.SiLU(),
        )
        self.scene = nn.Sequential(
            nn.Linear(4 * _TOKEN_WIDTH, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()
        )

    def forward(self, layouts: Sequence[Layout]) -> torch.Tensor:
        """Returns (2 x scene, width), with a row for each scene and then one for its mirror image."""
        device = next(self.parameters()).device
        tokens, pools, weights = (
            torch.as_tensor(array, device=device)
            for array in (
                np.concatenate([layout.tokens for layout in layouts], 1),
                np.concatenate([4 * index + layout.pools for index, layout in enumerate(layouts)]),
                np.concatenate([layout.weights for layout in layouts]),
            )
        )
        pooled = tokens.new_zeros(2, 4 * len(layouts), _TOKEN_WIDTH)
        pooled = pooled.index_add(1, pools, self.shape(tokens) * weights[:, None])
        return self.scene(pooled.view(2, len(layouts), -1).transpose(0, 1).flatten(0, 1))


def context_rows(mirrored: np.ndarray) -> np.ndarray:
    """For each ball, its row in what `SceneEncoder` returns."""
    return (2 * np.arange(len(mirrored))[:, None, None] + mirrored).ravel()
