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
from runners.cases import Case
from runners.env_recipe import EnvRecipe, Wrapper
from runners.job import Job
from runners.plan import FoldPlan, plan_folds
from runners.pool import Pool
from runners.recording import Episode
from runners.run_store import Run, RunWriter, key_of, open_run
from runners.seeding import globals_restored
from runners.summary import summarize
from runners.tensorboard_log import write_scalars

MAX_EPISODES = 1_000_000
MAX_WORKERS = 256
DIAGNOSED = 50  # cases of each fold
_ERRORS_TO_STOP = 10  # at the start of a run, with no episode that worked


@globals_restored()
def evaluate(
    env: str,
    agent: Any,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    pretrained: bool = False,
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
    diagnose: int = DIAGNOSED,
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
    check_integer("diagnose", diagnose, 0)
    diagnose = 0 if timeout else diagnose  # they would count against an episode's time
    plans = plan_folds(
        EnvRecipe.named(env, wrappers),
        agent,
        fold=fold,
        split=split,
        episodes=episodes,
        seed=int(seed),
        env_kwargs=env_kwargs or {},
        agent_kwargs=agent_kwargs or {},
        checkpoint=None if checkpoint is None else os.fspath(checkpoint),
        pretrained=pretrained,
    )
    recipe, player = plans[0].recipe, plans[0].player
    trial = player.make(recipe)  # which refuses an env that it cannot serve
    marks = {"seen_in_training": _seen_in_training(plans, allow_seen)}
    marks |= {name: bool(getattr(trial, name, False)) for name in ("privileged", "online")}
    if marks["online"] and (workers or 1) > 1:
        raise UserError("An online agent runs its cases in order. Use --workers 1.")
    scores, provenance = _inspect(recipe, filmed=videos > 0)

    config = {
        "kind": "eval",
        "env": recipe.spec.id,
        "agent": player.name,
        "folds": None if plans[0].fold is None else [plan.fold for plan in plans],
        "split": recipe.kwargs.get("split"),
        "episodes": episodes,
        "seed": seed,
        "timeout": timeout,
        "env_kwargs": {k: v for k, v in recipe.resolved_kwargs().items() if k != "fold"},
        "agent_kwargs": player.settings,
        "agent_state": player.state_digest(),
        "checkpoints": [
            {"digest": saved.digest, "step": saved.config["step"]}
            for plan in plans
            if (saved := plan.player.checkpoint)
        ],
        "diagnose": diagnose,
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
                diagnosed = frozenset(case.key for case in plan.cases[:diagnose])
                plan.announce_checkpoint()
                fitted, folder = plan.fitted_agent(int(seed)), path.absolute() / "videos"
                job = Job(plan.recipe, fitted, diagnosed, filmed, folder, video_format)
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


def _seen_in_training(plans: Sequence[FoldPlan], allowed: bool) -> bool | None:
    """None where the user fitted the agent, on who knows what."""
    player = plans[0].player
    if player.instance is not None and hasattr(player.instance, "fit"):
        if len(plans) > 1 and not allowed:
            raise UserError(
                "Folds overlap, so one fitted agent has seen the test tasks of the others. "
                "Pass its class or name, to have it fitted on each, or evaluate one fold."
            )
        return True if len(plans) > 1 else None
    if player.needs_fitting and not getattr(player.agent_class, "fits_in_seconds", True):
        raise UserError(
            f"{player.name} takes minutes to train. Add --pretrained for a shipped checkpoint, or "
            "--checkpoint for one from `python -m runners.train`."
        )
    seen = [case for plan in plans for case in plan.seen_in_training()]
    if seen and not allowed:
        raise UserError(
            f"{player.name} would be evaluated on {len(seen):,} cases that it learns from, such as "
            f"{seen[0].name}. Use a fold and split that it is not trained on, or add --allow-seen."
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
