"""A forward model in the manner of RPIN (Qi et al. 2021), on geometry instead of pixels."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from agents.base import TrainingData
from agents.puzzle.base import observed_tasks
from agents.puzzle.rankers.base import Observation, RankingAgent, classification_losses
from agents.puzzle.rankers.casts import COLOR, RADIUS
from agents.puzzle.rankers.dynamics import Graph, motions
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.layout import (
    Layout,
    SceneEncoder,
    context_rows,
    describe_balls,
    layout_of,
)
from agents.puzzle.rankers.relations import FEATURES
from agents.puzzle.rankers.scenes import Batch, LabelledScene
from envs.core.errors import check_integer
from envs.phyre.diagnostics import HORIZON
from envs.phyre.observations import decode_objects
from envs.phyre.rules import SCENE_SIZE, Color

_UNIT = np.array([64, 64, np.pi], np.float32)  # of x, y and angle inside the network
_MIRROR = np.array([True, False, True])
_NODE = 12  # numbers that describe a body
_CONTEXT = 96
_PATH_WEIGHT = 2.0


def _movers(layout: Layout) -> np.ndarray:
    return layout.shapes[layout.bodies["first"], COLOR] != Color.PURPLE


def _nodes(layout: Layout, balls: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """(action, node, _NODE) for the balls, then the dynamic bodies, of which green is the first."""
    bodies = layout.bodies[_movers(layout)]
    shapes, count = layout.shapes[bodies["first"]], balls.shape[1]
    nodes = np.zeros((len(balls), count + len(bodies), _NODE), np.float32)
    nodes[:, :count, :4] = balls[..., [0, 1, 2, 2]]
    nodes[:, :count, 4] = 1
    nodes[:, count:] = np.column_stack(
        [
            *(
                part
                for key in ("center", "half_size")
                for part in (bodies[key].real, bodies[key].imag)
            ),
            np.zeros(len(bodies)),
            shapes[:, COLOR, None] == (Color.GREEN, Color.BLUE, Color.GRAY),
            *(
                shapes[:, RADIUS] > 0,
                bodies["log_area"] / 2 - 3,
                bodies["drop"] / 64,
                bodies["slope"],
            ),
        ]
    )
    nodes[..., :4] = (nodes[..., :4] - (SCENE_SIZE / 2, SCENE_SIZE / 2, 0, 0)) / (64, 64, 16, 16)
    nodes[..., [0, -1]] *= sides[:, None, None]
    return nodes


class Network(nn.Module):
    """An interaction network over the moving bodies, a second at a time. Static ones are its context."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scene = SceneEncoder(_CONTEXT)
        self.ball = nn.Linear(FEATURES, _CONTEXT)
        self.situation = nn.Sequential(nn.ReLU(), nn.Linear(_CONTEXT, _CONTEXT), nn.ReLU())
        self.to_nodes = nn.Linear(_CONTEXT, 2 * width)
        self.body = nn.Linear(_NODE, 2 * width)
        self.relate = nn.Linear(width + 3, 3 * width)  # as sender, as receiver, and alone
        self.update = nn.Linear(width, width)
        self.move = nn.Linear(width, 3)
        self.verdict = nn.Sequential(
            nn.Linear(2 * width + 3, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        return self.unroll(layouts, actions)[0]

    def unroll(
        self, layouts: Sequence[Layout], actions: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and each node's displacements (node, second, 3) in `_UNIT`s."""
        tensor = functools.partial(torch.as_tensor, device=self.ball.weight.device)
        balls, features, mirrored = describe_balls(layouts, actions)
        sides = 1 - 2 * mirrored[..., 0].astype(np.float32)
        nodes = [_nodes(*scene) for scene in zip(layouts, balls, sides, strict=True)]
        graph = Graph([own.shape[1] for own in nodes], actions.shape[1])
        starts, owners, (senders, receivers) = graph.starts, graph.owners, tensor(graph.edges)
        bodies = tensor(np.concatenate([own.reshape(-1, _NODE) for own in nodes]))

        context = self.scene(layouts).index_select(0, tensor(context_rows(mirrored[..., :1])))
        situation = self.situation(context + self.ball(tensor(features)).sum(2).flatten(0, 1))
        inputs = self.to_nodes(situation).index_select(0, tensor(owners)) + self.body(bodies)
        state, surroundings = inputs.chunk(2, 1)
        start = nn.functional.pad(bodies[:, :2], (0, 1))
        pose, path, states = start, [], state
        for _ in range(HORIZON):
            sent, received, alone = self.relate(torch.cat([state, pose], 1)).chunk(3, 1)
            effects = (sent.index_select(0, senders) + received.index_select(0, receivers)).relu_()
            felt = (alone + surroundings).index_add_(0, receivers, effects, alpha=0.5).relu_()
            state = self.update(felt).add_(state, alpha=0.5).clamp(-10, 10)
            pose = pose + self.move(state) / 4
            path.append(pose - start)
            states = states + state
        green = tensor(starts + balls.shape[2])
        ending = torch.cat([state, states / HORIZON, pose], 1).index_select(0, green)
        signs = np.where(_MIRROR, sides.ravel()[owners, None], 1).astype(np.float32)
        displacements = torch.stack(path, 1) * tensor(signs)[:, None]
        return self.verdict(ending).view(actions.shape[:2]), displacements


class SceneWithPaths(LabelledScene):
    def __init__(
        self, scene: Layout, actions: np.ndarray, solved: np.ndarray, motion: np.ndarray
    ) -> None:
        super().__init__(scene, Labels(actions, solved))
        balls, movers = actions.shape[1] // 3, _movers(scene)
        self.paths = motion[:, :, [*range(-balls, 0), *scene.owners[movers]]].swapaxes(1, 2) / _UNIT
        circles = np.append([True] * balls, scene.shapes[scene.bodies["first"][movers], RADIUS] > 0)
        self.paths[:, circles, :, 2] = np.nan  # nobody can see a circle turn


@dataclass(eq=False, kw_only=True)
class Forward(RankingAgent):
    """Learns to predict the motion that an action causes, and ranks actions by that prediction.

    An interaction network reads the scene's geometry, and predicts the poses of the moving bodies
    for ten seconds. The predicted states of the green body give the action's score. The agent needs
    the `objects` observation, so it cannot play under `protocol=paper`.

    It needs a checkpoint. An evaluation may change the checkpoint's `candidates`, `refine`,
    `spread` and `online`.

    Args:
        width: The number of units in each body's state, and in the layers that update it.
    """

    needs_objects = True

    candidates: int = 1500
    refine: int = 2
    width: int = 48
    batch_scenes: int = 32

    def build(self) -> nn.Module:
        check_integer("width", self.width, 1, 4096)
        return Network(self.width)

    def encode(self, observation: Observation) -> Layout:
        return layout_of(decode_objects(observation["objects"]))

    @torch.inference_mode()
    def predict_motion(self, observation: Observation, action: np.ndarray) -> np.ndarray:
        """Predicts how every body moves in the ten seconds after an action.

        Args:
            observation: The observation from the env's reset.
            action: One action, with three numbers for each ball.

        Returns:
            An array of shape (10, bodies + balls, 3), with the task's bodies before the balls.
            After each second, it holds how far the centre of each body's initial bounding box has
            moved in x and in y, in pixels, and how far the body has turned, in radians.
        """
        layout = self.encode(observation)
        paths = self._unroll([layout], np.asarray(action)[None, None])[1].cpu().numpy() * _UNIT
        bodies = decode_objects(observation["objects"]).owners[-1] + 1
        motion = np.zeros((HORIZON, bodies + self.balls, 3), np.float32)
        motion[:, [*range(-self.balls, 0), *layout.owners[_movers(layout)]]] = paths.swapaxes(0, 1)
        return motion

    def prepare(self, env: Any, data: TrainingData) -> None:
        super().prepare(env, data)
        labelled = dict(zip((task for task, _ in observed_tasks(env)), self.lessons, strict=True))
        simulated = motions(labelled, f"{env.tier}-{self.labels}", data.threads)
        pairs = zip(labelled.values(), simulated, strict=True)
        self.lessons += [SceneWithPaths(example.scene, **arrays) for example, arrays in pairs]

    def losses(self, batch: Batch) -> dict[str, torch.Tensor]:
        logits, paths = self._unroll([example.scene for example in batch.lessons], batch.actions)
        truths = []
        for example, rows in zip(batch.lessons, batch.rows, strict=True):
            nodes = len(rows) * (self.balls + np.count_nonzero(_movers(example.scene)))
            truths.append(np.full((nodes, HORIZON, 3), np.nan, np.float32))
            if isinstance(example, SceneWithPaths):
                truths[-1][:] = example.paths[rows].reshape(nodes, HORIZON, 3)
        truth = torch.as_tensor(np.concatenate(truths)).to(paths)
        errors = nn.functional.smooth_l1_loss(
            paths, truth.nan_to_num(), reduction="none", beta=0.05
        )
        path_loss = (errors * truth.isfinite()).sum() / truth.isfinite().sum().clamp(min=1)
        losses = classification_losses(logits, batch.solved)
        return losses | {"loss": losses["loss"] + _PATH_WEIGHT * path_loss, "path_loss": path_loss}

    def _unroll(
        self, layouts: list[Layout], actions: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        assert isinstance(self.network, Network)
        return self.network.unroll(layouts, actions)
