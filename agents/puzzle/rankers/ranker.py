"""The flagship: a classifier on a ball's geometric relations to the scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import nn

from agents.base import TrainingData
from agents.puzzle.base import observed_tasks, scene_in
from agents.puzzle.proposals import Proposals
from agents.puzzle.rankers.base import Observation, RankingAgent
from agents.puzzle.rankers.labels import Arrays, Labels, explore, stored
from agents.puzzle.rankers.layout import (
    Layout,
    SceneEncoder,
    context_rows,
    describe_balls,
    layout_of,
)
from agents.puzzle.rankers.mining import Miner
from agents.puzzle.rankers.relations import FEATURES
from agents.puzzle.rankers.scenes import LabelledScene
from agents.puzzle.rankers.search import unseen
from agents.puzzle.rankers.variations import disturb
from agents.puzzle.solutions import SolutionBank, gather_solutions
from agents.tensors import load_arrays, save_arrays
from envs.core.errors import check_integer, check_number
from envs.core.progress import warn_once
from envs.phyre import Task
from envs.phyre.observations import encode_objects

_SOLUTIONS = "precedents.safetensors"  # as stored checkpoints name it
_RECALL_BANDWIDTH, _RECALL_FLOOR = (1, 6, 1.5), 0.01  # pixels; share of the peak
_CONTEXT = 128
_PER_VARIATION = 120  # labels
_MINING_PERIOD = 50  # steps
_MINING_STARTS = 500  # steps; before that, the network's favourites teach little
_OFFICIAL_WEIGHT = 2


class Network(nn.Module):
    """Residual layers over each ball, which the scene modulates (FiLM), then over their sum."""

    def __init__(self, width: int, depth: int, *, modulated: bool = True) -> None:
        super().__init__()
        self._modulated = modulated
        if modulated:
            self.scene = SceneEncoder(min(width, _CONTEXT))
            self.modulation = nn.Linear(min(width, _CONTEXT), 3 * width)
        self.ball = nn.Linear(FEATURES, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self.verdict = nn.Linear(width, 1)

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        return self.judge(layouts, *describe_balls(layouts, actions)[1:])

    def judge(
        self, layouts: Sequence[Layout], features: np.ndarray, mirrored: np.ndarray
    ) -> torch.Tensor:
        device = self.ball.weight.device
        hidden = self.ball(torch.as_tensor(features, device=device).flatten(0, 2))
        if self._modulated:
            rows = torch.as_tensor(context_rows(mirrored), device=device)
            parts = self.modulation(self.scene(layouts)).chunk(3, 1)
            shift, gain, late_shift = (part.index_select(0, rows) for part in parts)
            hidden = (hidden + shift).relu_()
            update = torch.addcmul(late_shift, self.layers[0](hidden), 1 + gain)
        else:
            update = self.layers[0](hidden := hidden.relu_())
        hidden = hidden + update.relu_()
        if (balls := mirrored.shape[2]) > 1:
            hidden = hidden.view(-1, balls, hidden.shape[1]).mean(1)
        for layer in self.layers[1:]:
            hidden = hidden + layer(hidden).relu_()
        return self.verdict(hidden).view(mirrored.shape[:2])


class Ensemble(nn.ModuleList):
    """Each member learns on its own. Every second one judges by the ball's relations alone."""

    def __init__(self, members: int, width: int, depth: int) -> None:
        super().__init__(Network(width, depth, modulated=n % 2 == 0) for n in range(members))

    def forward(self, layouts: Sequence[Layout], actions: np.ndarray) -> torch.Tensor:
        described, members = describe_balls(layouts, actions)[1:], cast(list[Network], self)
        logits = torch.stack([member.judge(layouts, *described) for member in members])
        return logits if self.training else logits.mean(0)


