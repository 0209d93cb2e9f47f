"""How to make an env and an agent, in a form that can be sent to a worker."""

import copy
import dataclasses
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from agents import registry
from agents.base import BatchedAgent
from agents.checkpoints import Checkpoint
from envs.core.errors import UserError, unknown
from envs.core.keywords import check_names, defaults_of, load_class, parameters_of, reference_in

Wrapper = Callable[[gymnasium.Env], gymnasium.Env]

_MAKE_KEYWORDS = ("max_episode_steps", "disable_env_checker")  # taken by gymnasium.make itself


@dataclass(frozen=True)
class EnvRecipe:
    spec: EnvSpec
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    wrappers: Sequence[Wrapper] = ()

    @classmethod
    def named(cls, env_id: str, wrappers: Sequence[str | Wrapper] = ()) -> "EnvRecipe":
        """`env_id` may start with `module:`, which is imported first."""
        if not isinstance(env_id, str):
            raise UserError(
                f"Give the env as an id, such as 'phyre/BallWithin-v0', not {env_id!r}."
            )
        module, _, name = env_id.rpartition(":")
        if module:
            load_class("env's module", f"{module}:__name__")
        if name not in gymnasium.registry:
            own = "" if module else " An env of your own is module:Id."
            raise UserError(f"{unknown('env', name, gymnasium.registry)}{own}")
        wrappers = [wrappers] if isinstance(wrappers, str) else wrappers
        classes = [load_class("wrapper", w) if isinstance(w, str) else w for w in wrappers]
        return cls(gymnasium.registry[name], wrappers=classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker does not run the user's script, so it is sent what `__main__:Name` stands for."""
        script = vars(sys.modules["__main__"])
        named = [name for module, name in self.references() if module == "__main__"]
        own = {name: script[name] for name in named if name in script}
        return _received, (own, self.spec, self.kwargs, self.wrappers)

    def references(self) -> Iterator[tuple[str, str]]:
        """Each `module:Name` among the entry point and the keywords."""
        values = self.spec.entry_point, *self.spec.kwargs.values(), *self.kwargs.values()
        return filter(None, map(reference_in, values))

    def takes(self, keyword: str) -> bool:
        return keyword in self._parameters()

    def with_kwargs(self, /, **kwargs: Any) -> "EnvRecipe":
        own = {key: value for key, value in kwargs.items() if key not in _MAKE_KEYWORDS}
        check_names("env keyword", self._parameters(), own)
        return dataclasses.replace(self, kwargs={**self.kwargs, **kwargs})

    def suited_to(
        self, agent_class: type, trained_with: Mapping[str, Any] | None = None
    ) -> "EnvRecipe":
        """Adds the keywords that the agent and its checkpoint ask for, where this env has them.

        Keywords that the env's id fixes stay, or data from one task would turn another task into
        it.
        """
        brought = {k: v for k, v in (trained_with or {}).items() if k not in self.spec.kwargs}
        wanted = {**getattr(agent_class, "env_kwargs", {}), **brought}
        return self.with_kwargs(
            **{key: wanted[key] for key in wanted if self.takes(key) or key in _MAKE_KEYWORDS}
        )

    def resolved_kwargs(self) -> dict[str, Any]:
        """Every keyword, defaults included."""
        return {**self.defaults(), **self.kwargs}

    def defaults(self) -> dict[str, Any]:
        return defaults_of(self._parameters()) | self.spec.kwargs

    def make(self, /, *, filmed: bool = False, **kwargs: Any) -> gymnasium.Env:
        """The env without the user's wrappers."""
        if filmed:
            kwargs["render_mode"] = "rgb_array"
        try:
            return gymnasium.make(self.spec, **{**self.kwargs, **kwargs})
        except UserError:
            raise
        except (gymnasium.error.Error, TypeError, ValueError, AssertionError) as error:
            raise UserError(f"Cannot make {self.spec.id}: {error}") from error

    def wrap(self, env: gymnasium.Env) -> gymnasium.Env:
        for wrapper in self.wrappers:
            try:
                if not isinstance(env := wrapper(env), gymnasium.Env):
                    raise TypeError("it returned no env")
            except (TypeError, ValueError, AssertionError) as error:
                raise UserError(
                    f"Cannot wrap {self.spec.id} in {getattr(wrapper, '__name__', wrapper)}: {error}. "
                    "A wrapper is called with the env alone."
                ) from error
        return env

    def make_wrapped(self, /, **kwargs: Any) -> gymnasium.Env:
        return self.wrap(self.make(**kwargs))

    def _parameters(self) -> dict[str, inspect.Parameter]:
        creator: Any = self.spec.entry_point
        try:
            return parameters_of(load_env_creator(creator) if isinstance(creator, str) else creator)
        except (gymnasium.error.Error, ImportError) as error:
            raise UserError(f"Cannot load {self.spec.id}: {error}") from error


def _received(script: Mapping[str, Any], *fields: Any) -> EnvRecipe:
    vars(sys.modules["__main__"]).update(script)
    return EnvRecipe(*fields)


@dataclass(frozen=True)
class AgentRecipe:
    """A class with its settings and perhaps a checkpoint, or an agent that the user has built."""

    agent_class: type
    settings: dict[str, Any]
    instance: Any = None
    checkpoint: Checkpoint | None = None
    sample: bool = False

    @classmethod
    def of(
        cls, agent: Any, settings: Mapping[str, Any], checkpoint: Checkpoint | None, sample: bool
    ) -> "AgentRecipe":
        kind = class_of(agent)
        if not registry.can_act(kind) and not hasattr(kind, "score_actions"):
            raise UserError(f"{kind.__name__} is not an agent: give it a method act(observation).")
        if isinstance(agent, str) or agent is kind:
            if checkpoint:
                kind = checkpoint.agent_for(kind)
                settings = {**checkpoint.config["agent_kwargs"], **settings}
            return cls(kind, registry.resolve_settings(kind, settings), None, checkpoint, sample)
        if settings or checkpoint:
            raise UserError("Neither agent_kwargs nor a checkpoint can change a built agent.")
        return cls(kind, {}, agent, sample=sample)

    @property
    def name(self) -> str:
        return registry.name_of(self.agent_class)

    @property
    def needs_fitting(self) -> bool:
        if not hasattr(self.agent_class, "fit") or self.instance is not None or self.checkpoint:
            return False
        return bool(getattr(self.agent_class, "needs_fitting_with", lambda _: True)(self.settings))

    def wanted_env_kwargs(self) -> dict[str, Any]:
        """The env keywords that the agent needs because of its settings."""
        settings = (
            self.settings if self.instance is None else getattr(self.instance, "__dict__", {})
        )
        return dict(getattr(self.agent_class, "env_kwargs_with", lambda _: {})(settings))

    def defaults(self) -> dict[str, Any]:
        return registry.default_settings(self.agent_class) if self.instance is None else {}

    def check_on(self, recipe: EnvRecipe, num_envs: int) -> dict[str, bool]:
        """Refuses an agent that cannot play this env. Returns its marks, such as `privileged`."""
        agent = self.make(recipe)
        if self.needs_fitting and not getattr(self.agent_class, "fits_in_seconds", True):
            raise UserError(
                f"{self.name} takes minutes to train. Add --pretrained for a shipped checkpoint, or "
                "--checkpoint for one from `physzoo train`."
            )
        marks = {name: bool(getattr(agent, name, False)) for name in ("privileged", "online")}
        if not registry.can_act(self.agent_class):
            with recipe.make() as env:
                registry.as_player(agent, env)
        batched = isinstance(agent, BatchedAgent) and num_envs <= (agent.slots or num_envs)
        if num_envs > 1 and (not batched or any(marks.values())):
            raise UserError(
                f"{self.name} plays one env at a time. Use --workers, and not --num-envs."
            )
        return marks | ({"extra_data": True} if getattr(agent, "extra_data", False) else {})

    def state_digest(self) -> str | None:
        """A hash of an agent that the user built, so that a run is not resumed with another."""
        if self.instance is None:
            return None
        try:
            return hashlib.sha256(cloudpickle.dumps(self.instance)).hexdigest()[:12]
        except (TypeError, pickle.PicklingError):
            return uuid.uuid4().hex[:12]

    def make(self, recipe: EnvRecipe) -> Any:
        agent = self._built(recipe)
        if self.sample:
            if not hasattr(agent, "sample"):
                raise UserError(
                    f"{self.name} has no distribution to draw from. Leave out --sample."
                )
            agent.sample = True
        return agent

    def _built(self, recipe: EnvRecipe) -> Any:
        if self.instance is not None:
            # An online agent starts each fold afresh, and the user's own is never switched to sampling.
            changes = self.sample or getattr(self.instance, "online", False)
            return copy.deepcopy(self.instance) if changes else self.instance
        with recipe.make_wrapped() as env:
            if self.checkpoint:
                self.checkpoint.check_spaces(
                    env, getattr(self.agent_class, "any_observation", False)
                )
            agent = registry.make_agent(self.agent_class, env, self.settings)
        if self.checkpoint:
            self.checkpoint.load_into(agent)
        return agent


def class_of(agent: Any) -> type:
    """The class of an agent that is given as a name, a class or an object."""
    if isinstance(agent, str):
        return registry.find_agent(agent)
    return agent if inspect.isclass(agent) else type(agent)
