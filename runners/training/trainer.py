"""Trains an agent, and leaves a run folder with its checkpoints."""

import contextlib
import dataclasses
import hashlib
import json
import sys
from typing import Any

import gymnasium

from agents import registry
from agents.base import TrainingData
from agents.checkpoints import describe_spaces
from envs.benchmark import MissingSplit
from envs.core.errors import UserError, exit_is_a_failure
from envs.core.keywords import as_json, is_plain
from envs.core.progress import notify
from envs.core.storage import user_path
from envs.core.threads import thread_count
from runners.plan.cases import Cases, globals_restored
from runners.plan.code import code_digests
from runners.plan.planner import Plan, describe, plan_folds
from runners.plan.recipes import class_of
from runners.plan.request import TrainRequest, with_keywords
from runners.store.code_guard import CodeGuard
from runners.store.reader import HEADER, Run
from runners.store.writer import mark, open_run
from runners.training.episodes import TrainingRecorder
from runners.training.monitor import Monitor
from runners.training.validation import Validation

_EVALUATIONS = 5  # in a run, by default
_MACHINE_SETTINGS = ("device",)  # which a checkpoint does not pass on


@globals_restored()
@exit_is_a_failure()
def run_training(request: TrainRequest) -> Run:
    """Trains an agent, and stores its checkpoints in a run folder, as `physzoo train` does.

    The agent needs the methods `fit`, `save` and `load`. A mistake in the arguments raises
    `envs.UserError`.

    Returns:
        The finished `Run`. Pass its `path` to `evaluate` as `checkpoint`, to load the best checkpoint.
    """
    threads = thread_count(request.workers, "workers")
    _check_that_it_learns(request.agent)
    (plan,) = plan_folds(_with_its_tuning(request))
    if plan.split == "test":
        raise UserError("Training on the test split would spoil it. Use train or trainval.")
    learner, description = plan.new_agent(), _describe_checkpoints(plan)
    plan.exposure.recall(description["trained_on"])  # which may hold its base's
    validation = _validation(plan, description["trained_on"]["cases"], request.eval_episodes)
    steps = request.steps or registry.tuned_steps(plan.agent.agent_class, plan.env.spec.id)
    eval_every = request.eval_every or (steps and max(1, steps // _EVALUATIONS))
    config = describe(request, [plan], "eval_episodes") | {"steps": steps, "eval_every": eval_every}
    code = {"code": digests} if (digests := code_digests(request)) else {}
    settings = {"agent_kwargs": description["agent_kwargs"]} | code | plan.sources.base_recipe()
    description["recipe"] = _recipe(config | settings)
    with (
        open_run(request.out, config, plan.defaults(), resume=request.resume) as run,
        Monitor(
            run.path, learner, description, plan.exposure, validation, steps, eval_every
        ) as monitor,
    ):
        if not run.finished:
            CodeGuard(run, request)()
        description |= run.config.get("marks", {})
        if not monitor.restore():
            what = f"{plan.agent.name} on {plan.env.spec.id}"
            notify(f"Training {what} from step {monitor.step:,}, into {run.path}")
            if not validation:
                notify(
                    "No dev cases are left out of training, so only the last checkpoint is kept."
                )
            elif validation.cases.imbalance:
                notify(f"Warning: on dev, {validation.cases.imbalance}")

            def make_env(**kwargs: Any) -> gymnasium.Env:
                env = plan.exposure.watch(plan.env.make(**kwargs), kwargs)
                return plan.env.wrap(TrainingRecorder(env, monitor.log_episode, plan.fold))

            given = (steps, monitor.step, threads, plan.sources.demos, plan.sources.base)
            learner.fit(TrainingData(make_env, plan.fit_seed, *given), monitor)
            monitor.checkpoint(fitted=True)
        if _opened_the_test_split(plan, description["trained_on"]):
            notify("Warning: its fit had access to test cases. The run is marked seen_in_training.")
            mark(run, "seen_in_training")
        monitor.finish(run.config.get("marks", {}))
    return run


train = with_keywords("train", TrainRequest, run_training)


def _check_that_it_learns(agent: Any) -> None:
    name = registry.name_of(agent_class := class_of(agent))
    if not hasattr(agent_class, "fit"):
        raise UserError(f"{name} does not learn: it has no `fit`. Evaluate it with `physzoo eval`.")
    if not (hasattr(agent_class, "save") and hasattr(agent_class, "load")):
        raise UserError(f"Give {name} the methods save(folder) and load(folder), for checkpoints.")
    if isinstance(agent, agent_class):
        notify(f"Warning: a new {name} is trained, and not the one that was passed in.")


def _with_its_tuning(request: TrainRequest) -> TrainRequest:
    """Gives a resumed run the settings that it began with, even if they have been tuned since."""
    if not (request.resume and request.out and (user_path(request.out) / HEADER).exists()):
        return request
    config, agent_class = Run(user_path(request.out)).config, class_of(request.agent)
    if (config["kind"], config["agent"]) != ("train", registry.name_of(agent_class)):
        return request
    began = registry.default_settings(agent_class) | config["agent_kwargs"]
    # A setting may also have been tuned then, and not now.
    names = began if config["agent"] in registry.AGENTS else ()
    kept = {name: began[name] for name in names if name not in _MACHINE_SETTINGS}
    return dataclasses.replace(request, agent_kwargs=kept | dict(request.agent_kwargs or {}))


def _describe_checkpoints(plan: Plan) -> dict[str, Any]:
    """What every checkpoint of the run says about itself."""
    not_passed_on, settings = {"fold", "split", *plan.training_kwargs}, plan.agent.settings
    # An evaluation derives these env keywords again, from the agent's settings there.
    wanted = plan.agent.wanted_env_kwargs()
    not_passed_on |= {key for key in wanted if as_json(plan.env.kwargs.get(key)) == wanted[key]}
    keywords = {k: v for k, v in plan.env.kwargs.items() if k not in not_passed_on}
    with plan.env.make_wrapped() as env:
        plan.sources.check_spaces(env)
        description = {
            "agent": plan.agent.name,
            "agent_kwargs": {k: v for k, v in settings.items() if k not in _MACHINE_SETTINGS},
            "env": plan.env.spec.id,
            "env_kwargs": {k: v for k, v in keywords.items() if is_plain(v)},
            "env_kwargs_left_out": [k for k, v in keywords.items() if not is_plain(v)],
            "fold": plan.fold,
            "split": plan.split,
            "seed": plan.seed,
            "wrappers": plan.env.wrappers,
            "spaces": describe_spaces(env),
            "command": ["python", *sys.orig_argv[1:]],
            "trained_on": plan.sources.trained_on(case.name for case in plan.cases.listed or ()),
        }
    return dict(as_json(description))


def _opened_the_test_split(plan: Plan, trained_on: dict[str, Any]) -> bool:
    if plan.split is None or "opened" not in plan.exposure.added_to(trained_on):
        return False
    with contextlib.suppress(MissingSplit), plan.env.make(split="test") as env:
        return bool(plan.exposure.among(Cases(env, "eval", plan.seed, plan.fold), "test"))
    return False


def _recipe(config: dict[str, Any]) -> str:
    """A hash that trainings share if they differ only in their seed."""
    text = json.dumps(as_json(config | {"seed": None}), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _validation(plan: Plan, trained_on: list[str], episodes: int | None) -> Validation | None:
    """The evaluation on dev. It is None if there are no dev cases, or the agent learns from them."""
    dev = plan.env if plan.split is None else plan.env.with_kwargs(split="dev")
    try:
        with dev.make() as env:
            cases = Cases(env, "train", plan.seed, plan.fold, episodes)
    except MissingSplit:
        return None
    if not set(trained_on).isdisjoint(case.name for case in cases):
        return None
    return Validation(plan.agent, dev, cases, plan.metadata.get("scores", ()))
