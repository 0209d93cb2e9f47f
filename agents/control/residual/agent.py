"""A frozen base, plus a learned correction (Silver et al. 2018; Alakuijala et al. 2021)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch
from stable_baselines3 import SAC

from agents.base import OnProgress, Step, TrainingData
from agents.control.residual.env import ResidualEnv
from agents.control.residual.frozen_base import FrozenBase
from agents.control.sb3.base import Spaces
from agents.control.sb3.sac import Sac
from agents.demonstrations import Demonstrations
from agents.demonstrations.replay import replay_in, replay_of
from agents.networks import required_steps, torch_threads
from envs.core.errors import UserError, check_integer, check_number
from envs.core.progress import notify, progress


class _CautiousSAC(SAC):
    """It explores around the base from the first step, and its actor waits for its critic."""

    actor_starts: int
    actor_pace: float

    @torch.no_grad()
    def _sample_action(self, *_: Any, **__: Any) -> tuple[np.ndarray, np.ndarray]:
        action = self.actor(torch.as_tensor(self._last_obs, device=self.device)).cpu().numpy()
        return action, action  # as played and as stored, since the space is [-1, 1]

    def _update_learning_rate(self, optimizers: Any) -> None:
        super()._update_learning_rate(optimizers)
        for group in self.actor.optimizer.param_groups:
            group["lr"] *= self.actor_pace * (self.num_timesteps > self.actor_starts)


@dataclass(eq=False, kw_only=True)
class Residual(Sac):
    """The correction starts at zero. SAC learns it from the reward, or it is fitted to demonstrations.

    Args:
        scale, hold, until_success: As for `ResidualEnv`. A step of training is one decision.
        exploration: The residual's standard deviation at the start.
        actor_pace: The actor's learning rate, as a share of the critic's.
    """

    algorithm: ClassVar[Any] = _CautiousSAC
    slots: ClassVar = 1
    needs: ClassVar = ("base",)
    ignores: ClassVar = ()

    scale: float = 1.0
    hold: int = 1
    until_success: bool = True
    exploration: float = 0.3
    actor_pace: float = 0.3
    gamma: float = 0.95
    update_every: int = 4
    n_steps: int = 3
    entropy: float = 0.002
    auto_entropy: bool = False
    learning_starts: int = 2000

    def prepare_to_act(self) -> None:
        """Its network's size follows from the base, which comes with `fit` or `load`."""
        check_integer("A residual's envs", self.envs, 1, 1)
        check_integer("hold", self.hold, 1)
        if isinstance(self.options, dict) and self.options.get("use_sde"):
            raise UserError("A residual has its own exploration. Leave out use_sde, and try hold.")
        check_number("exploration", self.exploration, 1e-3, 1)
        check_number("actor_pace", self.actor_pace, 0, 1)

    def build(self, *envs: gymnasium.Env, training: bool, seed: int | None = None) -> Any:
        model = super().build(*envs, training=training, seed=seed)
        model.actor_starts, model.actor_pace = 2 * self.learning_starts, self.actor_pace
        for layer, bias in ((model.actor.mu, 0), (model.actor.log_std, np.log(self.exploration))):
            torch.nn.init.zeros_(layer.weight)
            torch.nn.init.constant_(layer.bias, bias)
        return model

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        super().reset(seed=seed, info=info)
        self._base.reset(self.env if self.privileged else None, seed, info)
        self._steps = 0

    def act(self, observation: Any) -> np.ndarray:
        inputs = self._base.propose(observation)
        if self._steps % self.hold == 0:
            self._residual = super().act(inputs)
        self._steps += 1
        stretch = self.scale * (self._base.box.high - self._base.box.low) / 2
        residual = stretch * self._residual.reshape(stretch.shape)
        self.notes = {"base_action": self._base.action, "residual_action": residual}
        return self._base.corrected(self._residual)

    def observe(self, step: Step) -> None:
        self._base.observe(step)

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        with data.make_env() as env, torch_threads(data.threads):
            if not data.start:
                self._stand_on(FrozenBase(data.base, env, self.scale, self.device))
            if data.demos is None:
                cut = self.cut_short(env)
                learning = ResidualEnv(
                    cut, self._base, hold=self.hold, until_success=self.until_success
                )
                self.reinforce([learning], data, on_progress)
            else:
                notify("With --demos, it learns by regression, so SAC's settings have no effect.")
                self._imitate(*self._corrections(env, data.demos), data, on_progress)

    def save(self, folder: Path) -> None:
        self._base.save(folder)
        super().save(folder)

    def load(self, folder: Path) -> None:
        self._stand_on(FrozenBase.load(folder, self, self.scale, self.device))
        super().load(folder)

    def _stand_on(self, base: FrozenBase) -> None:
        self._base, self.privileged = base, base.privileged
        self.build(Spaces(base.input_space, base.residual_space), training=False)

    def _corrections(
        self, env: gymnasium.Env, demos: Demonstrations
    ) -> tuple[np.ndarray, np.ndarray]:
        """The learner's input at each demonstrated step, and the residual that gives its action."""
        inputs, residuals = [], []
        with progress("Reading demonstrations", len(demos)) as advance:
            for demo in demos:
                # A privileged base reads the simulator, which must be in the demonstrated state.
                steps = replay_in(env, demos, demo) if self.privileged else replay_of(env, demo)
                self._base.reset(env, demo.seed or 0, next(steps).info)
                for step, action in enumerate(demo.intended_actions):
                    inputs.append(self._base.propose(demo.observation(step)))
                    residuals.append(self._base.residual_to(action))
                    if self.privileged:
                        next(steps)
                advance()
        return np.array(inputs), np.array(residuals, np.float32)

    def _imitate(
        self, inputs: np.ndarray, residuals: np.ndarray, data: TrainingData, on_progress: OnProgress
    ) -> None:
        if self.prepared:
            inputs = np.array([self.prepared(row) for row in inputs])
        if self.normalizer:
            if not data.start:
                self.normalizer.obs_rms.update(inputs)
            inputs = self.normalizer.normalize_obs(inputs)
        actor, steps = self.policy.actor, required_steps(data)
        seen, wanted = (
            torch.as_tensor(array, device=actor.device) for array in (inputs, residuals)
        )
        for step in range(data.start, steps):
            rows = np.random.default_rng([data.seed, step]).integers(
                len(seen), size=self.batch_size
            )
            predicted = actor(seen[rows], deterministic=True)
            loss = torch.nn.functional.smooth_l1_loss(predicted, wanted[rows], beta=0.1)
            actor.optimizer.param_groups[0]["lr"] = self.learning_rate * (1 - step / steps)
            actor.optimizer.zero_grad()
            loss.backward()
            actor.optimizer.step()
            on_progress(step + 1, {"loss": loss.item()})
