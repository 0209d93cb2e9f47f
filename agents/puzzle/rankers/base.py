"""What the rankers share: choosing attempts by a network's logits, and keeping that network."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from torch import nn

from agents.base import RESUME_PREFIX, OnProgress, Step, TrainingData
from agents.puzzle.base import PuzzleAgent, look_valid
from agents.puzzle.rankers.labels import Labels
from agents.puzzle.rankers.lessons import Batch, Lesson, draw_batch, official_lessons
from agents.puzzle.rankers.search import Judge, refine
from agents.soap import Soap
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.errors import UserError, check_integer, check_number
from envs.phyre import Status, standard_actions
from envs.phyre.actions import MAX_STANDARD_ACTIONS, to_pixels

Observation = Mapping[str, np.ndarray]

_RESUME = f"{RESUME_PREFIX}.safetensors"
_CHUNK = 1024  # actions scored at once, which keeps them in the CPU's cache
_PER_ROUND = 400  # candidates added by a round of refinement
_BANDWIDTH = np.array([4.0, 30.0, 5.0], np.float32)  # pixels of x, y and radius around a failure
_WARM_UP = 100  # steps
_ONLINE_STEPS, _ONLINE_RATE, _ONLINE_SCENES, _ONLINE_ACTIONS = 4, 1e-4, 16, 8


@dataclass(eq=False)
class RankingAgent(PuzzleAgent):
    """A subclass supplies a network, and how it reads an observation.

    Args:
        candidates: How many of the standard list to rank.
        refine: Rounds of looking for better actions around the best so far.
        spread: The logits that a failure takes from the actions near it.
        online: Whether to keep learning from its own attempts, across the evaluated tasks.
        labels: Simulated actions per training task.
        batch_scenes: Scenes in a training step.
        batch_actions: Actions on each of them, of which half solve it.
    """

    fits_in_seconds: ClassVar[bool] = False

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
        check_number("learning_rate", self.learning_rate, 0, 1)
        check_number("weight_decay", self.weight_decay, 0, 1)
        self.network = self.build().to(_device(self.device)).eval()
        self._optimizer: Soap | None = None  # while fitting
        self._resumed: dict[str, np.ndarray] = {}
        self._played: list[Lesson] = []
        self._tried: list[tuple[np.ndarray, bool]] = []

    def build(self) -> nn.Module:
        """A network from (scenes, actions (scene, action, size)) to logits (scene, action)."""
        raise NotImplementedError

    def encode(self, observation: Observation) -> Any:
        """A scene, in the form that the network takes."""
        raise NotImplementedError

    def score_actions(self, observation: Observation, actions: np.ndarray) -> np.ndarray:
        """For each action, the logit that it solves the observed task."""
        return self.logits(self.encode(observation), np.asarray(actions))

    @torch.inference_mode()
    def logits(self, scene: Any, actions: np.ndarray) -> np.ndarray:
        logits = np.empty(len(actions), np.float32)
        for start in range(0, len(actions), _CHUNK):
            chunk = actions[None, start : start + _CHUNK]
            logits[start : start + _CHUNK] = self.network([scene], chunk)[0].cpu().numpy()
        return logits

    def rank(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """This episode's candidates, starting from `actions`, and the value of each."""
        is_valid: Judge = _always
        if "objects" in self._first_observation:
            is_valid = functools.partial(look_valid, self.scene())
        score = functools.partial(self.logits, self._scene)
        return refine(actions, score, is_valid, self.refine, _PER_ROUND, self.random)

    def attempts(self) -> Iterator[np.ndarray]:
        self._scene = self.encode(self._first_observation)
        actions, values = self.rank(standard_actions(self.candidates, self.balls))
        scaled = (to_pixels(actions) / _BANDWIDTH).astype(np.float32)
        for _ in range(len(actions)):
            values[best := values.argmax()] = -np.inf
            yield actions[best]
            if self.last["status"] == Status.NOT_SOLVED:
                values -= self.spread * _nearness(scaled, scaled[best])
        yield from self.uniform()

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
            Lesson(self._scene, Labels(*map(np.array, zip(*self._tried, strict=True))))
        )
        self._tried = []
        for _ in range(_ONLINE_STEPS):
            chosen = self.random.integers(len(self._played), size=_ONLINE_SCENES - 1)
            lessons = [self._played[index] for index in (-1, *chosen)]
            batch = draw_batch(lessons, _ONLINE_ACTIONS, self.random)
            self._online_optimizer.zero_grad()
            self.losses(batch)["loss"].backward()
            self._online_optimizer.step()

    def losses(self, batch: Batch) -> dict[str, torch.Tensor]:
        """`loss` is minimised. All are logged."""
        logits = self.network([lesson.scene for lesson in batch.lessons], batch.actions)
        return classification_losses(logits, batch.solved)

    def prepare(self, env: Any, data: TrainingData) -> None:
        """Gathers what `lessons_for` draws from."""
        self.lessons = official_lessons(env, self.encode, self.labels, data.threads)

    def lessons_for(self, step: int, random: np.random.Generator) -> Sequence[Lesson]:
        return [self.lessons[i] for i in random.integers(len(self.lessons), size=self.batch_scenes)]

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        if data.steps is None:
            raise UserError("Say how many steps to train for, with --steps.")
        users_threads = torch.get_num_threads()
        torch.set_num_threads(data.threads)
        try:
            self._fit(data, data.steps, on_progress)
        finally:
            torch.set_num_threads(users_threads)

    def _fit(self, data: TrainingData, steps: int, on_progress: OnProgress) -> None:
        self._optimizer = Soap(self.network, self.weight_decay)
        if self._resumed:
            self.network.load_state_dict(_tensors(self._resumed, "network/"))
            self._optimizer.restore(_tensors(self._resumed, "optimizer/"))
        with data.make_env() as env:
            self.prepare(env.unwrapped, data)
        for step in range(data.start, steps):
            # Seeded by the step, so that a resumed run draws what an unbroken one does.
            random = np.random.default_rng([data.seed, step])
            batch = draw_batch(self.lessons_for(step, random), self.batch_actions, random)
            self.network.train()
            losses = self.losses(batch)
            losses["loss"].backward()
            self.network.eval()
            schedule = min((step + 1) / _WARM_UP, 1, 1.5 * (1 - step / steps))
            self._optimizer.step(self.learning_rate * schedule)
            on_progress(step + 1, {name: value.item() for name, value in losses.items()})
        self._optimizer, self._resumed, self.lessons = None, {}, []
        self.network.half().float()  # so that it plays exactly as its checkpoint will

    def save(self, folder: Path) -> None:
        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        halved = {n: (t.half() if t.is_floating_point() else t).numpy() for n, t in weights.items()}
        save_arrays(folder / WEIGHTS, halved)
        if self._optimizer:
            state = {f"network/{name}": tensor.numpy() for name, tensor in weights.items()}
            state |= {f"optimizer/{k}": t.cpu().numpy() for k, t in self._optimizer.state.items()}
            save_arrays(folder / _RESUME, state | self.training_state())

    def training_state(self) -> dict[str, np.ndarray]:
        """What else a resumed fit needs. `prepare` finds it in `_resumed`."""
        return {}

    def load(self, folder: Path) -> None:
        try:
            self.network.load_state_dict(_tensors(load_arrays(folder / WEIGHTS), ""))
        except RuntimeError:
            raise UserError(
                f"The weights in {folder} are for a network of another size. "
                "Leave out the agent keywords that change it."
            ) from None
        self._resumed = load_arrays(folder / _RESUME) if (folder / _RESUME).exists() else {}


def classification_losses(logits: torch.Tensor, solved: np.ndarray) -> dict[str, torch.Tensor]:
    targets = torch.as_tensor(solved).to(logits).expand_as(logits)
    loss = nn.functional.binary_cross_entropy_with_logits(logits, targets)
    return {"loss": loss, "accuracy": ((logits > 0) == targets).float().mean()}


def _always(actions: np.ndarray) -> np.ndarray:
    """In a picture nothing is known to be invalid. Trying it costs no attempt."""
    return np.ones(len(actions), bool)


def _nearness(scaled: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """From 1 at the failed action to 0. Sharing one ball of two with it counts for a part."""
    squared = ((scaled[:, :, None] - failed) ** 2).sum(-1).min(-1)
    return (1 / (1 + squared)).mean(1) ** scaled.shape[1]


def _tensors(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, torch.Tensor]:
    return {
        k.removeprefix(prefix): torch.tensor(v) for k, v in arrays.items() if k.startswith(prefix)
    }


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError):
        raise UserError(f"The device {name!r} is not available here. Use auto or cpu.") from None
