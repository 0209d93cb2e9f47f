"""Stable-Baselines3's algorithms behind our interface, with checkpoints that hold no pickles."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize, VecTransposeImage

from agents.base import OnProgress, TrainingData
from agents.control.images import parts_of
from agents.control.sb3 import memory, state
from agents.control.sb3.cnn_inputs import images_for_cnn, with_channels_first
from agents.control.sb3.player import Sb3Player
from agents.control.sb3.points import with_point_features
from agents.networks import RESUME, find_device, fits, required_steps, tensors_under, torch_threads
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.benchmark import success_of
from envs.core.errors import UserError, check_integer, check_number
from envs.core.progress import notify

_LEAST_VARIANCE = 1e-4  # of an input, so that a near-constant one is not blown up


@dataclass(eq=False)
class Sb3Agent(Sb3Player):
    """The base class for an agent that trains with a Stable-Baselines3 algorithm.

    Args:
        width: The number of units in each of the two hidden layers.
        learning_rate: The learning rate of the optimisers.
        gamma: The discount factor, from 0 to 1.
        batch_size: The number of transitions in each gradient step.
        normalize: Whether to standardise the observations that are floats by their running mean and
            variance. These statistics are saved in the checkpoint, and are frozen in evaluation.
        envs: The number of envs that are stepped together in training, which saves time per step.
        anneal: Whether the learning rate falls linearly to 0 over the training.
        points: Indices of key points in the observation, such as `[0,9,10,11]`. Their pairwise
            offsets and distances are appended to it as extra features. The observation must be a
            flat list of xyz points.
        horizon: The number of env steps after which a training episode is truncated. 0 keeps the
            env's own time limit.
        options: Further keywords for the Stable-Baselines3 algorithm, such as `{"tau": 0.01}`. A
            keyword that overrides one of the other settings does so with a warning.
        device: The torch device, such as `cpu` or `cuda`. `auto` uses CUDA if it is available.
    """

    fits_in_seconds: ClassVar[bool] = False
    ignores: ClassVar[tuple[str, ...]] = ("demos", "base")
    algorithm: ClassVar[Any]
    policy_suffix: ClassVar[str] = "Policy"
    images_of_any_range: ClassVar[bool] = False
    least_image_size: ClassVar[int] = 36  # of the default CNN

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    width: int = 128
    learning_rate: float = 1e-3
    gamma: float = 0.99
    batch_size: int = 256
    normalize: bool = True
    envs: int = 1
    anneal: bool = False
    points: Sequence[int] = ()
    horizon: int = 0
    options: dict[str, Any] | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        check_integer("width", self.width, 1, 4096)
        check_integer("batch_size", self.batch_size, 2, 65_536)
        check_number("learning_rate", self.learning_rate, 0, 1)
        check_number("gamma", self.gamma, 0, 1)
        check_integer("envs", self.envs, 1, 1024)
        check_integer("horizon", self.horizon, 0)
        if not isinstance(self.options or {}, dict):
            raise UserError(
                f'options must be keywords, as in {{"tau": 0.01}}, not {self.options!r}.'
            )
        self._legacy_images = False  # whether to read them as release 0.1 did, for its checkpoints
        self._model: Any = None  # while fitting
        self._resumed: dict[str, np.ndarray] = {}
        self.prepare_to_act()

    def settings(self, space: gymnasium.Space, *, training: bool) -> dict[str, Any]:
        """The keywords that are particular to the algorithm."""
        raise NotImplementedError

    def network_settings(self) -> dict[str, Any]:
        """Further keywords for the algorithm's policy."""
        return {}

    def policy_for(self, kind: str) -> Any:
        """The policy's class or its name, for `Mlp`, `Cnn` or `MultiInput`."""
        return kind + self.policy_suffix

    def prepare_to_act(self) -> None:
        self.build(SpacesOnlyEnv(self.observation_space, self.action_space), training=False)

    def build(self, *envs: gymnasium.Env, training: bool, seed: int | None = None) -> Any:
        """Creates a new SB3 model, whose policy the agent plays from then on."""
        envs = tuple(map(self._with_inputs_prepared, envs))
        space, rate = envs[0].observation_space, self.learning_rate
        keys = [
            k
            for k, s in parts_of(space).items()
            if isinstance(s, spaces.Box) and s.dtype.kind == "f"
        ]
        is_dict = isinstance(space, spaces.Dict)
        name = "MultiInput" if is_dict else "Cnn" if is_image_space(space) else "Mlp"
        network = {"net_arch": [self.width] * 2, "optimizer_kwargs": {"fused": True}}
        keywords = {
            "learning_rate": LinearSchedule(rate, 0, 1) if self.anneal else rate,
            "gamma": self.gamma,
            "batch_size": self.batch_size,
            "policy_kwargs": network | self.network_settings(),
            "seed": seed,
            "device": find_device(self.device),
        } | self.settings(space, training=training)
        options = self.options or {}
        if training and (replaced := sorted(keywords.keys() & options)):
            notify(
                f"Warning: options replaces the algorithm's {', '.join(replaced)}, so the settings "
                "that these are made from have no effect."
            )
        try:
            vector: VecEnv = DummyVecEnv([partial(Monitor, env) for env in envs])
            if name != "Mlp":  # or SB3 would guess the layout again
                vector = VecTransposeImage(vector, skip=True)
            if self.normalize and keys:
                vector = self.normalizer = VecNormalize(
                    vector,
                    norm_obs_keys=keys if is_dict else None,
                    norm_reward=False,
                    epsilon=_LEAST_VARIANCE,
                )
            with memory.allocating_buffers():
                model = self.algorithm(self.policy_for(name), vector, **keywords | options)
        except UserError:
            raise
        except (AssertionError, NotImplementedError, TypeError, ValueError) as error:
            raise UserError(
                f"Stable-Baselines3 refuses this env or these options: {error}"
            ) from error
        model.set_logger(Logger(None, []))
        self.adopt(model.policy)
        return model

    def _with_inputs_prepared(self, env: gymnasium.Env) -> gymnasium.Env:
        """Wraps the env to preprocess its observations, and keeps that function as `prepared`."""
        prepared: Any = env
        if self.points:
            prepared = with_point_features(env, self.points)
        elif images := images_for_cnn(
            env.observation_space,
            self.least_image_size,
            legacy=self._legacy_images,
            any_range=self.images_of_any_range,
        ):
            prepared = with_channels_first(env, images)
        self.prepared = None if prepared is env else prepared.func
        return prepared

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        with ExitStack() as stack, torch_threads(data.threads):
            envs = [
                self.with_horizon(stack.enter_context(data.make_env())) for _ in range(self.envs)
            ]
            self.run_algorithm(envs, data, on_progress)

    def with_horizon(self, env: gymnasium.Env) -> gymnasium.Env:
        return gymnasium.wrappers.TimeLimit(env, self.horizon) if self.horizon else env

    def run_algorithm(
        self,
        envs: Sequence[gymnasium.Env],
        data: TrainingData,
        on_progress: OnProgress,
        begin: Callable[[Any], None] = lambda model: None,
    ) -> None:
        """Trains on the envs. `begin` is called with the new or restored model before it learns."""
        steps, weights = required_steps(data), state.weights_of(self.policy, self.normalizer)
        self._model = model = self.build(*envs, training=True, seed=data.seed + data.start)
        memory.check_room(model, steps)
        if data.start:
            state.restore_weights(self.policy, self.normalizer, weights, Path())
            state.restore_training(model, self._resumed)
            if state.lost_its_replay(model):
                notify(
                    "Warning: the replay buffer was too large to keep, and is being filled again."
                )
                model.learning_starts += data.start
        model.num_timesteps = data.start
        begin(model)
        model.learn(steps - data.start, _Reporter(on_progress, steps), reset_num_timesteps=False)
        self._model, self._resumed = None, {}

    def save(self, folder: Path) -> None:
        save_arrays(folder / WEIGHTS, state.weights_of(self.policy, self.normalizer))
        if self._model:
            save_arrays(folder / RESUME, state.training_state(self._model))

    def load(self, folder: Path) -> None:
        weights = load_arrays(folder / WEIGHTS)
        if not fits(self.policy, tensors_under("policy/", weights)):
            self._legacy_images = True
            with suppress(UserError):  # then it is not from that release, and is refused below
                self.prepare_to_act()
        state.restore_weights(self.policy, self.normalizer, weights, folder)
        self._resumed = load_arrays(folder / RESUME) if (folder / RESUME).exists() else {}


class SpacesOnlyEnv(gymnasium.Env):
    """Stands in for the env of a model that only acts, and is never stepped."""

    def __init__(self, observation_space: gymnasium.Space, action_space: gymnasium.Space) -> None:
        self.observation_space, self.action_space = observation_space, action_space


class _Reporter(BaseCallback):
    def __init__(self, on_progress: OnProgress, steps: int) -> None:
        super().__init__()
        self._on_progress, self._steps = on_progress, steps

    def _on_step(self) -> bool:
        logged = self.logger.name_to_value
        figures = {k.removeprefix("train/"): v for k, v in logged.items() if k.startswith("train/")}
        logged.clear()
        for info in (info for info in self.locals["infos"] if "episode" in info):
            figures |= {"return": info["episode"]["r"], "length": info["episode"]["l"]}
            figures |= {} if (success := success_of(info)) is None else {"success": success}
        self._on_progress(min(self.num_timesteps, self._steps), figures)  # a rollout may run over
        return True
