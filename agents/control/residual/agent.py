"""A frozen base, plus a learned correction (Silver et al. 2018; Alakuijala et al. 2021)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
import torch

from agents.base import OnProgress, Step, TrainingData
from agents.control.residual.demonstrated import corrections, transitions
from agents.control.residual.env import ResidualEnv, SuccessReward
from agents.control.residual.frozen_base import FrozenBase
from agents.control.residual.learners import AnchoredTD3, CautiousSAC, CriticsWithLayerNorm
from agents.control.sb3.base import SpacesOnlyEnv
from agents.control.sb3.sac import Sac
from agents.networks import required_steps, torch_threads
from envs.core.errors import UserError, check_choice, check_integer, check_number
from envs.core.progress import notify


@dataclass(eq=False, kw_only=True)
class Residual(Sac):
    """Improves a frozen base policy by learning a small correction to its actions.

    Name the base with `--base`. The correction starts at zero. It is learned from the env's rewards
    by TD3 or SAC, or is fitted to demonstrations. A step of training is one correction, which lasts
    `hold` env steps.

    The class's own defaults are those of release 0.1, whose checkpoints rely on them.
    `physzoo train` replaces many of them with tuned values, which select TD3.

    Args:
        gamma: The discount factor from one correction to the next, from 0 to 1.
        envs: The number of training envs, which must be 1.
        update_every: The number of corrections per gradient step.
        entropy: The weight of the entropy in SAC's objective. With 0, and without `auto_entropy`,
            the agent learns by TD3 instead of SAC.
        auto_entropy: Whether the weight of the entropy is tuned automatically. If so, the agent
            learns by SAC.
        learning_starts: The number of training steps before the critics start to learn. The actor
            waits for twice as many.
        buffer_size: The number of transitions that the replay buffer keeps, one for each
            correction.
        scale: The largest correction, in halves of the action's range, from 0 to 2. With 2, a
            correction can reverse any action.
        hold: The number of env steps for which one correction is kept. The base chooses a new
            action at each of them.
        until_success: Whether a success ends a training episode. Turn it off for a reward that pays
            on every step, or ending early would be punished.
        exploration: The standard deviation of the correction's exploration noise, as a share of
            `scale`. TD3 keeps it throughout, whereas SAC starts from it and learns its own.
        actor_pace: The actor's learning rate, as a share of the critics' learning rate.
        anchor: The weight of TD3's penalty on the squared length of a correction at step 1,000, in
            standard deviations of the critics' values. The weight falls as 1 / steps. SAC has no
            such penalty.
        layer_norm: Whether the critics use layer normalisation.
        reward: The reward to learn from. `env` is the env's own. `success` is 1 on a step that
            reports a success, and otherwise 0.
        demos_for: How `--demos` are used. With `regression`, they replace the rewards. The
            correction is then fitted to the demonstrated action minus the base's action, and a step
            of training is one gradient step. With `replay`, they fill the replay buffer before the
            agent learns from rewards.
    """

    starts_from_base: ClassVar = True
    least_entropy: ClassVar = 0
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
    anchor: float = 0.6
    layer_norm: bool = False
    reward: str = "env"
    demos_for: str = "regression"

    @property
    def algorithm(self) -> Any:
        asked = {"ent_coef", "target_entropy"} & set(self.options or ())
        return CautiousSAC if self.entropy or self.auto_entropy or asked else AnchoredTD3

    def prepare_to_act(self) -> None:
        # No network is built yet: its size follows from the base, which comes with `fit` or `load`.
        check_integer("A residual's envs", self.envs, 1, 1)
        check_integer("hold", self.hold, 1)
        if isinstance(self.options, dict) and self.options.get("use_sde"):
            raise UserError("A residual has its own exploration. Leave out use_sde, and try hold.")
        check_number("exploration", self.exploration, 1e-3, 1)
        check_number("actor_pace", self.actor_pace, 0, 1)
        check_number("anchor", self.anchor, 0, 1000)
        check_choice("reward", self.reward, ("env", "success"))
        check_choice("demos_for", self.demos_for, ("regression", "replay"))

    def settings(self, space: gymnasium.Space, *, training: bool) -> dict[str, Any]:
        own = super().settings(space, training=training)
        if self.auto_entropy and not self.entropy:
            own["ent_coef"] = f"auto_{Residual.entropy}"
        if training and self.algorithm is CautiousSAC and self.anchor != Residual.anchor:
            notify("Warning: anchor has no effect on SAC. Leave out entropy and auto_entropy.")
        return own

    def policy_for(self, kind: str) -> Any:
        return CriticsWithLayerNorm if self.layer_norm else super().policy_for(kind)

    def build(self, *envs: gymnasium.Env, training: bool, seed: int | None = None) -> Any:
        model = super().build(*envs, training=training, seed=seed)
        model.actor_starts, model.actor_pace = 2 * self.learning_starts, self.actor_pace
        model.exploration, model.anchor = self.exploration, self.anchor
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
        if data.demos is None and self.demos_for == "replay":
            raise UserError("demos_for=replay needs --demos. Give them, or leave that setting out.")
        with data.make_env() as env, torch_threads(data.threads):
            if not data.start:
                self._set_base(FrozenBase(data.base, env, self.scale, self.device))
                # A base that cannot play this env must fail before a checkpoint is written.
                ResidualEnv(env, self._base).reset(seed=data.seed)
            if data.demos is not None and self.demos_for == "regression":
                notify(
                    "With --demos, residual learns by regression, so the settings for learning from "
                    "rewards have no effect. To learn from both, add --agent-kwargs "
                    "demos_for=replay."
                )
                inputs, residuals = corrections(self._base, env, data.demos, self.hold)
                self._imitate(inputs, residuals, data, on_progress)
                return

            def begin(model: Any) -> None:
                if data.demos is not None and not model.replay_buffer.size():
                    self._replay_into(model.replay_buffer, data)
                on_progress(data.start, {})

            rewarded = self._with_reward(self.with_horizon(env))
            learning = ResidualEnv(
                rewarded, self._base, hold=self.hold, until_success=self.until_success
            )
            self.run_algorithm([learning], data, on_progress, begin)

    def save(self, folder: Path) -> None:
        self._base.save(folder)
        super().save(folder)

    def load(self, folder: Path) -> None:
        self._set_base(FrozenBase.load(folder, self, self.scale, self.device))
        super().load(folder)

    def _set_base(self, base: FrozenBase) -> None:
        self._base, self.privileged = base, base.privileged
        self.build(SpacesOnlyEnv(base.input_space, base.residual_space), training=False)

    def _with_reward(self, env: gymnasium.Env) -> gymnasium.Env:
        return SuccessReward(env) if self.reward == "success" else env

    def _replay_into(self, buffer: Any, data: TrainingData) -> None:
        assert data.demos is not None
        seen = self.prepared or (lambda inputs: inputs)
        with self._with_reward(data.make_env(max_episode_steps=-1)) as env:
            for each in transitions(self._base, env, data.demos, self.hold, self.until_success):
                if buffer.full:
                    raise UserError(
                        "The demonstrations overfill the replay buffer. Raise buffer_size."
                    )
                done = each.terminated or each.truncated
                infos = [{"TimeLimit.truncated": done and not each.terminated}]
                buffer.add(
                    seen(each.inputs), seen(each.following), each.residual, each.reward, done, infos
                )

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
        on_progress(data.start, {})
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
