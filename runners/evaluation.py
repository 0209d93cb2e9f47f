"""Evaluates an agent on an env, and leaves a run folder."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from envs.benchmark import Benchmark
from envs.errors import UserError, check_choice, check_integer
from envs.progress import notify, progress
from runners import videos as filming
from runners.cases import Case, list_cases
from runners.env_recipe import EnvRecipe, Wrapper
from runners.job import Job
from runners.plan import AgentRecipe, FoldPlan, choose, parse_folds
from runners.pool import Pool
from runners.recording import Episode
from runners.run_store import Run, RunWriter, key_of, open_run
from runners.seeding import globals_restored, seed_globals
from runners.summary import summarize
from runners.tensorboard_log import write_scalars

MAX_EPISODES = 1_000_000
MAX_WORKERS = 256
_ERRORS_TO_STOP = 10  # at the start of a run, with no episode that worked


@globals_restored()
def evaluate(
    env: str,
    agent: Any,
    *,
    fold: int | str | Iterable[int] | None = None,
    split: str | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    timeout: float | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    agent_kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[str | Wrapper] = (),
    allow_seen: bool = False,
    videos: int = 0,
    video_format: str = "gif",
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Run:
    """Does what `python -m runners.eval` does, with the same options, and returns the run.

    `agent` is a name, `module:Class`, a class, or an agent that is already built and fitted. Without
    `workers` or `timeout`, episodes run in this process, where a debugger can reach them.
    """
    _check_options(episodes, seed, workers, timeout, videos, video_format)
    if resume and out is None:
        raise UserError("--resume needs --out, to say which run.")
    recipe, player = EnvRecipe.named(env, wrappers), AgentRecipe.of(agent, agent_kwargs or {})
    wanted = getattr(player.agent_class, "env_kwargs", {})
    recipe = recipe.with_kwargs(**{key: wanted[key] for key in wanted if recipe.takes(key)})
    recipe = recipe.with_kwargs(**env_kwargs or {})
    if (split := choose(recipe, "split", split, "test")) is not None:
        recipe = recipe.with_kwargs(split=split)
    folds = None if (fold := choose(recipe, "fold", fold, 0)) is None else parse_folds(fold)
    plans = [_plan(recipe, each, seed, episodes) for each in folds or [None]]  # type: ignore[list-item]
    marks = {"seen_in_training": _seen_in_training(player, plans, allow_seen)}
    trial = player.make(plans[0].recipe)  # which refuses an env that it cannot serve
    marks |= {name: bool(getattr(trial, name, False)) for name in ("privileged", "online")}
    if marks["online"] and (workers or 1) > 1:
        raise UserError("An online agent runs its cases in order. Use --workers 1.")
    scores, provenance = _inspect(plans[0].recipe, filmed=videos > 0)

    config = {
        "env": recipe.spec.id,
        "agent": player.name,
        "folds": folds,
        "split": split,
        "episodes": episodes,
        "seed": seed,
        "timeout": timeout,
        "env_kwargs": {k: v for k, v in recipe.resolved_kwargs().items() if k != "fold"},
        "agent_kwargs": player.settings,
        "agent_state": player.state_digest(),
        "wrappers": recipe.wrappers,
        "provenance": provenance,
    }
    path = _new_folder(recipe.spec.id, player.name) if out is None else Path(out).expanduser()
    cases = [case for plan in plans for case in plan.cases]
    filmed = frozenset(case.key for case in cases[:videos])
    with open_run(path, config, resume=resume) as writer, contextlib.ExitStack() as stack:
        play: Callable[[Job, Sequence[Case]], Iterator[Episode]] = Job.run
        if workers or timeout:
            play = stack.enter_context(contextlib.closing(Pool(workers or 1, timeout))).run
        done = {key_of(episode): episode for episode in writer.run.episodes}
        if resume:
            notify(f"Resuming with {len(done):,} episodes done. Those are not run or filmed again.")
        notify(f"Evaluating {player.name} on {len(cases):,} cases of {recipe.spec.id}, into {path}")
        for plan in plans:
            if missing := [case for case in plan.cases if case.key not in done]:
                # An online agent must see its earlier cases again, to be what it was.
                pending = plan.cases if marks["online"] else missing
                fitted = _fitted(player, plan, seed)
                job = Job(plan.recipe, fitted, filmed, path.absolute() / "videos", video_format)
                _store(play(job, pending), writer, done, plan, len(pending))
        ordered = [done[case.key] for case in cases]
        summary = summarize(ordered, scores, cases[0].labels) | marks
        write_scalars(path / "tensorboard", ordered, summary)
        writer.finish(ordered, summary)
    return writer.run


class AllEpisodesFailed(RuntimeError):
    pass


def _check_options(
    episodes: int | None,
    seed: int,
    workers: int | None,
    timeout: float | None,
    videos: int,
    video_format: str,
) -> None:
    check_integer("seed", seed, 0)
    check_integer("videos", videos, 0)
    check_choice("video format", video_format, filming.FORMATS)
    if episodes is not None:
        check_integer("episodes", episodes, 1, MAX_EPISODES)
    if workers is not None:
        check_integer("workers", workers, 1, MAX_WORKERS)
    if timeout is not None and not timeout > 0:
        raise UserError(f"timeout must be a positive number of seconds, not {timeout!r}.")


def _plan(recipe: EnvRecipe, fold: int | None, seed: int, episodes: int | None) -> FoldPlan:
    if fold is not None:
        recipe = recipe.with_kwargs(fold=fold)
    with recipe.make() as env:
        changes = env.unwrapped.training_kwargs() if isinstance(env.unwrapped, Benchmark) else {}
        cases = list_cases(env, "eval", int(seed), fold, episodes)
    return FoldPlan(fold, recipe, cases, recipe.with_kwargs(**changes))


def _seen_in_training(player: AgentRecipe, plans: Sequence[FoldPlan], allowed: bool) -> bool | None:
    """None where the user fitted the agent, on who knows what."""
    if not player.learns:
        return False
    if player.instance is not None:
        if len(plans) > 1 and not allowed:
            raise UserError(
                "Folds overlap, so one fitted agent has seen the test tasks of the others. "
                "Pass its class or name, to have it fitted on each, or evaluate one fold."
            )
        return True if len(plans) > 1 else None
    if not getattr(player.agent_class, "fits_in_seconds", True):
        raise UserError(f"{player.name} takes long to fit. Pass it to runners.evaluate fitted.")
    seen = [case for plan in plans for case in plan.seen_in_training()]
    if seen and not allowed:
        raise UserError(
            f"{player.name} would be evaluated on {len(seen):,} cases that it learns from, such as "
            f"{seen[0].name}. Use the dev or test split, or add --allow-seen."
        )
    return bool(seen)


def _inspect(recipe: EnvRecipe, *, filmed: bool) -> tuple[Sequence[str], dict[str, Any]]:
    """The names of the env's scores, and its provenance."""
    with recipe.make(filmed=filmed) as env:
        if filmed:
            env.reset(seed=0)
            filming.render(env)
        provenance = env.unwrapped.provenance() if isinstance(env.unwrapped, Benchmark) else {}
    return env.metadata.get("scores", ()), provenance


