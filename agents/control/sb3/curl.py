"""SAC from pixels with a contrastive loss on its encoder (Srinivas, Laskin and Abbeel, 2020)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium
import torch
from stable_baselines3.common.utils import polyak_update
from torch import nn

from agents.control.sb3.drq import DrQ, ShiftingSAC
from envs.core.errors import check_number


class _ContrastiveSAC(ShiftingSAC):
    """The target critic's encoder, of which DrQ makes no use, encodes the keys."""

    critic: Any
    contrast_weight: float
    key_tau: float

    def _make_optimizers(self) -> None:
        similarity = torch.eye(self.encoder.image_features, device=self.device)
        self.critic.similarity = nn.Parameter(0.1 * similarity)
        super()._make_optimizers()

    def _encoder_loss(self, observations: Any, features: torch.Tensor) -> torch.Tensor:
        """Among the batch, each image must pick out another shift of itself."""
        size = self.encoder.image_features
        with torch.no_grad():
            keys = self.critic_target.features_extractor(observations, self.shift)[:, :size]
        logits = features[:, :size] @ self.critic.similarity @ keys.T
        loss = nn.functional.cross_entropy(logits, torch.arange(len(keys), device=keys.device))
        self.logger.record("train/contrastive_loss", loss.item())
        return self.contrast_weight * loss

    def _update_target(self) -> None:
        super()._update_target()
        slow = self.critic_target.features_extractor
        polyak_update(self.encoder.parameters(), slow.parameters(), self.key_tau)


@dataclass(eq=False, kw_only=True)
class Curl(DrQ):
    """Learns continuous control from pixels as `drq` does, with an added contrastive loss.

    The loss is that of CURL (Srinivas, Laskin and Abbeel, 2020). Within a batch, the encoding of
    each image must match that of another shifted copy of the same image, which is called its key. A
    step of training is one env step.

    Args:
        contrast_weight: The weight of the contrastive loss, beside a weight of 1 for the critic's
            loss. The loss is logged as `train/contrastive_loss`.
        key_tau: The share by which the key encoder moves toward the trained encoder in each update,
            from 0 to 1.
    """

    algorithm: ClassVar[Any] = _ContrastiveSAC

    contrast_weight: float = 0.01
    key_tau: float = 0.05

    def build(self, *envs: gymnasium.Env, training: bool, seed: int | None = None) -> Any:
        check_number("contrast_weight", self.contrast_weight, 0, 1000)
        check_number("key_tau", self.key_tau, 0, 1)
        model = super().build(*envs, training=training, seed=seed)
        model.contrast_weight, model.key_tau = self.contrast_weight, self.key_tau
        return model
