"""Sets up a stored run's env and agent again. What a run names is never imported on its word alone."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium

from agents.checkpoints import Checkpoint, pretrained_path
from agents.registry import AGENTS, find_agent
from envs.benchmark import ATTEMPT_LOG, Benchmark, Drawable
from envs.core.errors import UserError
from envs.core.keywords import as_json, reference_in
from envs.core.progress import warn_once
from runners.plan.cases import Case
from runners.plan.planner import names_a_file, plan_folds
from runners.plan.recipes import EnvRecipe
from runners.plan.request import EvalRequest
from runners.store.reader import Episode, Run
from runners.store.writer import read_header


class RestoredRun:
    """A stored evaluation's env and agent. The other arguments override what `run` stored."""

    def __init__(
        self,
        run: Run,
        env: str | None = None,
        agent: str | None = None,
        checkpoint: Path | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        agent_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        self._run, self._config, self._agent, self._checkpoint = run, run.config, agent, checkpoint
        self._env = env or str(self._config["env"])
        advice = "add --env module:Id to `physzoo show`."
        if env is None and self._env not in gymnasium.registry:
            raise UserError(f"{run.path} is of an env of your own. To import that, {advice}")
        self._named = EnvRecipe.named(self._env)
        if self._named.spec.id != self._config["env"]:
            raise UserError(f"{run.path} is of another env than {env}. Leave out --env.")
        defaults = as_json(self._named.defaults())
        given = {k: v for k, v in self._stored("env").items() if defaults.get(k, ...) != v}
        for key in given.keys() - (env_kwargs or {}).keys():
            if env is None and _has_reference(given[key]):
                raise UserError(
                    f"The keyword {key} of {run.path} names code, or an object that the run does not "
                    f"hold. Give it again with --env-kwargs, or {advice}"
                )
        self._kwargs = {**given, **(env_kwargs or {})}
        self._settings = dict(agent_kwargs or {})
        self._wants_scores = bool(agent or checkpoint or agent_kwargs)
        self._scorer = functools.lru_cache(1)(self._fitted_scorer)

    @contextmanager
    def env_at(self, episode: Episode, filmed: bool = False) -> Iterator[gymnasium.Env]:
        """The run's env, reset as it was for that episode."""
        fold = {} if episode["fold"] is None else {"fold": episode["fold"]}
        try:
            made = self._named.with_kwargs(**self._kwargs | fold).make(filmed=filmed)
        except UserError as error:
            raise UserError(
                f"{error} A run's paths start at the folder where it was evaluated, and "
                "`physzoo show --env-kwargs` replaces them."
            ) from None
        with made as env:
            options = None
            if isinstance(core := env.unwrapped, Benchmark):
                if core.provenance().get("tasks") != self._config.get("provenance", {}).get(
                    "tasks"
                ):
                    raise UserError(f"The tasks of {self._run.path} have changed. Restore them.")
                listed = {case.name: case.options for case in core.list_cases()}
                if (options := listed.get(episode["case"])) is None:
                    raise UserError(f"The env has no case {episode['case']!r}. Check its keywords.")
            env.reset(seed=episode["seed"], options=options)
            yield env

    def drawing(self, episode: Episode) -> bytes | None:
        """The env's own picture of an episode, or None if the env draws none."""
        with self.env_at(episode) as env:
            if not isinstance(core := env.unwrapped, Drawable):
                return None
            if ATTEMPT_LOG not in episode:
                warn_once(
                    "The run did not store this case's attempts. To see them, evaluate again."
                )
            return core.draw_episode(episode.get(ATTEMPT_LOG, ""), self._scorer(episode["fold"]))

    def _fitted_scorer(self, fold: int | None) -> Any:
        """The agent, if it scores actions and can be restored as it was evaluated."""
        name = self._agent or str(self._config["agent"])
        if not (self._agent or name in AGENTS) or not hasattr(find_agent(name), "score_actions"):
            if self._wants_scores:
                raise UserError(f"{name} scores no actions. Leave out the flags for an agent.")
            return None
        try:
            request = EvalRequest(
                self._env,
                name,
                env_kwargs=self._kwargs,
                agent_kwargs=self._agent_kwargs(),
                fold=fold,
                seed=self._config["seed"],
                checkpoint=self._find_checkpoint(name, fold),
            )
            return plan_folds(request)[0].fitted_agent()
        except UserError as error:
            if self._wants_scores:
                raise
            warn_once(f"The scores of {name} are not drawn. {error}")
            return None

    def _find_checkpoint(self, name: str, fold: int | None) -> Path | None:
        if not (saved := self._config.get("checkpoints")):
            return None
        place = (self._config["folds"] or [None]).index(fold)
        was_at = read_header(self._run).get("checkpoint_paths", [])[place : place + 1]
        paths = [*map(Path, was_at), pretrained_path(name, self._named.spec.id, fold)]
        for path in [self._checkpoint] if self._checkpoint else filter(Path.exists, paths):
            if Checkpoint(path).digest == saved[place]["digest"]:
                return path
        raise UserError("Name the checkpoint that it evaluated, with `physzoo show --checkpoint`.")

    def _agent_kwargs(self) -> dict[str, Any]:
        stored = self._stored("agent")
        settings = stored | ({"device": "auto"} if "device" in stored else {}) | self._settings
        for key, value in settings.items():
            if names_a_file(value):
                raise UserError(
                    f"Its {key} was {value}. Name that, with `physzoo show --agent-kwargs {key}=FILE`."
                )
        return settings

    def _stored(self, owner: str) -> dict[str, Any]:
        return dict(self._config.get(f"{owner}_kwargs", {}))


def _has_reference(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_reference, value.values() if isinstance(value, dict) else value))
    return reference_in(value) is not None


def case_of(episode: Episode) -> Case:
    """Enough of an episode's case to find its files."""
    return Case(episode["fold"], episode["case"], episode["repeat"], episode["seed"])
