"""Evaluates an agent on an env, and leaves a run folder."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from envs.core.errors import UserError, exit_is_a_failure
from envs.core.progress import counted, notify, progress
from runners.evaluation.checkpoint_series import evaluate_each
from runners.evaluation.failures import Failures
from runners.evaluation.illustrations import illustrate
from runners.media.videos import render
from runners.plan.cases import Case, globals_restored
from runners.plan.planner import Plan, describe, plan_folds
from runners.plan.request import EvalRequest, with_keywords
from runners.rollout.loop import Job
from runners.rollout.recorders import StepLog
from runners.store.code_guard import CodeGuard
from runners.store.episode_log import EpisodeLog
from runners.store.figures import outcome_of
from runners.store.reader import SUMMARY, Run, key_of, lacks_its_verdict
from runners.store.summary import summarize
from runners.store.transcripts import model_usage, storing_calls
from runners.store.writer import amend, mark, open_run, read_header, write_summary
from runners.workers.executor import Executor


@globals_restored()
@exit_is_a_failure()
def run_evaluation(request: EvalRequest) -> Run:
    """Evaluates an agent on an env, and stores the results in a run folder, as `physzoo eval` does.

    `agent` may also be an object that you have built and fitted. Such an object serves one fold,
    since one fold's test tasks are another's training tasks. Without `workers`, `ray` or `timeout`,
    episodes run in this process, where a debugger can reach them. A mistake in the arguments raises
    `envs.UserError`.

    Returns:
        The finished `Run`. Its `summary` holds the scores, and its `episodes` a dict for each episode.
    """
    if request.all_checkpoints or request.follow:
        return evaluate_each(run_evaluation, request)
    plans = plan_folds(request)
    first, steps = plans[0], request.log_steps or ()
    marks = _check(request, plans)
    logged = (*first.metadata.get("curves", ()), *([steps] if isinstance(steps, str) else steps))
    diagnose = 0 if request.timeout else request.diagnose  # or they would count as episode time
    config = describe(request, plans, "episodes", "repeats", "num_envs", "timeout", "stop_if_stuck")
    config |= {"marks": marks, "diagnose": diagnose, "log_steps": logged}
    read = first.agent.wanted_env_kwargs()  # what the agent reads does change its score
    incidental = [key for key in first.metadata.get("incidental", ()) if key not in read]
    config |= {"incidental": incidental, "labels": first.cases.labels}
    job = Job(
        first.env,
        None,
        request.num_envs,
        step_recorder=functools.partial(StepLog, logged) if logged else None,
        stop_if_stuck=request.stop_if_stuck,
        filmed=frozenset(case.key for case in itertools.islice(_all_cases(plans), request.videos)),
        video_format=request.video_format,
        keeps_failures=True,
        keeps_calls=True,
    )
    with (
        Executor(request.workers, request.ray, request.timeout, first.env.kwargs.values()) as where,
        open_run(
            request.out,
            config,
            first.defaults(),
            resume=request.resume or request.retry_errors,
            may_change=("timeout", "diagnose") if request.retry_errors else (),
        ) as run,
    ):
        log, guard = _open_log(run, plans), CodeGuard(run, request)
        if request.retry_errors:
            log = _without_errors(run, plans, log, guard, config)
        if log.count:
            done = counted(log.count, "episode")
            notify(f"Resuming with {done} done. Those are not run or filmed again.")
        total = counted(sum(len(plan.cases) for plan in plans), "case")
        notify(f"Evaluating {first.agent.name} on {total} of {first.env.spec.id}, into {run.path}")
        if first.cases.imbalance:
            notify(f"Warning: {first.cases.imbalance}")
        failures = Failures(plans, log, request.failure_videos)
        if unfinished := [plan for plan in plans if any(log.missing(plan.cases))]:
            guard()
            where.before_each_worker(guard)
            if paths := [
                str(p.agent.checkpoint.path.absolute()) for p in plans if p.agent.checkpoint
            ]:
                amend(run, {}, checkpoint_paths=paths)
        for plan in unfinished:
            diagnosed = frozenset(case.key for case in itertools.islice(plan.cases, diagnose))
            agent = _fitted_agent(run, plan)
            job = dataclasses.replace(job, env=plan.env, agent=agent, diagnosed=diagnosed)
            _play(where, job, plan, log, failures, in_order=bool(marks["online"]))
        if not run.finished:
            failures.drop_spare_actions()
        failures.film(where, job)
        summary = summarize(log.read(_all_cases(plans)), config["scores"], config["labels"])
        log.put_in_order(_all_cases(plans))
        illustrate(run.path, summary, max((c["step"] for c in config["checkpoints"]), default=0))
        retries = {key: value for key, value in read_header(run).items() if key == "retries"}
        write_summary(run.path, summary | run.config["marks"] | retries | model_usage(run.path))
    return run


evaluate = with_keywords("evaluate", EvalRequest, run_evaluation)


def _all_cases(plans: Sequence[Plan]) -> Iterator[Case]:
    return (case for plan in plans for case in plan.cases)


def _check(request: EvalRequest, plans: Sequence[Plan]) -> dict[str, bool | None]:
    """Refuses what cannot be played or filmed. Returns the run's marks, such as `privileged`."""
    marks = plans[0].check_agent(request.num_envs)
    seen = _seen(plans, request.allow_seen)
    spread = request.workers not in (None, 1) or request.ray
    if marks["online"] and (spread or request.retry_errors):
        raise UserError(
            "An online agent runs its cases once, in order. Use --workers 1, with no --ray or "
            "--retry-errors."
        )
    if request.videos or request.failure_videos:
        env = plans[0].env.make(filmed=True)
        with plans[0].env.wrap(env):  # a wrapper may take over the drawing
            env.reset(seed=0)
            render(env)
    return {**marks, "seen_in_training": seen}


