"""What `bc` and `flow` share: their examples, their encoder, and the playing of action chunks."""

from collections import deque
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from PIL import Image
from torch import nn

from agents.base import BatchedAgent, TrainingData
from agents.control.images import parts_of
from agents.control.imitation.examples import Batch, Examples
from agents.control.imitation.keypoints import Shift
from agents.control.imitation.policy import Policy
from agents.control.imitation.predictions import KINDS, Predictions, kind_of
from agents.control.spaces import ObservationSplitter
from agents.networks import NetworkAgent, fits, required_steps
from agents.tensors import WEIGHTS, load_arrays
from envs.core.errors import UserError, check_choice, check_integer, check_number
from envs.core.keywords import listed
from envs.core.progress import notify

_PICTURE = "predictions.png"
_VALIDATE_EVERY, _VALIDATED = 100, 128  # steps, and held-out examples


@dataclass
class _Episode:
    random: np.random.Generator
    recent: deque[tuple[dict[str, np.ndarray], np.ndarray]]
    planned: deque[Any] = field(default_factory=deque)
    features: np.ndarray | None = None  # of the latest observation, once they are worked out


@dataclass(eq=False)
class Cloner(NetworkAgent, BatchedAgent):
    """The base class of `bc` and `flow`, which learn a policy from demonstrations.

    A subclass provides the head of the network, its loss, and the actions that it plans.

    Args:
        frames: The number of recent observations that are stacked as the input, from 1 to 16. If
            the observation has an image, only the images are stacked, and its other entries come
            from the latest step.
        signals: Whether to use the entries of an observation that are not images, such as `robot`,
            beside its images.
        shift: The largest number of pixels by which training images are shifted at random, as data
            augmentation. It is at most half of an image's side.
        held_out: The share of the episodes, rounded down, that are not trained on and serve to
            measure a validation loss. It is from 0 to 0.9.
        keypoints: The total number of keypoints that the image encoder finds. They are divided
            evenly among the cameras, rounded up.
        width: The number of units in each of the three hidden layers that follow the encoder.
        batch_size: The number of examples in each gradient step.
        encoder: `cameras` gives each camera an encoder of its own. `joined` stacks all cameras by
            channel for one encoder and subtracts their mean image, which suits only fixed cameras.
        extents: Whether each keypoint also gives the covariance of its heat map, which tells how
            large an object looks and how it is tilted.
        chunk: The number of actions that are played in a row before the policy looks at a new
            observation.
        jitter: The standard deviation of the noise that is added in training to the keypoints and
            to the other, z-scored inputs, as data augmentation.
        predict: The auxiliary targets that the encoder also learns to predict, which are any of
            `color`, `depth` and `mask`, as in `predict=depth,mask`. It needs `encoder=cameras`, and
            demonstrations that hold those images. A depth map or a mask that is predicted is not an
            input of the policy.
        predict_weight: The weight of the auxiliary losses, beside a weight of 1 for the action
            loss. With 0, they serve only for pretraining.
        pretrain: The number of steps at the start of the training in which only the auxiliary
            targets are learned. They count toward `--steps`.
        slopes: Whether each keypoint has a learned bias toward one side of the image. That lets
            keypoints tell apart things that look alike, such as the two ends of a rope.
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
    encoder: str = "joined"
    extents: bool = False
    chunk: int = 1
    jitter: float = 0.0
    predict: Sequence[str] = ()
    predict_weight: float = 0.3
    pretrain: int = 0
    slopes: bool = False

    def __post_init__(self) -> None:
        check_integer("frames", self.frames, 1, 16)
        check_number("held_out", self.held_out, 0, 0.9)
        check_integer("keypoints", self.keypoints, 1, 1024)
        check_integer("width", self.width, 1, 4096)
        check_integer("batch_size", self.batch_size, 1, 65_536)
        check_choice("encoder", self.encoder, ("cameras", "joined"))
        check_integer("chunk", self.chunk, 1, 256)
        check_number("jitter", self.jitter, 0, 10)
        self._kinds = self._check_predictions()
        self._refusal: UserError | None = None
        try:
            splitter = self._new_splitter(legacy=False)
        except UserError as error:  # a checkpoint of release 0.1 may have read this env otherwise
            splitter, self._refusal = self._new_splitter(legacy=True), error
        self._build(splitter)
        self._episodes: dict[int, _Episode] = {}
        self._latest = _Episode(np.random.default_rng(0), deque())  # of the last `act`
        self._picture: np.ndarray | None = None

    @property
    def lookahead(self) -> np.ndarray:
        """How many steps ahead each of the learned actions lies. 0 is the current step."""
        raise NotImplementedError

    def new_head(self, feature_size: int) -> nn.Module:
        raise NotImplementedError

    def action_losses(
        self, features: torch.Tensor, actions: np.ndarray, random: np.random.Generator
    ) -> dict[str, torch.Tensor]:
        """The entry `loss`, and any terms of it. `actions` has the env's action for each lookahead."""
        raise NotImplementedError

    def plan(self, features: torch.Tensor, randoms: list[np.random.Generator]) -> list[list[Any]]:
        """A chunk of the env's actions for each row of `features`."""
        raise NotImplementedError

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        self._episodes[slot] = _Episode(np.random.default_rng(seed), deque(maxlen=self.frames))

    @torch.inference_mode()
    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> list[Any]:
        episodes = [self._episodes[slot] for slot in slots]
        for episode, observation in zip(episodes, observations, strict=True):
            seen = self._splitter.split_one(observation)
            episode.recent.extend([seen] * (1 if episode.recent else self.frames))
            episode.features = None
        if due := [episode for episode in episodes if not episode.planned]:
            chunks = self.plan(self._features_of(due), [episode.random for episode in due])
            for episode, chunk in zip(due, chunks, strict=True):
                episode.planned.extend(chunk)
        self._latest = episodes[0]
        return [episode.planned.popleft() for episode in episodes]

    @property
    def features(self) -> np.ndarray:
        """The head's input for the observation of the latest `act`. A residual reads it."""
        if (known := self._latest.features) is None:
            return self._features_of([self._latest])[0].cpu().numpy()
        return known

    @features.setter
    def features(self, features: np.ndarray) -> None:
        self._latest.features = features

    def gather(self, data: TrainingData) -> None:
        assert data.demos is not None
        if self._refusal and not data.start:
            raise self._refusal
        if self.pretrain >= (steps := required_steps(data)):
            raise UserError(f"pretrain is part of the {steps:,} steps, so it must be fewer.")
        for name in ("signals", "shift", "keypoints", "extents", "slopes"):
            if not self.policy.views and getattr(self, name) != getattr(type(self), name):
                notify(f"Warning: {name} has no effect, since the observation holds no image.")
        self._examples = Examples(data.demos, self._splitter, self.held_out, data.seed)
        self._steps = steps
        if not data.start:
            self.policy.calibrate(self._examples)
            self._predictions.calibrate(self._examples)

    def losses_at(self, step: int, random: np.random.Generator) -> dict[str, torch.Tensor]:
        down, right = random.integers(-self.shift, self.shift + 1, 2).tolist()
        batch = self._batch(random.choice(self._examples.training, self.batch_size))
        terms = self._terms(batch, random, (down, right), self.jitter)
        losses = {"loss": terms["loss"]} | {f"{kind}_loss": terms[kind] for kind in self._kinds}
        if self._kinds:
            auxiliary = torch.stack([terms[kind] for kind in self._kinds]).sum()
            cloning = terms["loss"] + self.predict_weight * auxiliary
            losses["loss"] = auxiliary if step < self.pretrain else cloning
        if (step + 1) % _VALIDATE_EVERY == 0 or step + 1 == self._steps:
            losses |= self._validate()
        return losses

    def release(self) -> None:
        del self._examples

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self._picture is not None:
            Image.fromarray(self._picture).save(folder / _PICTURE)

    def load(self, folder: Path) -> None:
        if not fits(self.policy, load_arrays(folder / WEIGHTS)):
            self._build(ObservationSplitter(self.observation_space, legacy=True))
        super().load(folder)

    def _check_predictions(self) -> list[str]:
        given = (
            self.predict if isinstance(self.predict, list | tuple) else listed(str(self.predict))
        )
        for kind in given:
            check_choice("prediction", kind, KINDS)
        check_number("predict_weight", self.predict_weight, 0, 1000)
        check_integer("pretrain", self.pretrain, 0)
        if given and self.encoder == "joined":
            raise UserError("The setting predict needs encoder=cameras.")
        if not given and (self.pretrain or self.predict_weight != Cloner.predict_weight):
            raise UserError(
                "pretrain and predict_weight need something to predict, as in predict=mask."
            )
        if given and not (self.pretrain or self.predict_weight):
            raise UserError(
                "With predict_weight=0, predictions are never learned. Add pretrain steps."
            )
        return [kind for kind in KINDS if kind in given]

    def _new_splitter(self, *, legacy: bool) -> ObservationSplitter:
        splitter = ObservationSplitter(self.observation_space, legacy=legacy)
        sides = [side for shape in splitter.shapes.values() for side in shape[:2]]
        check_integer("shift", self.shift, 0, min(sides) // 2 if sides else None)
        return splitter

    def _build(self, splitter: ObservationSplitter) -> None:
        targets = set(self._kinds) - {"color"}
        inputs = {key: own for key, own in splitter.shapes.items() if kind_of(key) not in targets}
        self._splitter = splitter
        self.policy = Policy(
            inputs,
            splitter.vector_size,
            self.new_head,
            frames=self.frames,
            signal_frames=int(self.signals) if inputs else self.frames,
            keypoints=self.keypoints,
            joined=self.encoder == "joined",
            extents=self.extents,
            slopes=self.slopes,
        )
        parts = parts_of(self.observation_space)
        self._predictions = Predictions(self._kinds, self.policy, splitter.shapes, parts)
        self.policy.add_module("predictions", self._predictions)
        self.adopt(self.policy)
        self.feature_size = self.policy.feature_size

    @torch.inference_mode()
    def _features_of(self, episodes: list[_Episode]) -> torch.Tensor:
        pictures = {
            key: np.array([[seen[key][0] for seen, _ in each.recent] for each in episodes])
            for keys in self.policy.views
            for key in keys
        }
        vectors = np.array([[vector[0] for _, vector in each.recent] for each in episodes])
        features = self.policy.features(self.policy.encode(pictures), vectors)
        for episode, own in zip(episodes, features.cpu().numpy(), strict=True):
            episode.features = own
        return features

    def _batch(self, rows: np.ndarray) -> Batch:
        return self._examples.batch(rows, self.frames, self.lookahead)

    def _terms(
        self, batch: Batch, random: np.random.Generator, shift: Shift = (0, 0), jitter: float = 0
    ) -> dict[str, torch.Tensor]:
        encodings = self.policy.encode(batch.pictures, shift)
        features = self.policy.features(encodings, batch.vectors)
        if jitter:
            features = features + features.new_tensor(random.normal(0, jitter, features.shape))
        terms = self.action_losses(features, batch.actions, random)
        return terms | self._predictions.losses(encodings, batch.pictures, shift)

    @torch.no_grad()
    def _validate(self) -> dict[str, torch.Tensor]:
        """Measures the held-out losses, and draws the picture of the predictions.

        If no episode is held out, nothing is measured, and the picture shows training examples.
        """
        held_out = self._examples.held_out
        rows = held_out if len(held_out) else self._examples.training
        batch = self._batch(rows[:: len(rows) // _VALIDATED + 1])
        if self._kinds:
            self._picture = self._predictions.picture(
                self.policy.encode(batch.pictures), batch.pictures
            )
        terms = self._terms(batch, np.random.default_rng(0)) if len(held_out) else {}
        return {f"held_out_{name}": term for name, term in terms.items()}
