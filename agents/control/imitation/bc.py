"""Behaviour cloning, from pixels or from state."""

from collections import deque
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from torch import nn

from agents.base import BatchedAgent, TrainingData
from agents.control.imitation.examples import Examples
from agents.control.imitation.keypoints import Keypoints
from agents.control.spaces import ObservationSplitter, check_bounded_box, from_unit, to_unit
from agents.networks import NetworkAgent, fits
from agents.tensors import WEIGHTS, load_arrays
from envs.core.errors import UserError, check_integer, check_number
from envs.core.progress import notify

_LOOKAHEAD = np.array(
    [0, 2, 5, 10]
)  # steps; only the first is played, and the rest teach it to see
_LOSS_WEIGHTS = (1.0, 0.3, 0.3, 0.3)
_VALIDATE_EVERY, _VALIDATED = 100, 256  # steps, and held-out examples
_LEAST_SPREAD = 0.01  # of a signal, so that a near-constant one is not blown up


@dataclass(eq=False)
class BehaviorCloning(NetworkAgent, BatchedAgent):
    """Regresses the demonstrator's action. After each `act`, `features` is what its head saw.

    Args:
        frames: Observations stacked. Beside a picture, signals come from the latest only.
        signals: Whether to use the rest of an observation that has a picture.
        shift: The most pixels by which pictures are moved in training.
        held_out: The share of episodes on which the loss is only measured.
        optimizer: `soap`, or `adam` for Adam with decoupled weight decay.
    """

    needs: ClassVar = ("demos",)
    ignores: ClassVar = ("base",)

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    frames: int = 1
    signals: bool = True
    shift: int = 2
    held_out: float = 0.05
    keypoints: int = 16
    width: int = 128
    batch_size: int = 64
    optimizer: str = "soap"
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    device: str = "auto"

    def __post_init__(self) -> None:
        self._refusal: UserError | None = None
        try:
            splitter = self._new_splitter(legacy=False)
        except UserError as error:  # a checkpoint of release 0.1 may have read this env otherwise
            splitter, self._refusal = self._new_splitter(legacy=True), error
        self._box = check_bounded_box(self.action_space)
        check_integer("frames", self.frames, 1, 16)
        check_number("held_out", self.held_out, 0, 0.9)
        check_integer("keypoints", self.keypoints, 1, 1024)
        check_integer("width", self.width, 1, 4096)
        check_integer("batch_size", self.batch_size, 1, 65_536)
        self._build(splitter)
        self._recent: dict[int, deque[tuple[Any, np.ndarray]]] = {}

    def _new_splitter(self, *, legacy: bool) -> ObservationSplitter:
        splitter = ObservationSplitter(self.observation_space, legacy=legacy)
        shape = splitter.picture_shape
        check_integer("shift", self.shift, 0, min(shape[:2]) // 2 if shape else None)
        return splitter

    def _build(self, splitter: ObservationSplitter) -> None:
        self._splitter, self._policy = splitter, _Policy(self, splitter, self._box.low.size)
        self.adopt(self._policy)
        self.feature_size = self._policy.feature_size

    def load(self, folder: Path) -> None:
        if not fits(self._policy, load_arrays(folder / WEIGHTS)):
            self._build(ObservationSplitter(self.observation_space, legacy=True))
        super().load(folder)

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        self._recent[slot] = deque(maxlen=self.frames)

    @torch.inference_mode()
    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> list[np.ndarray]:
        for slot, seen in zip(
            slots, list(map(self._splitter.split_one, observations)), strict=True
        ):
            self._recent[slot].extend([seen] * (1 if self._recent[slot] else self.frames))
        pictures, vectors = (
            np.array([[frame[part][0] for frame in self._recent[slot]] for slot in slots])
            if part or self._splitter.picture_shape
            else None
            for part in range(2)
        )
        features = self._policy.features(pictures, np.asarray(vectors))
        self.features = features[0].cpu().numpy()
        return [from_unit(each, self._box) for each in self._policy(features)[:, 0].cpu().numpy()]

    def gather(self, data: TrainingData) -> None:
        assert data.demos is not None
        if self._refusal and not data.start:
            raise self._refusal
        for name in () if self._splitter.picture_shape else ("signals", "shift", "keypoints"):
            if getattr(self, name) != getattr(BehaviorCloning, name):
                notify(f"Warning: {name} has no effect, since the observation holds no image.")
        self._examples = examples = Examples(data.demos, self._splitter, self.held_out, data.seed)
        examples.actions = to_unit(examples.actions, self._box).reshape(len(examples.actions), -1)
        vectors, policy = examples.vectors[examples.training], self._policy
        moments = [(policy, vectors.mean(0), vectors.std(0))]
        if policy.eyes:
            moments.append((policy.eyes, *examples.picture_moments()))  # type: ignore[arg-type]
        for owner, mean, spread in moments:
            owner.mean.copy_(torch.as_tensor(mean))
            owner.scale.copy_(torch.as_tensor(1 / np.maximum(spread, _LEAST_SPREAD)))

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        down, right = random.integers(-self.shift, self.shift + 1, 2).tolist()
        rows, held_out = self._examples.training, self._examples.held_out
        terms = self._terms(random.choice(rows, self.batch_size), (down, right))
        losses = {"loss": terms @ terms.new_tensor(_LOSS_WEIGHTS)}
        if (step + 1) % _VALIDATE_EVERY == 0 and len(held_out):
            with torch.no_grad():
                terms = self._terms(held_out[:: len(held_out) // _VALIDATED + 1])
            losses["held_out_loss"] = terms @ terms.new_tensor(_LOSS_WEIGHTS)
            losses |= {
                f"held_out_{n}_ahead": term for n, term in zip(_LOOKAHEAD, terms, strict=True)
            }
        return losses

    def release(self) -> None:
        del self._examples

    def _terms(self, rows: np.ndarray, shift: tuple[int, int] = (0, 0)) -> torch.Tensor:
        """The loss for each step ahead."""
        pictures, vectors, actions = self._examples.batch(rows, self.frames, _LOOKAHEAD)
        predicted = self._policy(self._policy.features(pictures, vectors, shift))
        targets = torch.as_tensor(actions).to(predicted).clamp(-1, 1)
        errors = nn.functional.smooth_l1_loss(predicted, targets, reduction="none", beta=0.1)
        return errors.mean((0, 2))


class _Policy(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(
        self, agent: BehaviorCloning, splitter: ObservationSplitter, action_size: int
    ) -> None:
        super().__init__()
        shape, width = splitter.picture_shape, agent.width
        self.eyes = Keypoints(shape, agent.frames, agent.keypoints) if shape else None
        self._vector_frames = int(agent.signals) if shape else agent.frames
        self.register_buffer("mean", torch.zeros(splitter.vector_size))
        self.register_buffer("scale", torch.ones(splitter.vector_size))
        self.feature_size = self._vector_frames * splitter.vector_size
        self.feature_size += 2 * agent.keypoints if shape else 0
        self.head = nn.Sequential(
            *(nn.Linear(self.feature_size, width), nn.SiLU()),
            *(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU()),
            nn.Linear(width, len(_LOOKAHEAD) * action_size),
        )

    def features(
        self, pictures: np.ndarray | None, vectors: np.ndarray, shift: tuple[int, int] = (0, 0)
    ) -> torch.Tensor:
        used = vectors[:, vectors.shape[1] - self._vector_frames :]
        parts = [
            ((torch.as_tensor(used, device=self.mean.device) - self.mean) * self.scale).flatten(1)
        ]
        if self.eyes:
            parts.append(self.eyes(torch.as_tensor(pictures).to(self.mean), shift))
        return torch.cat(parts, 1)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.head(features).unflatten(1, (len(_LOOKAHEAD), -1))
