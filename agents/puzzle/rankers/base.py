"""What the rankers share: choosing attempts by a network's logits."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import nn

from agents.base import Step, TrainingData
from agents.networks import NetworkAgent
from agents.puzzle.base import PuzzleAgent, look_valid
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.scenes import Batch, LabelledScene, draw_batch, label_split
from agents.puzzle.rankers.search import Candidates, PerAction, refine
from envs.core.errors import check_integer, check_number
from envs.phyre import Status
from envs.phyre.actions import MAX_STANDARD_ACTIONS
from envs.phyre.grid import GridSpace, listed_actions

Observation = Mapping[str, np.ndarray]

_CHUNK = 1024  # actions scored at once, which keeps them in the CPU's cache
_PER_ROUND = 400  # candidates added by a round of refinement
_ONLINE_STEPS, _ONLINE_RATE, _ONLINE_SCENES, _ONLINE_ACTIONS = 4, 1e-4, 16, 8


@dataclass(eq=False)
class RankingAgent(NetworkAgent, PuzzleAgent):
    """The base class for a PHYRE agent that learns to score actions, and tries the best first.

    It simulates actions on the training tasks to get labels, trains your network to predict which
    actions solve a task, saves and loads that network, and chooses attempts by its logits. A
    subclass writes `encode` and `build`. Declare the subclass with
    `@dataclass(eq=False, kw_only=True)` to add settings of your own. Train it with `physzoo train`,
    and give a number of `--steps`. A step is one gradient step.

    An evaluation starts from the settings in its checkpoint, and may change `candidates`, `refine`,
    `spread` and `online`.

    Args:
        candidates: The number of actions to score, from the start of PHYRE's standard list of
            random actions. It is at most 1,000,000. Under `protocol=deepphy`, the 512 actions of the
            grid are scored instead.
        refine: The number of rounds of local search before the first attempt. Each round scores up
            to 400 variations of the best actions so far, and adds them to the candidates. 0 keeps
            to the standard list, as the papers do. There is no search under `protocol=deepphy`.
        spread: How far a failed attempt lowers the logits of the actions near it. The nearest
            actions lose this much, and those further away lose less. 0 keeps the first ranking, as
            the papers do.
        online: Whether to keep learning during an evaluation, by four gradient steps between
            episodes on the agent's own attempts. This is a different protocol, so the run is
            marked.
        labels: The number of actions that are simulated on each training task to label it.
        batch_scenes: The number of scenes in each training batch.
        batch_actions: The number of actions on each scene of a batch. On a training task, half of
            them solve it.

    Attributes:
        network: The torch module that `build` returned.
        lessons: During training, the list of labelled scenes that batches are drawn from. Each has
            `scene`, which `encode` returned, and `labels`, with the arrays `actions` and `solved`.
    """

    _fits_shapes = False  # whether it fits shapes to a picture, and so can skip invalid actions

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    candidates: int = 10_000
    refine: int = 0
    spread: float = 3.0
    online: bool = False
    labels: int = 300
    batch_scenes: int = 64
    batch_actions: int = 16
    optimizer: str = "soap"
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__init__(self.observation_space, self.action_space)
        check_integer("candidates", self.candidates, 1, MAX_STANDARD_ACTIONS)
        check_integer("refine", self.refine, 0, 100)
        check_integer("labels", self.labels, 10, 100_000)
        check_integer("batch_scenes", self.batch_scenes, 1, 4096)
        check_integer("batch_actions", self.batch_actions, 2, 4096)
        check_number("spread", self.spread, 0, 100)
        self.adopt(self.build())
        self._played: list[LabelledScene] = []
        self._tried: list[tuple[np.ndarray, bool]] = []

    def build(self) -> nn.Module:
        """Creates the network. A subclass must write this method, which the constructor calls.

        Returns:
            A torch module. It is called with a list of encoded scenes and a NumPy array of actions
            of shape (scene, action, 3 * balls). It must return logits of shape (scene, action), in
            which a higher logit means that the action is more likely to solve the task.
        """
        raise NotImplementedError

    def encode(self, observation: Observation) -> Any:
        """Turns an observation into the network's input. A subclass must write this method.

        It is called once for each task, and not for each action.

        Args:
            observation: The observation from the env's reset.

        Returns:
            The scene, in any form that your network takes.
        """
        raise NotImplementedError

    def score_actions(self, observation: Observation, actions: np.ndarray) -> np.ndarray:
        """Scores actions on the observed task, without simulating them.

        Args:
            observation: The observation from the env's reset.
            actions: An array of shape (action, 3 * balls).

        Returns:
            For each action, the logit of the probability that it solves the task.
        """
        return self.logits(self.encode(observation), np.asarray(actions))

    def logits(self, scene: Any, actions: np.ndarray) -> np.ndarray:
        return logits_by(self.network, scene, actions)

    def rank(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Chooses and scores the candidates of the current episode. Override it to add your own.

        Args:
            actions: The actions to start from, as an array of shape (action, 3 * balls).

        Returns:
            The candidates, and a logit for each, in no particular order. They are the given
            actions, less those known to be invalid, and the actions that `refine` has found.
        """
        score = functools.partial(self.logits, self._scene)
        rounds = 0 if self._on_grid else self.refine
        return refine(actions, score, self._validity(), rounds, _PER_ROUND, self.random)

    @property
    def _on_grid(self) -> bool:
        return isinstance(self.action_space, GridSpace)

    def _validity(self) -> PerAction:
        if "objects" in self._first_observation or self._fits_shapes:
            return functools.partial(look_valid, self.scene())
        return _always

    def attempts(self) -> Iterator[np.ndarray]:
        self._scene = self.encode(self._first_observation)
        candidates = self._candidates(
            *self.rank(listed_actions(self.action_space, self.candidates))
        )
        for index in candidates:
            yield candidates.actions[index]
            if self.last["status"] == Status.NOT_SOLVED:
                self._after_failure(candidates, index)
        yield from self.uniform()

    def _candidates(self, actions: np.ndarray, values: np.ndarray) -> Candidates:
        return Candidates(actions, values)

    def _after_failure(self, candidates: Candidates, failed: int) -> None:
        candidates.discourage(failed, self.spread)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        super().reset(seed=seed, info=info)
        if self._tried:
            self._learn_from_last_episode()

    def observe(self, step: Step) -> None:
        super().observe(step)
        if self.online and step.info["status"] != Status.INVALID:
            self._tried.append((step.action, step.info["status"] == Status.SOLVED))

    def _learn_from_last_episode(self) -> None:
        if not self._played:
            self._online_optimizer = torch.optim.Adam(self.network.parameters(), _ONLINE_RATE)
        self._played.append(
            LabelledScene(self._scene, Labels(*map(np.array, zip(*self._tried, strict=True))))
        )
        self._tried = []
        for _ in range(_ONLINE_STEPS):
            chosen = self.random.integers(len(self._played), size=_ONLINE_SCENES - 1)
            labelled = [self._played[index] for index in (-1, *chosen)]
            batch = draw_batch(labelled, _ONLINE_ACTIONS, self.random)
            self._online_optimizer.zero_grad()
            self.losses(batch)["loss"].backward()
            self._online_optimizer.step()

    def losses(self, batch: Batch) -> dict[str, torch.Tensor]:
        """Computes the losses of one training batch. Override it to add a loss of your own.

        Args:
            batch: A named tuple with `lessons` (the batch's labelled scenes), `actions` of shape
                (scene, action, 3 * balls), `solved` of shape (scene, action), and `rows`, which
                holds the index of each action in its scene's labels.

        Returns:
            A dict of scalar tensors, all of which are logged. Its entry `loss` is minimised, and is
            by default the binary cross-entropy of the logits.
        """
        logits = self.network([each.scene for each in batch.lessons], batch.actions)
        return classification_losses(logits, batch.solved)

    def prepare(self, env: Any, data: TrainingData) -> None:
        """Labels the training tasks and fills `lessons`. Extend it to add training data.

        Args:
            env: The unwrapped env on the training split.
            data: The `TrainingData` that was passed to `fit`.
        """
        self.lessons = label_split(env, self.encode, self.labels, data.threads)

    def lessons_for(self, step: int, random: np.random.Generator) -> Sequence[LabelledScene]:
        """Chooses the labelled scenes of one training batch.

        Args:
            step: The number of the training step, from 0.
            random: A NumPy generator that is seeded for this step.

        Returns:
            By default, `batch_scenes` entries of `lessons`, drawn uniformly with replacement.
        """
        return [self.lessons[i] for i in random.integers(len(self.lessons), size=self.batch_scenes)]

    def gather(self, data: TrainingData) -> None:
        with data.make_env() as env:
            self.prepare(env.unwrapped, data)

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        batch = draw_batch(self.lessons_for(step, random), self.batch_actions, random)
        with self.training_mode():
            return self.losses(batch)

    def release(self) -> None:
        self.lessons = []


@torch.inference_mode()
def logits_by(network: nn.Module, scene: Any, actions: np.ndarray) -> np.ndarray:
    logits = np.empty(len(actions), np.float32)
    for start in range(0, len(actions), _CHUNK):
        chunk = actions[None, start : start + _CHUNK]
        logits[start : start + _CHUNK] = network([scene], chunk)[0].cpu().numpy()
    return logits


def classification_losses(logits: torch.Tensor, solved: np.ndarray) -> dict[str, torch.Tensor]:
    targets = torch.as_tensor(solved).to(logits).expand_as(logits)
    loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
    return {"loss": loss, "accuracy": ((logits > 0) == targets).float().mean()}


def _always(actions: np.ndarray) -> np.ndarray:
    """Takes every action for valid, when no shapes are known. An invalid one costs no attempt."""
    return np.ones(len(actions), bool)
