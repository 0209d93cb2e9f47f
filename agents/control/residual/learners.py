"""The algorithms that learn a correction from rewards, without spoiling the base on the way."""

from typing import Any

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.utils import polyak_update
from stable_baselines3.sac.policies import SACPolicy
from torch import nn

_SMOOTHING = 0.2  # standard deviation of the noise on an action that the critics value
_ANCHOR_STEP = 1000  # at which the weight of the penalty is `anchor`
_ACTOR_EVERY = 2  # updates of the critics


class CriticsWithLayerNorm(SACPolicy):
    """Layer norm bounds the value of actions that were never tried (Ball et al. 2023)."""

    def make_critic(self, features_extractor: Any = None) -> Any:
        critic: Any = super().make_critic(features_extractor)
        for network in critic.q_networks:
            for index in range(len(network) - 2, 0, -2):  # before each activation
                network.insert(index, nn.LayerNorm(network[index - 1].out_features))
            for weights in network[-1].parameters():  # or random values would drown small rewards
                nn.init.zeros_(weights)
        return critic.to(self.device)


class CautiousSAC(SAC):
    """SAC that explores around the base from the first step, and whose actor starts late."""

    actor_starts: int
    actor_pace: float
    exploration: float
    anchor: float

    @torch.no_grad()
    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        action = self._explore(torch.as_tensor(self._last_obs, device=self.device)).cpu().numpy()
        return action, action  # as played and as stored, since the space is [-1, 1]

    def _explore(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.actor(inputs)

    def _update_learning_rate(self, optimizers: Any) -> None:
        super()._update_learning_rate(optimizers)
        for group in self.actor.optimizer.param_groups:
            group["lr"] *= self.actor_pace * (self.num_timesteps > self.actor_starts)


class AnchoredTD3(CautiousSAC):
    """TD3 (Fujimoto et al. 2018) on SAC's networks, with a penalty on the size of a correction.

    The penalty falls as 1 / steps, like a prior's weight against growing evidence, which phases the
    correction in. Values are divided by their standard deviation in the batch, so that one penalty
    suits any scale of rewards, much as in TD3+BC. Targets take the critics' mean, because their
    minimum would wear a sparse reward away over a long episode.
    """

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        assert self.replay_buffer is not None
        self._update_learning_rate([self.actor.optimizer, self.critic.optimizer])
        for _ in range(gradient_steps):
            batch: Any = self.replay_buffer.sample(batch_size, self._vec_normalize_env)
            self._train_critics(batch)
            self._n_updates += 1
            if self._n_updates % _ACTOR_EVERY == 0:
                if self.num_timesteps > self.actor_starts:
                    self._train_actor(batch.observations)
                polyak_update(self.critic.parameters(), self.critic_target.parameters(), self.tau)

    def _train_critics(self, batch: Any) -> None:
        with torch.no_grad():
            following = _noisy(self._mean(batch.next_observations), _SMOOTHING)
            values = torch.cat(self.critic_target(batch.next_observations, following), 1)
            discounts = self.gamma if batch.discounts is None else batch.discounts
            targets = batch.rewards + (1 - batch.dones) * discounts * values.mean(1, keepdim=True)
        values = torch.cat(self.critic(batch.observations, batch.actions), 1)
        loss = (values - targets).square().mean()
        self.critic.optimizer.zero_grad()
        loss.backward()
        self.critic.optimizer.step()
        self.logger.record("train/critic_loss", loss.item())

    def _train_actor(self, inputs: torch.Tensor) -> None:
        residuals = self._mean(inputs)
        # Without the noise, it would feel no pull from a reward just beyond a plateau.
        values = torch.cat(self.critic(inputs, _noisy(residuals, _SMOOTHING)), 1).mean(1)
        squares = residuals.square()
        penalty = self.anchor * _ANCHOR_STEP / self.num_timesteps
        loss = penalty * squares.sum(1).mean() - values.mean() / (values.detach().std() + 1e-6)
        self.actor.optimizer.zero_grad()
        loss.backward(inputs=list(self.actor.parameters()))
        self.actor.optimizer.step()
        self.logger.record("train/value", values.mean().item())
        self.logger.record("train/residual_size", squares.mean().sqrt().item())

    def _explore(self, inputs: torch.Tensor) -> torch.Tensor:
        return _noisy(self._mean(inputs), self.exploration)

    def _mean(self, inputs: torch.Tensor) -> torch.Tensor:
        """The actor's likeliest action, without the cost of its distribution."""
        return self.actor.mu(self.actor.latent_pi(inputs.float())).tanh()


def _noisy(actions: torch.Tensor, spread: float) -> torch.Tensor:
    return (actions + spread * torch.randn_like(actions)).clamp(-1, 1)
