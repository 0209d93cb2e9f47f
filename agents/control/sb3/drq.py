"""SAC from pixels, regularised by shifting its images (Kostrikov, Yarats and Fergus, 2020)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
import torch
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import polyak_update
from torch import nn

from agents.control.images import parts_of
from agents.control.sb3.sac import Sac
from envs.core.errors import UserError, check_integer

_CELLS = 16  # along each side after the first layer, whatever the image's size


def _is_image(space: gymnasium.Space) -> bool:
    return space.dtype == "uint8" and len(space.shape or ()) == 3


class _Encoder(BaseFeaturesExtractor):
    """Small enough for a CPU. Images are joined by channel, and other signals pass through."""

    def __init__(self, space: gymnasium.Space, channels: int, features: int) -> None:
        parts = parts_of(space)
        images = {key: part.shape for key, part in parts.items() if _is_image(part)}
        signals = {key: spaces.flatdim(part) for key, part in parts.items() if key not in images}
        if not all(isinstance(part, spaces.Box) for part in parts.values()):
            raise UserError(f"This agent needs a Box observation, or a Dict of them, not {space}.")
        if len({shape[1:] for shape in images.values()}) != 1:
            raise UserError(
                "This agent needs images, all of one size. Use obs_mode=pixels, or else sac."
            )
        super().__init__(space, features + sum(signals.values()))
        self._images, self._signals, self.image_features = list(images), list(signals), features
        depth, size = sum(shape[0] for shape in images.values()), next(iter(images.values()))[1:]
        patch = max(min(size) // _CELLS, 1)
        convolutions = nn.Sequential(
            *(nn.Conv2d(depth, channels // 2, patch, patch), nn.ReLU(inplace=True)),
            *(nn.Conv2d(channels // 2, channels, 4, 2, 1), nn.ReLU(inplace=True)),
            *(nn.Conv2d(channels, channels, 4, 2, 1), nn.ReLU(inplace=True), nn.Flatten()),
        )
        flat = convolutions(torch.zeros(1, depth, *size)).shape[1]
        self.layers = nn.Sequential(
            convolutions, nn.Linear(flat, features), nn.LayerNorm(features), nn.Tanh()
        )

    def forward(self, observations: Any, shift: int = 0) -> torch.Tensor:
        parts = parts_of(observations)
        # Bytes for as long as can be, since moving floats about would take half of the time.
        images = _shifted(torch.cat([parts[key] for key in self._images], 1), shift)
        images = images.contiguous(memory_format=torch.channels_last).float()
        images.sub_(images[..., ::4, ::4].mean((2, 3), keepdim=True)).div_(32)  # a plain floor is 0
        signals = [parts[key].float().flatten(1) for key in self._signals]
        return torch.cat([self.layers(images), *signals], 1)


def _shifted(images: torch.Tensor, most: int) -> torch.Tensor:
    """Shifts each image by its own random offset, and repeats the pixels at its edges."""
    if not most:
        return images
    height, width = images.shape[2:]
    padded = nn.functional.pad(images, (most,) * 4, mode="replicate")
    offsets = torch.randint(2 * most + 1, (len(images), 2)).tolist()
    return torch.stack(
        [padded[i, :, y : y + height, x : x + width] for i, (y, x) in enumerate(offsets)]
    )


class ShiftingSAC(SAC):
    """SAC whose critic trains the shared encoder. In SB3's own SAC, the actor does."""

    actor: Any
    log_ent_coef: Any
    target_entropy: Any
    shift: int
    views: int

    def _setup_model(self) -> None:
        super()._setup_model()
        self.encoder = self.actor.features_extractor
        self._make_optimizers()

    def _make_optimizers(self) -> None:
        policy = self.policy
        self.actor.features_extractor = nn.Identity()
        for owner in (self.actor, self.critic):
            owner.optimizer = policy.optimizer_class(
                owner.parameters(), **{"lr": self.lr_schedule(1), **policy.optimizer_kwargs}
            )
        self.actor.features_extractor = self.encoder

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        optimizers = self.actor.optimizer, self.critic.optimizer, self.ent_coef_optimizer
        self._update_learning_rate([optimizer for optimizer in optimizers if optimizer])
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, self._vec_normalize_env)  # type: ignore[union-attr]
            weight = self.ent_coef_tensor if self.log_ent_coef is None else self.log_ent_coef.exp()
            features = self._encoded(batch.observations)
            with torch.no_grad():
                later = self._encoded(batch.next_observations)
                actions, log_prob = self._sample(later)
                value = _values(self.critic_target, later, actions).amin(0) - weight * log_prob
                discount = self.gamma if batch.discounts is None else batch.discounts
                value = value.view(self.views, -1, 1).mean(0)
                target = (batch.rewards + (1 - batch.dones) * discount * value).repeat(
                    self.views, 1
                )
            values = _values(self.critic, features, batch.actions.repeat(self.views, 1))
            loss = (values - target).square().mean()
            loss = loss + self._encoder_loss(batch.observations, features[:batch_size])
            self._descend("critic", self.critic.optimizer, loss)

            features = features[:batch_size].detach()
            actions, log_prob = self._sample(features)
            loss = weight.detach() * log_prob - _values(self.critic, features, actions).amin(0)
            self._descend("actor", self.actor.optimizer, loss.mean())
            if self.ent_coef_optimizer:
                surplus = -(log_prob.detach().mean() + self.target_entropy)
                self._descend("ent_coef", self.ent_coef_optimizer, self.log_ent_coef * surplus)
            if self._n_updates % self.target_update_interval == 0:
                self._update_target()
            self._n_updates += 1

    def _encoder_loss(self, observations: Any, features: torch.Tensor) -> torch.Tensor | float:
        """An extra loss for the encoder, which is added to the critic's loss."""
        return 0.0

    def _update_target(self) -> None:
        for own, slow in zip(self.critic.q_networks, self.critic_target.q_networks, strict=True):
            polyak_update(own.parameters(), slow.parameters(), self.tau)

    def _encoded(self, observations: Any) -> torch.Tensor:
        return torch.cat([self.encoder(observations, self.shift) for _ in range(self.views)])

    def _sample(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        actor = self.actor
        hidden = actor.latent_pi(features)
        log_std = actor.log_std(hidden).clamp(-20, 2)
        actions, log_prob = actor.action_dist.log_prob_from_params(actor.mu(hidden), log_std)
        return actions, log_prob[:, None]

    def _descend(self, name: str, optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss.backward(inputs=optimizer.param_groups[0]["params"])
        optimizer.step()
        self.logger.record(f"train/{name}_loss", loss.item())


def _values(critic: Any, features: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    inputs = torch.cat([features, actions], 1)
    return torch.stack([network(inputs) for network in critic.q_networks])


@dataclass(eq=False, kw_only=True)
class DrQ(Sac):
    """Learns continuous control from pixels, by soft actor-critic with randomly shifted images.

    This is DrQ (Kostrikov, Yarats and Fergus, 2020), with an encoder of three small convolutions
    that a CPU can train. It asks the env for images of 48 pixels, and stacks no frames. A step of
    training is one env step.

    Args:
        points: This agent cannot use it, since it applies only to an observation without images.
        shift: The largest number of pixels by which a replayed image is shifted at random.
        views: The number of shifted copies of each image over which the target and the loss are
            averaged. The paper uses 2.
        channels: The number of channels of the encoder's convolutions.
        features: The size of the encoder's output.
    """

    algorithm: ClassVar[Any] = ShiftingSAC
    env_kwargs: ClassVar = {"obs_mode": "pixels", "image_size": 48}
    images_of_any_range: ClassVar[bool] = True
    least_image_size: ClassVar[int] = 8

    shift: int = 2
    views: int = 1
    channels: int = 32
    features: int = 50
    batch_size: int = 64
    buffer_size: int = 100_000
    update_every: int = 2
    entropy: float = 0.1

    def network_settings(self) -> dict[str, Any]:
        for name, least, most in (("shift", 0, 64), ("views", 1, 8), ("channels", 2, 1024)):
            check_integer(name, getattr(self, name), least, most)
        check_integer("features", self.features, 1, 4096)
        return {
            "features_extractor_class": _Encoder,
            "features_extractor_kwargs": {"channels": self.channels, "features": self.features},
            "share_features_extractor": True,
            "normalize_images": False,
        }

    def build(self, *envs: gymnasium.Env, training: bool, seed: int | None = None) -> Any:
        if (self.options or {}).get("use_sde"):
            raise UserError("This agent cannot explore by gSDE. Leave use_sde out of options.")
        model = super().build(*envs, training=training, seed=seed)
        model.shift, model.views = self.shift, self.views
        return model