@dataclass(eq=False, kw_only=True)
class Ranker(RankingAgent):
    """Scores actions from the scene's shapes, which it is given or fits to the picture.

    Args:
        recall: The weight of a prior on the solutions of the training scenes that look like this
            one, if any do. They also become candidates. With 0 it does without them.
        members: Networks whose logits are averaged. They disagree most on unseen templates.
        variations: Rearranged scenes to make from each training task. They help on unseen templates.
        mining: Scenes per step on which to label the network's own favourites. Most are blends of
            two training scenes. They help on known templates.
    """

    any_observation = True
    _solution_bank = None

    candidates: int = 2000
    refine: int = 4
    width: int = 160
    depth: int = 3
    recall: float = 0.5
    members: int = 1
    variations: int = 0
    mining: float = 2.0
    batch_scenes: int = 96

    def build(self) -> nn.Module:
        check_integer("width", self.width, 1, 4096)
        check_integer("depth", self.depth, 1, 64)
        check_integer("variations", self.variations, 0, 100)
        check_number("mining", self.mining, 0, 100)
        check_number("recall", self.recall, 0, 100)
        check_integer("members", self.members, 1, 64)
        if self.members > 1:
            return Ensemble(self.members, self.width, self.depth)
        return Network(self.width, self.depth)

    def encode(self, observation: Observation) -> Layout:
        return layout_of(scene_in(observation))

    def rank(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some solutions are a few pixels wide and chaotic. They can be recalled, but not predicted."""
        bank = self._solution_bank if self.recall else None
        if not (density := bank and bank.from_lookalikes(self.scene())):
            return super().rank(actions)
        recalled = density._replace(uniform_draws=0).draw(self.random).astype(np.float32)
        actions, logits = super().rank(unseen(np.vstack([recalled, actions]), actions[:0]))
        prior = Proposals(
            density._replace(bandwidth=_RECALL_BANDWIDTH, floor=_RECALL_FLOOR), actions
        )
        return actions, logits + self.recall * np.log(prior.values)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self._solution_bank:
            save_arrays(folder / _SOLUTIONS, self._solution_bank.arrays)

    def load(self, folder: Path) -> None:
        super().load(folder)
        path = folder / _SOLUTIONS
        self._solution_bank = SolutionBank(load_arrays(path)) if path.exists() else None
        if self.recall and not self._solution_bank:
            warn_once("recall has no effect, since this checkpoint was trained with recall=0.")

    def remember(self, env: Any) -> None:
        arrays = gather_solutions(env).items()
        self._solution_bank = SolutionBank(
            {k: v.astype("f4") if v.dtype == "f8" else v for k, v in arrays}
        )

    def prepare(self, env: Any, data: TrainingData) -> None:
        super().prepare(env, data)
        if self.recall:
            self.remember(env)
        tasks = [task for task, _ in observed_tasks(env)]
        self._miner = Miner(tasks, self.lessons, self.encode, self.logits, data.threads)
        self._miner.restore(self._resumed)
        # An official scene has more labels than any other, and is drawn more often.
        self.lessons = _OFFICIAL_WEIGHT * self.lessons

        def vary(task: Task, random: np.random.Generator) -> Arrays:
            random = np.random.default_rng([int(random.integers(2**32)), number])
            varied = disturb(task, random)
            labels = explore(varied, env.solutions(task.id), _PER_VARIATION, random)
            return {"objects": encode_objects(varied, varied.shape_count), **labels._asdict()}

        for number in range(self.variations):
            self.lessons += [
                LabelledScene(self.encode(arrays), Labels(arrays["actions"], arrays["solved"]))
                for arrays in stored(f"{env.tier}-variation-{number}", tasks, vary, data.threads)
                if arrays["solved"].any()
            ]

    def training_state(self) -> Arrays:
        return self._miner.state()

    def lessons_for(self, step: int, random: np.random.Generator) -> Sequence[LabelledScene]:
        if step >= _MINING_STARTS and step % _MINING_PERIOD == 0:
            self._miner.mine(round(self.mining * _MINING_PERIOD), random)
        fixed, mined = len(self.lessons), self._miner.scenes
        draws = random.integers(fixed + len(mined), size=self.batch_scenes)
        return [self.lessons[index] if index < fixed else mined[index - fixed] for index in draws]
