"""Trains the network that `ranker` loads for its setting `generated`."""

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np
import torch
from torch import nn

from agents.base import TrainingData
from agents.checkpoints import Checkpoint
from agents.puzzle.base import scene_in
from agents.puzzle.rankers.base import Observation, RankingAgent, classification_losses
from agents.puzzle.rankers.generalist.network import FeedbackNetwork
from agents.puzzle.rankers.generalist.scenes import PICKS, TRACKED, generated_scenes
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.layout import Layout, layout_of
from agents.puzzle.rankers.ranker import Ranker
from agents.puzzle.rankers.scenes import LabelledScene, draw_batch
from envs.core.errors import UserError, check_integer

_HISTORIES = (2, 4, 8, 16)  # failures shown in a step, in turn
_TEMPERING = 0.75  # below 1, which leaves the easier scenes some use


class SceneWithTracks(LabelledScene):
    def __init__(self, scene: Layout, labels: Labels, tracks: np.ndarray) -> None:
        super().__init__(scene, labels)
        self.tracks = tracks


@dataclass(eq=False, kw_only=True)
class Generalist(RankingAgent):
    """Trains on generated scenes, and opens none of the env's tasks.

    Its `--base` is a `ranker`, which picks the actions to label.

    Args:
        scenes: The number of scenes to generate.
        width: The width of the network that reads an action.
        depth: The number of residual layers in that network.
        pair_width: The width of the network that relates an action to a failed one.
    """

    needs: ClassVar = ("base",)
    ignores: ClassVar = ("demos",)
    any_observation = _fits_shapes = True

    scenes: int = 14_000
    width: int = 192
    depth: int = 3
    pair_width: int = 64
    batch_scenes: int = 64
    batch_actions: int = 16

    def build(self) -> nn.Module:
        for name in ("scenes", "width", "depth", "pair_width"):
            check_integer(name, getattr(self, name), 1)
        if self.balls > 1:
            raise UserError("Generated scenes are for one ball. Use a one-ball env.")
        return FeedbackNetwork(self.width, self.depth, self.pair_width)

    def encode(self, observation: Observation) -> Layout:
        return layout_of(scene_in(observation))

    def gather(self, data: TrainingData) -> None:
        saved = Checkpoint(str(data.base))
        saved.agent_for(Ranker)
        settings = saved.config["agent_kwargs"] | {"device": self.device}
        picker = Ranker(self.observation_space, self.action_space, **settings)
        saved.load_into(picker)
        self.lessons = [
            SceneWithTracks(self.encode(own), Labels(own["actions"], own["solved"]), own["tracks"])
            for own in generated_scenes(self.scenes, picker.logits, saved.digest)
        ]
        self._failure_rates = np.array(
            [1 - own.labels.solved[:PICKS].mean() for own in self.lessons]
        )

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        network, shown = cast(FeedbackNetwork, self.network), _HISTORIES[step % len(_HISTORIES)]
        # Many failures in a row are likely only on a hard scene, so those are drawn for them.
        chances = self._failure_rates ** (_TEMPERING * shown)
        drawn = random.choice(len(chances), self.batch_scenes, p=chances / chances.sum())
        batch = draw_batch(scenes := [self.lessons[i] for i in drawn], self.batch_actions, random)
        # Those that the base ranked higher tend to come first, as they do in an episode.
        orders = np.argsort(np.arange(TRACKED) + TRACKED * random.random((len(scenes), TRACKED)))
        histories = list(zip(scenes, orders[:, :shown], strict=True))
        failed = np.array([scene.labels.actions[order] for scene, order in histories])
        seen = np.array([scene.tracks[order] for scene, order in histories])

        every = network.read([scene.scene for scene in scenes], np.hstack([failed, batch.actions]))
        attempts, balls = every.only(slice(shown)), every.only(slice(shown, None))
        evidence = network.evidence(balls, network.watch(attempts, seen))
        prefixes = torch.ones(shown, shown).tril()[[shown // 2 - 1, shown - 1]].to(evidence)
        logits = balls.logits[..., None] + network.corrections(balls, prefixes @ evidence)
        losses = classification_losses(balls.logits, batch.solved)
        informed = classification_losses(logits, batch.solved[..., None])["loss"]
        paths = network.path_loss(attempts, seen)
        total = losses["loss"] + informed + paths
        return losses | {
            "loss": total,
            "prior": losses["loss"],
            "informed": informed,
            "paths": paths,
        }
