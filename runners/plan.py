"""Turns a user's request into envs, agents and cases, refusing what cannot work before any run."""

import copy
import hashlib
import inspect
import os
import pickle
import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from agents import Agent, TrainingData, registry
from agents.checkpoints import Checkpoint, open_checkpoint
from envs.benchmark import Benchmark
from envs.errors import UserError, check_integer
from envs.progress import notify
from runners.cases import Case, list_cases
from runners.env_recipe import EnvRecipe
from runners.run_store import as_json
from runners.seeding import derive_seed, seed_globals

_MAX_FOLD = 999


@dataclass(frozen=True)
class AgentRecipe:
    """A class with its settings and perhaps a checkpoint, or an agent that the user has built."""

    agent_class: type
    settings: dict[str, Any]
    instance: Any = None
    checkpoint: Checkpoint | None = None

    @classmethod
    def of(
        cls, agent: Any, settings: Mapping[str, Any], checkpoint: Checkpoint | None = None
    ) -> "AgentRecipe":
        kind = class_of(agent)
        if getattr(kind, "act", Agent.act) is Agent.act:
            raise UserError(f"{kind.__name__} is not an agent: give it a method act(observation).")
        if isinstance(agent, str) or agent is kind:
            if checkpoint:
                checkpoint.check_agent(kind)
                settings = {**checkpoint.config["agent_kwargs"], **settings}
            return cls(kind, registry.resolve_settings(kind, settings), checkpoint=checkpoint)
        if settings or checkpoint:
            raise UserError("Neither agent_kwargs nor a checkpoint can change a built agent.")
        return cls(kind, {}, agent)

    @property
    def name(self) -> str:
        return registry.name_of(self.agent_class)

    @property
    def needs_fitting(self) -> bool:
        return hasattr(self.agent_class, "fit") and self.instance is None and not self.checkpoint

    def check_ready(self) -> None:
        if self.needs_fitting and not getattr(self.agent_class, "fits_in_seconds", True):
            raise UserError(
                f"{self.name} takes minutes to train. Add --pretrained for a shipped checkpoint, or "
                "--checkpoint for one from `python -m runners.train`."
            )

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
            # An online agent starts each fold afresh.
            online = getattr(self.instance, "online", False)
            return copy.deepcopy(self.instance) if online else self.instance
        with recipe.make_wrapped() as env:
            if self.checkpoint:
                self.checkpoint.check_spaces(env)
            agent = registry.make_agent(self.agent_class, env, self.settings)
        if self.checkpoint:
            self.checkpoint.load_into(agent)
        return agent


def class_of(agent: Any) -> type:
    """Of a name, a class or a built agent."""
    if isinstance(agent, str):
        return registry.find_agent(agent)
    return agent if inspect.isclass(agent) else type(agent)


@dataclass(frozen=True)
class FoldPlan:
    fold: int | None
    recipe: EnvRecipe
    player: AgentRecipe
    cases: list[Case]
    training: EnvRecipe

    def fitted_agent(self, seed: int) -> Any:
        seed_globals(fit_seed := derive_seed("train", seed, self.fold))
        agent = self.player.make(self.recipe)
        if self.player.needs_fitting:
            agent.fit(
                TrainingData(self.training.make_wrapped, fit_seed), lambda step, figures: None
            )
        return agent

    def announce_checkpoint(self) -> None:
        if not (saved := self.player.checkpoint):
            return
        config, wrappers = saved.config, as_json({"names": self.recipe.wrappers})["names"]
        kept = [
            f"{k}={v}" for k, v in config["env_kwargs"].items() if self.recipe.kwargs.get(k) == v
        ]
        brought = f", with its env keywords {' '.join(kept)}" if kept else ""
        step = f", of step {config['step']:,}" if config["step"] else ""
        notify(f"Loading {saved.path}{step}{brought}")
        saved.warn_if_not_from(self.recipe.spec.id)
        if config.get("finished") is False:
            notify("Warning: its training has not finished. Continue that with --resume.")
        if missing := [name for name in config.get("wrappers", []) if name not in wrappers]:
            notify(f"Warning: it was trained with wrappers that are not given here: {missing}")

    def seen_in_training(self) -> list[Case]:
        names: set[str] = set()
        seeds: set[int] = set()
        if self.player.checkpoint:
            config = self.player.checkpoint.config
            names = set(config["trained_on"]["cases"])
            seeds = set(config["trained_on"].get("demonstration_seeds", ()))
            if self.recipe.kwargs.get("split") == "test":
                names.update(config.get("chosen_on", ()))
        elif self.player.needs_fitting:
            with self.training.make() as env:
                if isinstance(env.unwrapped, Benchmark):
                    names = {case.name for case in env.unwrapped.list_cases()}
        return [case for case in self.cases if case.name in names or case.seed in seeds]


