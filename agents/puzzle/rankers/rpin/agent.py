"""The agent `rpin`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, cast

import numpy as np
import torch
from torch import nn

from agents.base import TrainingData
from agents.networks import required_steps
from agents.puzzle.base import observed_tasks, scene_in
from agents.puzzle.pictures import require_picture
from agents.puzzle.rankers.base import Observation, RankingAgent, classification_losses
from agents.puzzle.rankers.dynamics import motions
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.rpin.network import Network, Prediction
from agents.puzzle.rankers.rpin.scenes import MOVING, SceneWithMotion, View, view_of
from agents.puzzle.rankers.rpin.sizes import SIZES
from agents.puzzle.rankers.scenes import Batch, LabelledScene
from envs.core.errors import check_choice
from envs.phyre.diagnostics import HORIZON
from envs.phyre.observations import scene_of
from envs.phyre.rules import SCENE_SIZE

_BOX_WEIGHT, _MASK_WEIGHT = 50.0, 0.15  # the paper's, against 1 for success
_FIRST_DISCOUNT = 0.63  # of each later second's errors; it rises to 1 during training


@dataclass(eq=False, kw_only=True)
class RPIN(RankingAgent):
    """Learns to predict motion from a scene's picture, and ranks actions by that prediction.

    This is the region proposal interaction network of Qi et al. (2021). It predicts the bounding
    box and the mask of each moving body for ten seconds. It learns motion from 48 simulations of
    each training task, whatever `labels` is.

    It needs a checkpoint. An evaluation may change the checkpoint's `candidates`, `refine`,
    `spread`, `online` and `rank_by`.

    Args:
        size: `small` encodes a 64 x 64 picture once for all actions, and trains on a CPU. `paper`
            has the published layers, encodes a 128 x 128 picture for each action, and needs a GPU.
        rank_by: What scores an action. `head` is a classifier on the bodies' predicted states.
            `video` is a ResNet on frames that are painted from the predicted boxes and masks. One
            training fits both.
    """

    env_kwargs: ClassVar = {"obs_mode": "pixels"}
    _fits_shapes = True
    _discount = 1.0

    size: Literal["small", "paper"] = "small"
    rank_by: Literal["head", "video"] = "head"
    candidates: int = 1500
    refine: int = 2
    batch_scenes: int = 32

    def build(self) -> nn.Module:
        require_picture("rpin", self.observation_space)
        check_choice("size", self.size, SIZES)
        check_choice("rank_by", self.rank_by, ("head", "video"))
        return Network(SIZES[self.size])

    @property
    def _model(self) -> Network:
        return cast(Network, self.network)

    def encode(self, observation: Observation) -> View:
        return view_of(observation["pixels"], scene_in(observation), SIZES[self.size].pooling)

    @torch.inference_mode()
    def logits(self, scene: Any, actions: np.ndarray) -> np.ndarray:
        logits, batch = np.empty(len(actions), np.float32), SIZES[self.size].batch
        for start in range(0, len(actions), batch):
            prediction = self._model.predict([scene], chunk := actions[None, start : start + batch])
            if self.rank_by == "video":
                own = self._model.video_logits(prediction, np.arange(chunk.shape[1]))
            else:
                own = self._model.success_logits(prediction)
            logits[start : start + batch] = own.cpu().numpy()
        return logits

    @torch.inference_mode()
    def predict_bodies(self, observation: Observation, action: np.ndarray) -> dict[str, np.ndarray]:
        """Predicts the boxes and masks of the moving bodies in the ten seconds after an action.

        The bodies are the balls, then the green body, and then the other dynamic bodies.

        Args:
            observation: The observation from the env's reset.
            action: One action, with three numbers for each ball.

        Returns:
            A dict of three arrays. `boxes` has the shape (second, body, 4), and holds each box's
            left, bottom, right and top in pixels. `masks` has the shape (second, body, row,
            column), and holds upright images of probabilities that are stretched to fill the boxes.
            `colors` holds each body's colour code.
        """
        view, action = self.encode(observation), np.asarray(action)
        prediction = self._model.predict([view], action[None, None])
        centers, halves = np.split(prediction.boxes.cpu().numpy(), 2, -1)
        return {
            "boxes": np.concatenate([centers - abs(halves), centers + abs(halves)], -1),
            "masks": self._model.mask_logits(prediction.states).sigmoid().flip(2).cpu().numpy(),
            "colors": MOVING[prediction.colors],
        }

    def prepare(self, env: Any, data: TrainingData) -> None:
        super().prepare(env, data)
        self._steps, tasks = required_steps(data), dict(observed_tasks(env))
        labelled = dict(zip(tasks, self.lessons, strict=True))
        simulated = motions(labelled, f"{env.tier}-{self.labels}", data.threads)
        for (task, observation), own in zip(tasks.items(), simulated, strict=True):
            # True boxes, since fitted bodies come in another order than the simulator's.
            view = view_of(observation["pixels"], scene := scene_of(task), SIZES[self.size].pooling)
            labels = Labels(own["actions"], own["solved"])
            self.lessons.append(SceneWithMotion(view, scene, labels, own["motion"]))

    def lessons_for(self, step: int, random: np.random.Generator) -> Sequence[LabelledScene]:
        self._discount = _FIRST_DISCOUNT + (1 - _FIRST_DISCOUNT) * step / self._steps
        return super().lessons_for(step, random)

    def losses(self, batch: Batch) -> dict[str, torch.Tensor]:
        prediction = self._model.predict([each.scene for each in batch.lessons], batch.actions)
        losses = classification_losses(self._model.success_logits(prediction), batch.solved.ravel())
        # Frames and masks are costly, so only each scene's first and last action have them.
        indices = np.arange(batch.solved.size).reshape(batch.solved.shape)
        filmed = indices[:, [0, -1]].ravel()
        video = self._model.video_logits(prediction, filmed)
        parts = {"video_loss": classification_losses(video, batch.solved.ravel()[filmed])["loss"]}
        parts |= self._motion_losses(batch, prediction)
        return losses | parts | {"loss": losses["loss"] + sum(parts.values())}

    def _motion_losses(self, batch: Batch, prediction: Prediction) -> dict[str, torch.Tensor]:
        starts = prediction.graph.starts.reshape(batch.solved.shape)
        boxed, boxes, masked, masks = [], [], [], []
        for example, rows, own in zip(batch.lessons, batch.rows, starts, strict=True):
            if isinstance(example, SceneWithMotion):
                nodes = own[:, None] + np.arange(example.boxes.shape[1])
                boxed.append(nodes.ravel())
                boxes.append(example.boxes[rows].reshape(nodes.size, HORIZON, 4))
                masked += [nodes[0], nodes[-1]]
                masks += [example.masks(row, SIZES[self.size].mask) for row in rows[[0, -1]]]
        if not boxes:
            return {}

        def truth(parts: list[np.ndarray]) -> torch.Tensor:
            return torch.as_tensor(np.concatenate(parts)).to(prediction.boxes).transpose(0, 1)

        weights = self._discount ** torch.arange(HORIZON).to(prediction.boxes)
        weights /= weights.sum()
        misses = (prediction.boxes[:, np.concatenate(boxed)] - truth(boxes)) / SCENE_SIZE
        logits = self._model.mask_logits(prediction.states[:, np.concatenate(masked)])
        errors = nn.functional.binary_cross_entropy_with_logits(
            logits, truth(masks), reduction="none"
        )
        return {
            "box_loss": _BOX_WEIGHT * weights @ misses.square().sum(2).mean(1),
            "mask_loss": _MASK_WEIGHT * weights @ errors.mean((1, 2, 3)),
        }