def _fitted(player: AgentRecipe, plan: FoldPlan, seed: int) -> Any:
    data = plan.training_data(int(seed))
    seed_globals(data.seed)
    agent = player.make(plan.recipe)
    if player.learns and player.instance is None:
        agent.fit(data, lambda steps, figures: None)
    return agent


def _store(
    episodes: Iterator[Episode],
    writer: RunWriter,
    done: dict[Any, Episode],
    plan: FoldPlan,
    count: int,
) -> None:
    """Errors are held back until an episode works, so that a broken agent leaves a run that resumes."""
    label, total = "Episodes" if plan.fold is None else f"Fold {plan.fold}", len(plan.cases)
    held: list[Episode] = []
    with progress(label, total, total - count) as advance, contextlib.closing(episodes):  # type: ignore[type-var]
        for episode in episodes:
            advance()
            if key_of(episode) not in done:
                held.append(episode)
            if not done and episode["outcome"] == "error":
                if len(held) == min(_ERRORS_TO_STOP, count):
                    raise AllEpisodesFailed(
                        f"The first {len(held)} episodes failed: {episode['error']}"
                    )
                continue
            while held:
                writer.append(held[0])
                done[key_of(held[0])] = held[0]
                del held[0]


def _new_folder(env_id: str, agent: str) -> Path:
    name = re.sub(r"[^\w-]+", "-", f"{env_id}-{agent}-{datetime.now():%Y%m%d-%H%M%S}")
    copy = 1
    while True:
        path = Path("runs", name if copy == 1 else f"{name}-{copy}")
        try:
            path.mkdir(parents=True)
            return path
        except FileExistsError:
            copy += 1
        except OSError as error:
            raise UserError(
                f"Cannot make {path}: {error.strerror}. Choose a folder with --out."
            ) from None
