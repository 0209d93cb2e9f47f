"""Turns a user's request into envs, agents and cases, refusing what cannot work before any run."""

import copy
import hashlib
import inspect
import pickle
import re
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cloudpickle

from agents import Agent, TrainingData, registry
from envs.benchmark import Benchmark
from envs.errors import UserError, check_integer
from runners.cases import Case
from runners.env_recipe import EnvRecipe
from runners.seeding import derive_seed

_MAX_FOLD = 999


@dataclass(frozen=True)
class AgentRecipe:
    """A class with its settings, or an agent that the user has built and fitted."""

    agent_class: type
    settings: dict[str, Any]
    instance: Any = None

    @classmethod
    def of(cls, agent: Any, settings: Mapping[str, Any]) -> "AgentRecipe":
        if isinstance(agent, str):
            agent = registry.find_agent(agent)
        kind = agent if inspect.isclass(agent) else type(agent)
        if getattr(kind, "act", Agent.act) is Agent.act:
            raise UserError(f"{kind.__name__} is not an agent: give it a method act(observation).")
        if agent is kind:
            return cls(kind, registry.resolve_settings(kind, settings))
        if settings:
            raise UserError("agent_kwargs cannot change an agent that is already built.")
        return cls(kind, {}, agent)

    @property
    def name(self) -> str:
        return registry.name_of(self.agent_class)

    @property
    def learns(self) -> bool:
        return hasattr(self.agent_class, "fit")

    def state_digest(self) -> str | None:
        """Keeps a run from being resumed with another built agent."""
        if self.instance is None:
            return None
        try:
            return hashlib.sha256(cloudpickle.dumps(self.instance)).hexdigest()[:12]
        except (TypeError, pickle.PicklingError):
            return uuid.uuid4().hex[:12]

    def make(self, recipe: EnvRecipe) -> Any:
        if self.instance is not None:
            online = getattr(self.instance, "online", False)
            return (
                copy.deepcopy(self.instance) if online else self.instance
            )  # each fold starts afresh
        with recipe.make_wrapped() as env:
            return registry.make_agent(self.agent_class, env, self.settings)


@dataclass(frozen=True)
class FoldPlan:
    fold: int | None
    recipe: EnvRecipe
    cases: list[Case]
    training: EnvRecipe

    def training_data(self, seed: int) -> TrainingData:
        return TrainingData(self.training.make_wrapped, derive_seed("train", seed, self.fold))

    def seen_in_training(self) -> list[Case]:
        with self.training.make() as env:
            trained = env.unwrapped.list_cases() if isinstance(env.unwrapped, Benchmark) else []
        names = {case.name for case in trained}
        return [case for case in self.cases if case.name in names]


def parse_folds(folds: int | str | Iterable[int]) -> list[int]:
    """From a number, numbers, or text such as `0-9` or `0,3-5`."""
    if isinstance(folds, str):
        ranges = [
            re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", p) for p in folds.split(",")
        ]
        spans = [range(int(match[1]), int(match[2] or match[1]) + 1) for match in ranges if match]
        if len(spans) < len(ranges) or not all(spans):
            raise UserError(
                f"Unknown fold {folds!r}. Give one such as 0, a range 0-9, or a list 0,3."
            )
        return sorted({fold for span in spans for fold in span})
    listed = list(folds) if isinstance(folds, Iterable) else [folds]
    for fold in listed or [None]:  # type: ignore[list-item]
        check_integer("fold", fold, 0, _MAX_FOLD)
    return sorted(set(map(int, listed)))


def choose(recipe: EnvRecipe, keyword: str, flag: Any, default: Any) -> Any:
    """The value of `fold` or `split`, from its flag or the env keywords. None if the env has none."""
    if flag is not None and not recipe.takes(keyword):
        raise UserError(f"{recipe.spec.id} has no {keyword}s. Leave out --{keyword}.")
    if flag is not None and keyword in recipe.kwargs:
        raise UserError(
            f"The {keyword} is given twice. Keep --{keyword}, and drop the env keyword."
        )
    if flag is not None:
        return flag
    return recipe.kwargs.get(keyword, default) if recipe.takes(keyword) else None
