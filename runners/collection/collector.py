"""Collects an agent's episodes into a dataset."""

import functools
import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import h5py

from agents.demonstrations.layout import FOLDER
from envs.core.errors import RunFailed, UserError, exit_is_a_failure
from envs.core.progress import counted, notify, progress
from runners.collection.demonstrations import PARTS, DemonstrationRecorder
from runners.datasets.metadata import describe_dataset
from runners.datasets.writer import new_dataset
from runners.plan.cases import Case, Key, globals_restored
from runners.plan.planner import Plan, describe, plan_folds
from runners.plan.request import CollectRequest, with_keywords
from runners.rollout.loop import Job
from runners.store.code_guard import CodeGuard
from runners.store.episode_log import EpisodeLog
from runners.store.reader import Episode, Run, key_of, lacks_its_verdict
from runners.store.summary import summarize
from runners.store.transcripts import model_usage, storing_calls
from runners.store.writer import open_run, write_summary
from runners.workers.executor import Executor

_FAILURES_TO_STOP = 50  # at the start, with no success
_ROUND = 1000  # the most cases listed at a time
_OPTIONS = ("episodes", "repeats", "noise", "keep_failed", "timeout", "num_envs")


@globals_restored()
@exit_is_a_failure()
def run_collection(request: CollectRequest) -> Run:
    """Stores an agent's episodes as demonstrations in a Minari dataset, as `physzoo collect` does.

    The same episodes are kept with any number of workers. `agent` may also be an object that you
    have built and fitted. A mistake in the arguments raises `envs.UserError`.

    Returns:
        The finished `Run`. Pass its `path` to `train_agent` as `demos`. Its `summary["kept"]` is the
        number of episodes in the dataset.
    """
    plan, *others = plan_folds(request)
    if others:
        raise UserError("A dataset is of one fold. Collect each into a folder of its own.")
    marks, metadata = _check(request, plan)
    wanted = request.episodes or len(plan.cases)
    config: dict[str, Any] = describe(request, [plan], *_OPTIONS) | {"marks": marks}
    with (
        Executor(request.workers, request.ray, request.timeout, plan.env.kwargs.values()) as where,
        open_run(request.out, config, plan.defaults(), resume=request.resume) as run,
    ):
        path, log, have = run.path, EpisodeLog(run.path, [plan.cases]), set[Key]()
        for episode in filter(_is_kept, run.episodes):
            usable = (path / episode["part"]).exists() and not lacks_its_verdict(episode)
            if usable or (path / FOLDER).exists():
                have.add(key_of(episode))
            else:
                log.forget(key_of(episode))
        if len(have) < wanted and not run.finished:
            (guard := CodeGuard(run, request))()
            where.before_each_worker(guard)
        asked = f"{counted(wanted, 'episode')} of {plan.agent.name} on {config['env']}"
        notify(f"Collecting {asked}, into {path}")
        recorder = functools.partial(DemonstrationRecorder, request.noise, request.keep_failed)
        job = Job(plan.env, plan.fitted_agent(), request.num_envs, recorder, keeps_calls=True)
        with progress("Episodes kept", wanted, len(have)) as advance:
            attempts = _play(where, job, iter(plan.cases), wanted, log, advance)
        kept = list(filter(_is_kept, attempts))
        if len(kept) < wanted:
            notify(f"Warning: the split has no more cases, and gave {len(kept):,} of {wanted:,}.")
        if not (path / FOLDER).exists():
            _join(path, metadata, kept)
        log.put_in_order(itertools.islice(plan.cases, len(attempts)))
        shutil.rmtree(path / PARTS, ignore_errors=True)
        figures = summarize(attempts, config["scores"], ()) | {"kept": len(kept)}
        write_summary(path, figures | run.config["marks"] | model_usage(path))
    return run


collect = with_keywords("collect", CollectRequest, run_collection)


def _check(request: CollectRequest, plan: Plan) -> tuple[dict[str, bool], dict[str, Any]]:
    """Refuses what cannot be collected. Returns the agent's marks, and the dataset's metadata."""
    marks = plan.check_agent(request.num_envs)
    if marks["online"]:
        raise UserError(
            "An online agent's episodes depend on their order. Collect with online=false."
        )
    with plan.env.make_wrapped() as env:
        space = env.action_space
        metadata = describe_dataset(env, plan.agent.name, plan.env.wrappers)
    if request.noise and not (isinstance(space, gymnasium.spaces.Box) and space.is_bounded()):
        raise UserError("--noise needs continuous actions with bounds. Leave it out.")
    if plan.cases.listed is None and request.repeats > 1:
        raise UserError("This env has no list of cases to repeat. Ask for more --episodes.")
    if plan.cases.listed is None and request.episodes is None:
        raise UserError(f"{plan.env.spec.id} has no list of cases. Say how many with --episodes.")
    return marks, metadata


def _is_kept(episode: Episode) -> bool:
    return bool(episode.get("kept"))


def _play(
    executor: Executor,
    job: Job,
    cases: Iterator[Case],
    wanted: int,
    log: EpisodeLog,
    advance: Callable[[int], None],
) -> list[Episode]:
    """Each round tries only as many as are missing, so that none is played in vain."""
    tried: list[Case] = []
    kept = 0
    while True:
        most = _ROUND if kept else _FAILURES_TO_STOP - len(tried)
        if not (listed := list(itertools.islice(cases, min(wanted - kept, most)))):
            break
        for episode in storing_calls(log.folder, executor.run(job, log.missing(listed))):
            log.append(episode)
            advance(_is_kept(episode))
        tried += listed
        kept += sum(map(_is_kept, log.read(listed)))
    log.check_that_some_worked()
    if not kept:
        raise RunFailed(
            f"The agent succeeded in none of {len(tried)} episodes. Use a better agent or less "
            "--noise, or add --keep-failed, with another --out."
        )
    return list(log.read(tried))


def _join(path: Path, metadata: Mapping[str, Any], kept: Iterable[Episode]) -> None:
    for left_over in path.glob(f".{FOLDER}-*"):  # from a kill in the middle of this
        shutil.rmtree(left_over)
    advice = "What was collected is kept. Make room, and run the same command with --resume."
    with new_dataset(path, metadata, advice) as dataset:
        for episode in kept:
            with h5py.File(path / episode["part"], "r") as part:
                dataset.copy(part["episode"])
