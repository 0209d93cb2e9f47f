"""The agent `path-map`."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import gymnasium
import numpy as np
import torch
from torch import nn

from agents.base import TrainingData
from agents.networks import NetworkAgent
from agents.puzzle.base import PuzzleAgent, look_valid, observed_tasks
from agents.puzzle.path_map.maps import MAPS, POOLING, DiscScores, true_maps
from agents.puzzle.path_map.network import SIZES, Network
from agents.puzzle.pictures import color_masks, pooled, require_picture
from agents.puzzle.rankers.labels import Arrays, stored
from agents.puzzle.rankers.search import Candidates, refine
from envs.core.errors import UserError, check_choice, check_integer, check_number
from envs.phyre import Status, Task
from envs.phyre.grid import GridSpace, listed_actions

_SOLUTIONS = 10  # of a training task
_LISTED, _ROUNDS, _PER_ROUND = 5000, 3, 400  # the discs that are scored


@dataclass(eq=False)
class PathMap(NetworkAgent, PuzzleAgent):
    """Learns to draw a solution on a scene's picture, and tries the balls that fit the drawing.

    This is the method of Harter et al. (2020), for one ball only. Four networks predict images of
    the paths that the green body and the ball take, and of the place where the ball starts. They
    learn from the published solutions of the training tasks. The agent needs a checkpoint.

    Args:
        size: `small` has narrow networks with skip connections. `paper` has the published layers,
            with up to 256 channels and no skip connections, and takes several times as long to
            train.
        spread: How far a failed attempt lowers the logarithm of the scores of the balls near it. 0
            keeps the first ranking.
        batch_scenes: The number of scenes in each training batch.
    """

    env_kwargs: ClassVar = {"obs_mode": "pixels"}

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    size: Literal["small", "paper"] = "small"
    spread: float = 1.0
    batch_scenes: int = 16
    optimizer: str = "soap"
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    device: str = "auto"

    def __post_init__(self) -> None:
        super().__init__(self.observation_space, self.action_space)
        require_picture("path-map", self.observation_space)
        if self.balls > 1:
            raise UserError("path-map places one ball. Use a one-ball env, or another agent.")
        check_choice("size", self.size, SIZES)
        check_number("spread", self.spread, 0, 100)
        check_integer("batch_scenes", self.batch_scenes, 1, 4096)
        self.adopt(Network(SIZES[self.size]))

    @torch.inference_mode()
    def predict_maps(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        """Predicts the four maps of the observed task.

        Args:
            observation: The observation from the env's reset.

        Returns:
            Upright images of probabilities, as an array of shape (4, 64, 64). In order, they show
            the green body's path with no ball (the base map), its path in a solution (target), the
            ball's path (action), and where the ball starts (placement).
        """
        return self._logits(_cells(observation)[None])[0].sigmoid().flip(1).cpu().numpy()

    def attempts(self) -> Iterator[np.ndarray]:
        score = DiscScores(self.predict_maps(self._first_observation)[-1, ::-1])
        is_valid = functools.partial(look_valid, self.scene())
        listed = listed_actions(self.action_space, _LISTED)
        rounds = 0 if isinstance(self.action_space, GridSpace) else _ROUNDS
        found = refine(listed, score, is_valid, rounds, _PER_ROUND, self.random)
        for index in (candidates := Candidates(*found)):
            yield candidates.actions[index]
            if self.last["status"] == Status.NOT_SOLVED:
                candidates.discourage(index, self.spread)
        yield from self.uniform()

    def gather(self, data: TrainingData) -> None:
        def draw(task: Task, random: np.random.Generator) -> Arrays:
            solutions = random.permutation(env.solutions(task.id))[:_SOLUTIONS]
            return {"maps": true_maps(task, solutions).astype(np.float16)}

        with data.make_env() as made:
            env: Any = made.unwrapped
            seen = {t: _cells(own) for t, own in observed_tasks(env) if len(env.solutions(t.id))}
            if not seen:
                raise UserError("path-map learns from solutions, and no training task has one.")
            maps = stored("path-maps", list(seen), draw, data.threads)
        self._scenes, self._maps = list(seen.values()), [own["maps"] for own in maps]

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        drawn = random.integers(len(self._scenes), size=self.batch_scenes)
        logits = self._logits(np.array([self._scenes[index] for index in drawn]))
        truth = torch.as_tensor(np.array([self._maps[index] for index in drawn])).to(logits)
        errors = nn.functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        losses = errors.mean((0, 2, 3))
        return {"loss": losses.sum(), **dict(zip(MAPS, losses, strict=True))}

    def release(self) -> None:
        self._scenes, self._maps = [], []

    def _logits(self, cells: np.ndarray) -> torch.Tensor:
        scenes = torch.as_tensor(cells).to(next(self.network.parameters()))
        return self.network(scenes.permute(0, 3, 1, 2) / POOLING**2)


def _cells(observation: Mapping[str, np.ndarray]) -> np.ndarray:
    return pooled(color_masks(observation["pixels"][::-1]), POOLING)