def _seen(plans: Sequence[Plan], allowed: bool) -> bool | None:
    """Whether the agent learned from an evaluated case. It is None if its training is unknown."""
    agent = plans[0].agent
    if agent.instance is not None and hasattr(agent.instance, "fit"):
        if len(plans) > 1 and not allowed:
            raise UserError(
                "Folds overlap, so one fitted agent has seen the test tasks of the others. "
                "Pass its class or name, to have it fitted on each, or evaluate one fold."
            )
        return True if len(plans) > 1 else None
    if agent.checkpoint and not agent.checkpoint.knows_its_training:
        return None
    seen = [case for plan in plans for case in plan.seen_in_training()]
    if seen and not allowed:
        raise UserError(
            f"{agent.name} would be evaluated on {len(seen):,} cases that it learns from, such as "
            f"{seen[0].name}. Use a fold and split that it is not trained on, or add --allow-seen."
        )
    return bool(seen)


def _open_log(run: Run, plans: Sequence[Plan]) -> EpisodeLog:
    log = EpisodeLog(run.path, (plan.cases for plan in plans))
    if not run.finished:
        for episode in filter(lacks_its_verdict, log.read(_all_cases(plans))):
            log.forget(key_of(episode))
    return log


def _without_errors(
    run: Run, plans: Sequence[Plan], log: EpisodeLog, guard: CodeGuard, config: Mapping[str, Any]
) -> EpisodeLog:
    """Drops the error episodes from the log. The run records that, as a second try is an advantage."""
    errors = [key_of(e) for e in log.read(_all_cases(plans)) if outcome_of(e) == "error"]
    if errors:
        guard()
        notify(f"Playing {counted(len(errors), 'error episode')} again.")
        (run.path / SUMMARY).unlink(missing_ok=True)
    if run.finished:
        return log
    retries = read_header(run).get("retries", [])
    if errors or run.config["timeout"] != config["timeout"]:
        retries.append({"episodes": len(errors), "timeout": run.config["timeout"]})
        amend(run, {key: config[key] for key in ("timeout", "diagnose")}, retries=retries)
    for key in errors:
        log.forget(key)
    log.put_in_order(_all_cases(plans))
    return _open_log(run, plans)


def _fitted_agent(run: Run, plan: Plan) -> Any:
    agent = plan.fitted_agent()
    seen = plan.exposure.among(plan.cases, plan.split)
    if seen and not run.config["marks"].get("seen_in_training"):
        notify(
            f"Warning: the fit of {plan.agent.name} had access to {len(seen):,} of the cases that it "
            f"is evaluated on, such as {seen[0].name}. The run is marked seen_in_training."
        )
        mark(run, "seen_in_training")
    if plan.agent.checkpoint and plan.agent.checkpoint.config.get("code_changed"):
        mark(run, "code_changed")
    return agent


def _play(
    executor: Executor, job: Job, plan: Plan, log: EpisodeLog, failures: Failures, *, in_order: bool
) -> None:
    # An online agent must see its earlier cases again, to be what it was.
    pending, total = plan.cases if in_order else log.missing(plan.cases), len(plan.cases)
    done = 0 if in_order else total - sum(1 for _ in log.missing(plan.cases))
    with progress("Episodes" if plan.fold is None else f"Fold {plan.fold}", total, done) as advance:
        for episode in storing_calls(log.folder, executor.run(job, pending)):
            if key_of(episode) not in log:
                log.append(failures.without_spare_actions(episode))
            advance()
    log.check_that_some_worked()