def plan_folds(
    recipe: EnvRecipe,
    agent: Any,
    *,
    fold: int | str | Iterable[int] | None,
    split: str | None,
    usual_split: str,
    episodes: int | None,
    seed: int,
    env_kwargs: Mapping[str, Any],
    agent_kwargs: Mapping[str, Any],
    checkpoint: str | os.PathLike[str] | None,
    pretrained: bool,
) -> list[FoldPlan]:
    """The user's flags override the checkpoint's settings, which override the defaults."""
    if checkpoint is not None and pretrained:
        raise UserError("Give either --checkpoint or --pretrained.")
    agent_class, asked = class_of(agent), recipe.with_kwargs(**env_kwargs)
    path = None if checkpoint is None else os.fspath(checkpoint)
    single = None if path is None or "{fold}" in path else open_checkpoint(path, agent_class)
    fold = choose(asked, "fold", fold, (single and single.config["fold"]) or 0)
    split = choose(asked, "split", split, usual_split)

    def plan(fold: int | None) -> FoldPlan:
        saved = single
        if pretrained:
            saved = Checkpoint.pretrained(registry.name_of(agent_class), recipe.spec.id, fold)
        elif path is not None and not single:
            saved = open_checkpoint(path.replace("{fold}", str(fold)), agent_class)
        player = AgentRecipe.of(agent, agent_kwargs, saved)
        chosen = {
            key: value for key, value in (("fold", fold), ("split", split)) if value is not None
        }
        own = recipe.suited_to(agent_class, saved.config["env_kwargs"] if saved else None)
        own = own.with_kwargs(**{**env_kwargs, **chosen})
        with own.make() as env:
            changes = (
                env.unwrapped.training_kwargs() if isinstance(env.unwrapped, Benchmark) else {}
            )
            cases = list_cases(env, "eval", seed, fold, episodes)
        return FoldPlan(fold, own, player, cases, own.with_kwargs(**changes))

    return [plan(None)] if fold is None else [plan(each) for each in parse_folds(fold)]


def describe_plans(plans: Sequence[FoldPlan], seed: int) -> dict[str, Any]:
    """What results depend on in the env and the agent, for a run's config."""
    recipe, player = plans[0].recipe, plans[0].player
    with recipe.make() as env:
        provenance = env.unwrapped.provenance() if isinstance(env.unwrapped, Benchmark) else {}
    return {
        "env": recipe.spec.id,
        "agent": player.name,
        "folds": None if plans[0].fold is None else [plan.fold for plan in plans],
        "split": recipe.kwargs.get("split"),
        "seed": seed,
        "env_kwargs": {k: v for k, v in recipe.resolved_kwargs().items() if k != "fold"},
        "agent_kwargs": player.settings,
        "agent_state": player.state_digest(),
        "checkpoints": [
            {"digest": saved.digest, "step": saved.config["step"]}
            for plan in plans
            if (saved := plan.player.checkpoint)
        ],
        "wrappers": recipe.wrappers,
        "provenance": provenance,
    }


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
