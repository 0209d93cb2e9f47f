"""The interface between an agent and the runners."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import gymnasium

if TYPE_CHECKING:
    from agents.demonstrations import Demonstrations

OnProgress = Callable[[int, Mapping[str, float]], None]
"""What `fit` calls with the number of steps done and the metrics to log. It may call `save`."""

RESUME_PREFIX = "resume"
"""Saved files whose names start with this are kept only in the checkpoint that a run resumes from."""


class Step(NamedTuple):
    """One action and what the env returned for it, as passed to `Agent.observe`.

    Args:
        action: The action that the agent chose.
        observation: The observation after the action.
        reward: The reward for the action.
        terminated: Whether the episode reached a terminal state, such as a success.
        truncated: Whether the episode was cut short, for instance by a time limit.
        info: The env's `info` dict for this step.
    """

    action: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


@dataclass(frozen=True)
class TrainingData:
    """Everything that an agent may learn from. The runners pass it to the agent's `fit`.

    Args:
        make_env: A function that returns a new env on the training split. Any keywords are passed
            on to the env, as in `make_env(obs_mode="objects")`.
        seed: The seed from which the training should draw all its randomness.
        steps: The total number of training steps, in whatever unit the agent counts. It is the
            value of `--steps`, or else a built-in agent's tuned number. None leaves the length to
            the agent.
        start: The number of steps already done. It is above 0 in a resumed run, in which the agent
            has just loaded the checkpoint of that step.
        threads: The number of CPU threads that the training may use.
        demos: The demonstrations that `--demos` names, or None. They are a sequence of episodes.
            Each has Minari's fields (`observations`, `actions`, `rewards`, `terminations`,
            `truncations` and `infos`), the `seed` and `options` of its reset, and
            `intended_actions`, which are the demonstrator's actions before any noise was added.
        base: The text of `--base`, or None. It is the path of a checkpoint, or the name of an
            agent, to build on.
    """

    make_env: Callable[..., gymnasium.Env]
    seed: int
    steps: int | None = None
    start: int = 0
    threads: int = 1
    demos: "Demonstrations | None" = None
    base: str | None = None


class Agent:
    """The base class for an agent. A subclass needs to write only `act`.

    Inheriting from this class is optional: the runners accept any class with an `act` method, and
    use whichever of the other methods and attributes it has. An agent's settings are the keyword
    arguments of its constructor, which users give with `--agent-kwargs`.

    An agent that learns adds up to three more methods:

    - `fit(data, on_progress)` trains the agent on a `TrainingData`. It should call
      `on_progress(step, metrics)` as it goes, with the number of steps done and a dict of numbers
      to log. Under `physzoo train`, that call may also save and evaluate a checkpoint.
    - `save(folder)` writes the agent's state into a folder, which is a `pathlib.Path`. It may write
      any files except `config.json`. Files whose names start with `resume`, such as an optimiser's
      state, are kept only in the last checkpoint of an unfinished run.
    - `load(folder)` reads that state back into a newly constructed agent.

    Args:
        observation_space: The observation space of the env. The runners pass it.
        action_space: The action space of the env. The runners pass it.

    Attributes:
        env_kwargs: The env keywords that the agent needs, such as `{"obs_mode": "pixels"}`. The
            user's `--env-kwargs` override them.
        privileged: Whether the agent uses the simulator or its true state. A privileged agent is
            given the env as `env`, and the summary of its run is marked.
        fits_in_seconds: Whether `fit` is quick enough for an evaluation to call it. If this is
            False, an evaluation asks for a checkpoint instead.
        any_observation: Whether the agent's checkpoints also work with other observation spaces
            than the one they were trained on. The action space must always match.
        needs: Which of `"demos"` and `"base"` the agent's `fit` requires. A training without them
            is refused.
        ignores: Which of `"demos"` and `"base"` the agent's `fit` does not use. A training with
            them is refused.
        starts_from_base: Whether the untrained agent plays its base unchanged. If so, and `fit`
            reports step 0, that step is evaluated and can become the best checkpoint.
        online: Whether the agent keeps learning from one evaluation episode to the next. The
            episodes of an online agent run in order, and the summary of its run is marked.
        extra_data: Whether the agent has learned from anything besides the training split. If so,
            the summary of its run is marked.
        sample: Optional. Define it as False in an agent that can either play its most likely action
            or sample one. `--sample` sets it to True.
        env: The env of the current episode. Only a privileged agent has it.
        notes: Optional. A dict that `act` may set to describe its latest decision. `--log-steps`
            can store its entries, and `physzoo collect` adds them to the dataset's `infos`. The
            entry `predicted_success`, a bool or a probability, is read at an episode's last step
            and shown in reports.
    """

    env_kwargs: ClassVar[dict[str, Any]] = {}
    privileged: bool = False
    fits_in_seconds: ClassVar[bool] = True
    any_observation: ClassVar[bool] = False
    needs: ClassVar[tuple[str, ...]] = ()
    ignores: ClassVar[tuple[str, ...]] = ()
    starts_from_base: ClassVar[bool] = False
    online: bool = False
    extra_data: bool = False
    sample: bool
    env: gymnasium.Env
    notes: Mapping[str, Any]

    def __init__(self, observation_space: gymnasium.Space, action_space: gymnasium.Space) -> None:
        self.observation_space = observation_space
        self.action_space = action_space

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        """Starts an episode. By default it does nothing.

        Args:
            seed: The seed from which the agent should draw all of this episode's randomness.
            info: The `info` dict from the env's reset.
        """

    def act(self, observation: Any) -> Any:
        """Chooses the next action.

        Args:
            observation: The env's latest observation.

        Returns:
            An action from the action space.
        """
        raise NotImplementedError

    def observe(self, step: Step) -> None:
        """Receives the result of the latest action. By default it does nothing.

        Args:
            step: The action, with the observation, reward, flags and `info` that followed it.
        """


@runtime_checkable
class CallsModel(Protocol):
    """An agent that pays for a model's reply in every `act`.

    The runners store its calls, and never replay a finished episode.
    """

    def take_model_calls(self) -> list[dict[str, Any]]:
        """Returns and forgets the calls so far. Each is JSON, except for PNG bytes in its `prompt`."""


class BatchedAgent(Agent):
    """The base class for an agent that acts in several episodes at once, under `--num-envs`.

    Each running episode occupies a numbered slot. A subclass writes `act_batch`, and keeps any
    state of an episode under its slot number. The inherited `reset`, `act` and `observe` use slot
    0, so the agent also works with one env.

    Attributes:
        slots: The largest number of episodes that the agent can play at once, or None for no limit.
            With 1, the runners call `reset`, `act` and `observe` instead of the slot methods.
    """

    slots: ClassVar[int | None] = None

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        """Starts an episode in a slot, and should forget the slot's previous episode.

        Args:
            slot: The number of the slot.
            seed: The seed for this episode's randomness. Do not use the global random generators,
                since all slots share them.
            info: The `info` dict from the env's reset.
        """

    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        """Chooses the next action in each of several episodes.

        Args:
            slots: The numbers of the slots that need an action. A slot with no episode left to play
                is not listed.
            observations: The latest observation of each of those slots, in the same order.

        Returns:
            One action for each of those slots, in the same order.
        """
        raise NotImplementedError

    def observe_slot(self, slot: int, step: Step) -> None:
        """Receives the result of a slot's latest action. By default it does nothing.

        Args:
            slot: The number of the slot.
            step: The action, with the observation, reward, flags and `info` that followed it.
        """

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        self.reset_slot(0, seed=seed, info=info)

    def act(self, observation: Any) -> Any:
        return self.act_batch([0], [observation])[0]

    def observe(self, step: Step) -> None:
        self.observe_slot(0, step)
