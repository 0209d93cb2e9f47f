"""Turns a request into envs, agents and cases, refusing what cannot work before any run."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from agents import registry
from agents.base import TrainingData
from agents.checkpoints import Checkpoint
from envs.benchmark import Benchmark
from envs.core.errors import UserError
from envs.core.keywords import as_json
from envs.core.progress import notify
from envs.core.storage import file_digest, user_path
from runners.plan.cases import ENDLESS, Case, Cases, derive_seed, seed_globals
from runners.plan.checks import check
from runners.plan.exposure import Exposure
from runners.plan.folds import choose, parse_folds
from runners.plan.recipes import AgentRecipe, EnvRecipe, class_of
from runners.plan.request import EvalRequest, PlayRequest, Request, TrainRequest
from runners.plan.sources import Sources

_HASHED = " with the SHA-256 "


class Plan:
    """All that a run needs to know of one fold."""

    def __init__(
        self, request: Request, env: EnvRecipe, agent: AgentRecipe, sources: Sources
    ) -> None:
        self.env, self.agent, self.sources, self.seed = env, agent, sources, int(request.seed)
        training = isinstance(request, TrainRequest)
        self.fold = env.kwargs.get("fold") if env.takes("fold") or training else None
        self.split = env.kwargs.get("split")
        self.exposure = Exposure()  # of the agent that `fitted_agent` gives, or that is trained
        self.fit_seed = derive_seed("train", self.seed, self.fold)
        episodes = request.episodes if isinstance(request, EvalRequest) else ENDLESS
        repeats = request.repeats if isinstance(request, PlayRequest) else 1
        with env.make() as made:
            self.cases = Cases(made, request.purpose, self.seed, self.fold, episodes, repeats)
            self.metadata: Mapping[str, Any] = made.metadata
            self.env = env.with_kwargs(**self.metadata.get("implied", {}))
            self.provenance: dict[str, Any] = {}
            # The keywords that give the env which an agent may learn from before it plays this one.
            self.training_kwargs: dict[str, Any] = {}
            if isinstance(core := made.unwrapped, Benchmark):
                self.provenance, self.training_kwargs = core.provenance(), core.training_kwargs()
            elif self.split is not None and env.takes("split"):
                self.training_kwargs = {"split": "trainval" if self.split == "test" else "train"}

    def check_agent(self, num_envs: int) -> dict[str, bool]:
        """Refuses an agent that cannot play this env. Returns its marks, such as `privileged`."""
        marks = self.agent.check_on(self.env, num_envs)
        if marks["privileged"] and (lifted := self.metadata.get("unrestricted")):
            raise UserError(
                f"{self.agent.name} is privileged, and so sees more than this protocol shows. "
                f"Use {' '.join(f'{key}={value}' for key, value in lifted.items())}."
            )
        return marks

    def new_agent(self) -> Any:
        seed_globals(self.fit_seed)
        return self.agent.make(self.env)

    def fitted_agent(self) -> Any:
        if self.agent.checkpoint:
            self._announce(self.agent.checkpoint)
            self.exposure.recall(self.agent.checkpoint.config.get("trained_on", {}))
        agent = self.new_agent()
        if self.agent.needs_fitting:
            keywords = self.training_kwargs | self.metadata.get("unrestricted", {})
            recipe = self.env.with_kwargs(**keywords)

            def make_env(**kwargs: Any) -> gymnasium.Env:
                return self.exposure.watch(recipe.make_wrapped(**kwargs), kwargs)

            agent.fit(TrainingData(make_env, self.fit_seed), lambda step, figures: None)
        return agent

    def seen_in_training(self) -> list[Case]:
        """The cases that the agent learns from, as far as can be told before its `fit` runs."""
        names: set[str] = set()
        seeds: set[int] = set()
        if self.agent.checkpoint:
            config = self.agent.checkpoint.config
            names = set(config["trained_on"]["cases"])
            seeds = set(config["trained_on"].get("demonstration_seeds", ()))
            if self.split == "test":
                names.update(config.get("chosen_on", ()))
        elif self.agent.needs_fitting and self.cases.listed is not None:
            with self.env.make(**self.training_kwargs) as env:
                names = {case.name for case in env.get_wrapper_attr("list_cases")()}
        cases = self.cases if names or seeds else ()
        return [case for case in cases if case.name in names or case.seed in seeds]

    def defaults(self) -> dict[str, Any]:
        """The defaults of the env's and the agent's keywords, for runs that are older than a keyword."""
        return {"env_kwargs": self.env.defaults(), "agent_kwargs": self.agent.defaults()}

    def _announce(self, saved: Checkpoint) -> None:
        config = saved.config
        kept = [f"{k}={v}" for k, v in config["env_kwargs"].items() if self.env.kwargs.get(k) == v]
        brought = f", with its env keywords {' '.join(kept)}" if kept else ""
        step = f", of step {saved.step:,}" if saved.step else ""
        notify(f"Loading {saved.path}{step}{brought}")
        saved.warn_if_not_from(self.env.spec.id)
        if config.get("finished") is False:
            notify("Warning: its training has not finished. Continue that with --resume.")
        given = [*as_json(self.env.wrappers), *self.env.kwargs]
        for key, what in (("wrappers", "wrappers"), ("env_kwargs_left_out", "env keywords")):
            if missing := [name for name in config.get(key, []) if name not in given]:
                notify(f"Warning: it was trained with {what} that are not given here: {missing}")


def plan_folds(request: Request) -> list[Plan]:
    """Makes a plan for each fold.

    The request overrides what a checkpoint or a dataset brings, and that overrides the defaults.
    """
    check(request)
    named, agent_class = EnvRecipe.named(request.env, request.wrappers), class_of(request.agent)
    asked = named.with_kwargs(**request.env_kwargs or {})
    settings, training = dict(request.agent_kwargs or {}), isinstance(request, TrainRequest)
    # A checkpoint has its own settings, and so has an agent that the user has built.
    if training or not (hasattr(agent_class, "fit") or isinstance(request.agent, agent_class)):
        settings = registry.tuned_settings(agent_class, named.spec.id) | settings
    settings |= registry.published_settings(agent_class, named.spec.id, settings)
    sources = Sources(request, agent_class, named)
    fold = choose(asked, "fold", request.fold, sources.default_fold)
    split = choose(asked, "split", request.split, request.default_split)
    plans = []
    for each in [fold] if fold is None or training else parse_folds(fold):
        saved, sample = sources.checkpoint(each), getattr(request, "sample", False)
        agent = AgentRecipe.of(agent_class if training else request.agent, settings, saved, sample)
        chosen = {k: v for k, v in (("fold", each), ("split", split)) if v is not None}
        brought = saved.config["env_kwargs"] if saved else sources.env_kwargs()
        wanted = agent.wanted_env_kwargs()
        if all(asked.kwargs.get(key, value) == value for key, value in wanted.items()):
            brought = brought | wanted
        env = named.suited_to(agent_class, brought).with_kwargs(**{**asked.kwargs, **chosen})
        plans.append(Plan(request, env, agent, sources))
    return plans


def describe(request: Request, plans: Sequence[Plan], *options: str) -> dict[str, Any]:
    """A run's config, which is all that its results depend on.

    `options` names further fields of the request to include.
    """
    first = plans[0]
    config: dict[str, Any] = {
        "kind": request.purpose,
        "env": first.env.spec.id,
        "agent": first.agent.name,
        **{name: getattr(request, name) for name in ("seed", *options)},
        "env_kwargs": first.env.resolved_kwargs(),
        "agent_kwargs": first.agent.settings,
        "wrappers": first.env.wrappers,
        "provenance": first.provenance,
    }
    if isinstance(request, TrainRequest):
        return config | first.sources.digests()
    checkpoints = filter(None, (plan.agent.checkpoint for plan in plans))
    return config | {
        "folds": None if first.fold is None else [plan.fold for plan in plans],
        "split": first.split,
        "env_kwargs": {k: v for k, v in first.env.resolved_kwargs().items() if k != "fold"},
        "agent_kwargs": {key: _by_content(value) for key, value in first.agent.settings.items()},
        "sample": first.agent.sample,
        "agent_state": first.agent.state_digest(),
        "checkpoints": [_identity(saved) for saved in checkpoints],
        "scores": first.metadata.get("scores", ()),
    }


def _identity(saved: Checkpoint) -> dict[str, Any]:
    identity = {"digest": saved.digest, "step": saved.step}
    return identity | ({"training": saved.training} if saved.training else {})


def _by_content(setting: Any) -> Any:
    """Replaces a file's path by its name and hash, so that it may move, but not change, in a run."""
    if isinstance(setting, str | os.PathLike) and os.path.isfile(path := user_path(setting)):
        return f"{path.name}{_HASHED}{file_digest(path)[:12]}"
    return setting


def names_a_file(setting: Any) -> bool:
    """Whether a config's value stands for a file, by its name and hash."""
    return isinstance(setting, str) and _HASHED in setting


def same_setting(was: Any, now: Any) -> bool:
    """Compares two values of a config. A file that exists only once, such as a log, was no input."""
    if isinstance(was, str) and isinstance(now, str) and names_a_file(was) != names_a_file(now):
        return len({os.path.basename(text.partition(_HASHED)[0]) for text in (was, now)}) == 1
    if {type(was), type(now)} == {int, float}:
        return bool(was == now)
    return json.dumps(was) == json.dumps(now)
