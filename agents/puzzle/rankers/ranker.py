"""The flagship agent: it ranks actions by their geometric relations to the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from agents.base import OnProgress, TrainingData
from agents.puzzle.base import observed_tasks, scene_in
from agents.puzzle.proposals import Proposals
from agents.puzzle.rankers.base import Observation, RankingAgent, logits_by
from agents.puzzle.rankers.generalist.feedback import Feedback, shortlist
from agents.puzzle.rankers.generalist.network import FeedbackNetwork
from agents.puzzle.rankers.generalist.pairs import pair_logits
from agents.puzzle.rankers.generalist.shipped import shipped_network
from agents.puzzle.rankers.generalist.tracks import FRAMES
from agents.puzzle.rankers.labels import Arrays, Labels, explore, stored
from agents.puzzle.rankers.layout import Layout, layout_of, swapped
from agents.puzzle.rankers.mining import Miner
from agents.puzzle.rankers.network import Ensemble, Network
from agents.puzzle.rankers.scenes import LabelledScene
from agents.puzzle.rankers.search import Candidates, unseen
from agents.puzzle.rankers.variations import disturb
from agents.puzzle.solutions import SolutionBank, gather_solutions
from agents.tensors import load_arrays, save_arrays
from envs.core.errors import UserError, check_integer, check_number
from envs.core.progress import warn_once
from envs.phyre import Task
from envs.phyre.observations import encode_objects

_SOLUTIONS = "precedents.safetensors"  # as stored checkpoints name it
_RECALL_BANDWIDTH, _RECALL_FLOOR = (1, 6, 1.5), 0.01  # pixels; share of the peak
_PER_VARIATION = 120  # labels
_MINING_PERIOD = 50  # steps
_MINING_STARTS = 500  # steps; before that, the network's favourites teach little
_OFFICIAL_WEIGHT = 2


@dataclass(eq=False, kw_only=True)
class Ranker(RankingAgent):
    """Learns from a scene's geometry which actions solve it, and tries the likeliest first.

    This is the strongest PHYRE agent here. A small network scores each ball by its geometric
    relations to the scene's shapes. The agent reads the shapes from the `objects` observation, or
    fits them to the picture, so one checkpoint serves both kinds of observation.

    It needs a checkpoint, unless `generated` is 1. An evaluation starts from the checkpoint's
    settings, and may change `candidates`, `refine`, `spread`, `online`, `recall`, `generated`,
    `feedback` and `symmetric`.

    Args:
        width: The number of units in each hidden layer.
        depth: The number of residual layers.
        recall: The weight of a prior that favours the solutions of similar training scenes. If any
            training scene looks like the current one, those solutions join the candidates, and this
            weight times the logarithm of the prior is added to every logit. 0 turns it off. A
            checkpoint that was trained with 0 stores no solutions to recall.
        members: The number of networks in an ensemble, whose logits are averaged. Every second
            member sees only the features around the ball, without the scene embedding. An ensemble
            helps on unseen templates.
        variations: The number of extra training scenes to make from each training task, by moving,
            resizing, flipping or dropping groups of touching bodies. They help on unseen templates.
        mining: The number of scenes for hard-negative mining that are added per training step, from
            step 500 on. Most of them are blends of two similar training scenes. On each, the 16
            actions that the network favours are simulated and added to the training data. Mining
            helps on known templates, and 0 turns it off.
        generated: The share of each logit, from 0 to 1, that comes from a second, shipped network.
            That network has learned from generated scenes and from no PHYRE task. Above 0, the run
            is marked `extra_data`. At 1, the agent needs no checkpoint.
        feedback: Whether that second network watches the frames of each failed attempt, and revises
            the ranking. It has no effect if `generated` is 0, or under `protocol=deepphy`, whose
            frames end too soon. With two balls and `generated` above 0, it must be false.
        symmetric: Whether the checkpoint's own network also scores the scene with the green and
            blue bodies' colours swapped, which is the same task, and averages the two logits. It
            helps on unseen templates.
    """

    any_observation = _fits_shapes = True
    _solution_bank = None

    candidates: int = 2000
    refine: int = 4
    width: int = 160
    depth: int = 3
    recall: float = 0.5
    members: int = 1
    variations: int = 0
    mining: float = 2.0
    generated: float = 0.0
    feedback: bool = True
    symmetric: bool = False
    batch_scenes: int = 96

    @staticmethod
    def env_kwargs_with(settings: Mapping[str, Any]) -> dict[str, Any]:
        # The runners add these to `env_kwargs`, unless the user gives any of the same keywords.
        return FRAMES if settings.get("generated") and settings.get("feedback", True) else {}

    @staticmethod
    def needs_fitting_with(settings: Mapping[str, Any]) -> bool:
        # The runners ask for a checkpoint only if this is true.
        return settings.get("generated") != 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("generated", self.generated, 0, 1)
        if self.generated and self.feedback and self.balls > 1:
            raise UserError("feedback follows one ball. With two, use feedback=false.")
        self.extra_data = self.extra_data or self.generated > 0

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

    def logits(self, scene: Any, actions: np.ndarray) -> np.ndarray:
        logits = np.zeros(len(actions), np.float32)
        if self.generated < 1:
            own = super().logits(scene, actions)
            if self.symmetric and (other := swapped(scene)):
                own = (own + super().logits(other, actions)) / 2
            logits += (1 - self.generated) * own
        if self.generated:
            score = logits_by if self.balls == 1 else pair_logits
            logits += self.generated * score(self._generalist(), scene, actions)
        return logits

    def _generalist(self) -> FeedbackNetwork:
        return shipped_network(next(self.network.parameters()).device)

    def _candidates(self, actions: np.ndarray, values: np.ndarray) -> Candidates:
        self._feedback = None
        if self.generated and self.feedback and len(actions) and not self._on_grid:
            kept = shortlist(values, self.random)
            actions, values = actions[kept], values[kept]
            self._feedback = Feedback(self._generalist(), self._scene, actions)
        return Candidates(actions, values)

    def _after_failure(self, candidates: Candidates, failed: int) -> None:
        super()._after_failure(candidates, failed)
        if self._feedback:
            candidates.values += self._feedback(failed, self.last)

    def rank(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Some solutions are a few pixels wide and chaotic. They can be recalled, but not predicted.
        bank = self._solution_bank if self.recall else None
        if not (density := bank and bank.from_similar_scenes(self.scene())):
            return super().rank(actions)
        if not self._on_grid:
            recalled = density._replace(uniform_draws=0).draw(self.random).astype(np.float32)
            actions = unseen(np.vstack([recalled, actions]), actions[:0])
        actions, logits = super().rank(actions)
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

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        if self.generated == 1:
            raise UserError("With generated=1 there is nothing to train. Evaluate it as it is.")
        super().fit(data, on_progress)

    def prepare(self, env: Any, data: TrainingData) -> None:
        super().prepare(env, data)
        if self.recall:
            self.remember(env)
        tasks = [task for task, _ in observed_tasks(env)]
        own_logits = super().logits if self.generated else self.logits
        self._miner = Miner(tasks, self.lessons, self.encode, own_logits, data.threads)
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
