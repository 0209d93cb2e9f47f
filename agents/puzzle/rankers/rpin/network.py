"""An interaction network over the regions of the moving bodies, with its heads."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from agents.puzzle.pictures import SCENE_COLORS
from agents.puzzle.rankers.dynamics import Graph
from agents.puzzle.rankers.resnet import trunk
from agents.puzzle.rankers.rpin.backbone import backbone, regions
from agents.puzzle.rankers.rpin.painting import paint_balls, paint_masks
from agents.puzzle.rankers.rpin.scenes import MOVING, View, ball_boxes
from agents.puzzle.rankers.rpin.sizes import Size
from envs.phyre.diagnostics import HORIZON
from envs.phyre.rules import SCENE_SIZE, Color

_JUDGED = [0, 3, 6, 9]  # the predictions that the success head reads
_WATCHED = _JUDGED[1:]  # those that the video classifier sees, after the true first frame
_UNIT = 64.0  # pixels
_DESCRIPTION = 4 + len(MOVING) + 2 * 6  # numbers


class Prediction(NamedTuple):
    graph: Graph
    pictures: torch.Tensor  # (scene, colour, row, column), without the balls
    balls: torch.Tensor  # (scene x action, ball, 4)
    colors: np.ndarray  # of each node, as an index into `MOVING`
    states: torch.Tensor  # (second, node, size)
    boxes: torch.Tensor  # (second, node, 4)


class Interaction(nn.Module):
    """Advances the bodies' states by one second. For states that are images, it uses convolutions."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        width = size.width
        self.relate = _layer(size, width, 3 * width)  # as sender, as receiver, and alone
        self.affect = _layer(size, width, width)
        self.merge = _layer(size, 2 * width, width)
        self.advance = _layer(size, width, width, kernel=1)

    def forward(self, state: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        senders, receivers = edges
        sent, received, alone = self.relate(state).chunk(3, 1)
        pairs = (sent.index_select(0, senders) + received.index_select(0, receivers)).relu_()
        effect = self.affect(alone.relu().index_add(0, receivers, pairs)).relu_()
        return state + self.advance(self.merge(torch.cat([effect, state], 1)).relu_())


def _layer(size: Size, inputs: int, outputs: int, kernel: int = 3) -> nn.Module:
    if size.compact:
        return nn.Linear(inputs, outputs)
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


class Network(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self._size, width, cells = size, size.width, size.region**2
        self.backbone = backbone(size)
        self.region = _layer(size, size.channels * (cells if size.compact else 1), width)
        self.description = nn.Linear(_DESCRIPTION, width) if size.compact else None
        self.first_state = nn.Sequential(
            nn.ReLU(), _layer(size, width, width), nn.ReLU(), _layer(size, width, width)
        )
        self.interaction = Interaction(size)
        state = width * (1 if size.compact else cells)
        self.box = nn.Linear(state, 4)
        self.mask = nn.Sequential(
            nn.Linear(state, width), nn.ReLU(), nn.Linear(width, size.mask**2)
        )
        self.body = nn.Sequential(
            nn.Linear(state, size.success[0]), nn.ReLU(), nn.Linear(*size.success), nn.ReLU()
        )
        self.verdict = nn.Linear(len(_JUDGED) * size.success[1], 1)
        channels = 1 + SCENE_COLORS + len(_WATCHED) * len(MOVING)
        self.classifier = nn.Sequential(
            *trunk(channels, size.classifier, patches=size.compact),
            nn.AdaptiveMaxPool2d(1),
            nn.Flatten(),
            nn.Linear(size.classifier[-1][0], 1),
        )

    def predict(self, views: Sequence[View], actions: np.ndarray) -> Prediction:
        tensor = functools.partial(torch.as_tensor, device=self.box.weight.device)
        if not self._size.compact:  # the backbone sees the ball, so each action is a scene
            views = [view for view in views for _ in range(actions.shape[1])]
            actions = actions.reshape(len(views), 1, -1)
        balls = ball_boxes(actions)
        graph = Graph([balls.shape[2] + len(view.boxes) for view in views], actions.shape[1])
        boxes, colors, rows = _nodes(views, balls)
        cells = tensor(np.array([view.cells for view in views])).permute(0, 3, 1, 2)
        pictures, placed = cells / self._size.pooling**2, tensor(balls).flatten(0, 1)

        seen = pictures
        if not self._size.compact:
            seen = torch.cat([paint_balls(placed, pictures.shape[-1]), pictures], 1)
        pooled = regions(self.backbone(seen), tensor(boxes), self._size.region)
        state = self.region(pooled.flatten(1) if self._size.compact else pooled)
        state, first = state.index_select(0, tensor(rows)), boxes.reshape(-1, 4)[rows]
        if self.description:
            anchors = graph.starts[graph.owners, None] + (0, balls.shape[2])
            state = state + self.description(tensor(_describe(first, colors, anchors)))

        states, edges = [self.first_state(state)], tensor(graph.edges)
        for _ in range(HORIZON):
            states.append(self.interaction(states[-1], edges))
        later = torch.stack(states[1:]).flatten(2)
        return Prediction(
            graph, pictures, placed, colors, later, tensor(first) + _UNIT * self.box(later)
        )

    def mask_logits(self, states: torch.Tensor) -> torch.Tensor:
        return self.mask(states).unflatten(-1, (self._size.mask, -1))

    def success_logits(self, prediction: Prediction) -> torch.Tensor:
        """A logit for each action, from the predicted states."""
        graph, bodies = prediction.graph, self.body(prediction.states[_JUDGED])
        owners, counts = (
            torch.as_tensor(a, device=bodies.device) for a in (graph.owners, graph.counts)
        )
        sums = bodies.new_zeros(len(bodies), len(counts), bodies.shape[2]).index_add(
            1, owners, bodies
        )
        return self.verdict(sums.transpose(0, 1).flatten(1) / counts[:, None])[:, 0]

    def video_logits(self, prediction: Prediction, chosen: np.ndarray) -> torch.Tensor:
        """A logit for each chosen action, from its predicted frames alone. `chosen` must be sorted."""
        size, owners = self._size.video, prediction.graph.owners
        with torch.no_grad():
            nodes = np.flatnonzero(np.isin(owners, chosen))
            masks = self.mask_logits(prediction.states[:, nodes][_WATCHED]) > 0
            boxes = prediction.boxes[:, nodes][_WATCHED]
            bodies = paint_masks(masks.to(boxes), boxes, size).transpose(0, 1)
            layers = len(MOVING) * np.searchsorted(chosen, owners[nodes]) + prediction.colors[nodes]
            frames = bodies.new_zeros(len(chosen) * len(MOVING), *bodies.shape[1:])
            frames.index_add_(0, torch.as_tensor(layers, device=bodies.device), bodies)
            scenes = chosen * len(prediction.pictures) // len(prediction.balls)
            video = [
                paint_balls(prediction.balls[chosen], size),
                nn.functional.adaptive_avg_pool2d(prediction.pictures, size)[scenes],
                frames.view(len(chosen), -1, size, size),
            ]
        return self.classifier(torch.cat(video, 1))[:, 0]


def _nodes(views: Sequence[View], balls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct boxes (scene, box, 4), padded. Then each node's colour, and its box's flat index."""
    (scenes, actions, count), bodies = balls.shape[:3], max(len(view.boxes) for view in views)
    boxes = np.ones((scenes, actions * count + bodies, 4), np.float32)
    boxes[:, :-bodies] = balls.reshape(scenes, -1, 4)
    colors, rows = [], []
    for index, view in enumerate(views):
        own = actions * count + np.arange(len(view.boxes))
        boxes[index, own] = view.boxes
        placed = np.arange(actions * count).reshape(actions, count)
        rows.append(
            np.hstack([placed, np.tile(own, (actions, 1))]).ravel() + index * boxes.shape[1]
        )
        colors.append(np.tile([*[Color.RED] * count, *view.colors], actions))
    return boxes, np.searchsorted(MOVING, np.concatenate(colors)), np.concatenate(rows)


def _describe(boxes: np.ndarray, colors: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """A small backbone locates a body badly, so it is also given its box, and offsets."""
    offsets = boxes[:, None, :2] - boxes[anchors, :2]
    overlaps = offsets / (boxes[:, None, 2:] + boxes[anchors, 2:])
    parts = [(boxes[:, :2] - SCENE_SIZE / 2) / _UNIT, np.log(boxes[:, 2:] / 12) * 2]
    parts += [
        np.eye(len(MOVING))[colors],
        offsets / _UNIT,
        np.tanh(overlaps),
        np.tanh(4 * overlaps),
    ]
    return np.hstack([part.reshape(len(boxes), -1) for part in parts], dtype=np.float32)
