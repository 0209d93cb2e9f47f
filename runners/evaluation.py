"""Evaluates an agent on an env, and leaves a run folder."""

import contextlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from envs.errors import UserError, check_choice, check_integer
from envs.progress import notify, progress
from runners import videos as filming
from runners.cases import Case
from runners.env_recipe import EnvRecipe, Wrapper
from runners.job import Job
from runners.plan import FoldPlan, describe_plans, plan_folds
from runners.playing import Stage, check_options
from runners.run_store import Run, open_run
from runners.seeding import globals_restored
from runners.summary import summarize
from runners.tape import StepLog
from runners.tensorboard_log import write_scalars

DIAGNOSED = 50  # cases of each fold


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
    stop_if_stuck: bool = False,
    log_steps: Sequence[str] = (),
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
    check_options(episodes, seed, workers, timeout)
    check_integer("videos", videos, 0)
    check_choice("video format", video_format, filming.FORMATS)
    log_steps = [log_steps] if isinstance(log_steps, str) else log_steps
    if resume and out is None:
        raise UserError("--resume needs --out, to say which run.")
    check_integer("diagnose", diagnose, 0)
    diagnose = 0 if timeout else diagnose  # they would count against an episode's time
    plans = plan_folds(
        EnvRecipe.named(env, wrappers),
        agent,
        fold=fold,
        split=split,
        usual_split="test",
        episodes=episodes,
        seed=int(seed),
        env_kwargs=env_kwargs or {},
        agent_kwargs=agent_kwargs or {},
        checkpoint=checkpoint,
        pretrained=pretrained,
    )
    recipe, player = plans[0].recipe, plans[0].player
    trial = player.make(recipe)  # which refuses an env that it cannot serve
    marks = {"seen_in_training": _seen_in_training(plans, allow_seen)}
    marks |= {name: bool(getattr(trial, name, False)) for name in ("privileged", "online")}
    if marks["online"] and (workers or 1) > 1:
        raise UserError("An online agent runs its cases in order. Use --workers 1.")
    scores = _scores(recipe, filmed=videos > 0)

    config = describe_plans(plans, seed) | {
        "kind": "eval",
        "episodes": episodes,
        "timeout": timeout,
    }
    config |= {"diagnose": diagnose, "stop_if_stuck": stop_if_stuck, "log_steps": log_steps}
    path = _new_folder(recipe.spec.id, player.name) if out is None else Path(out).expanduser()
    cases = [case for plan in plans for case in plan.cases]
    filmed = frozenset(case.key for case in cases[:videos])
    keeper = StepLog(tuple(log_steps)) if log_steps else None
    with open_run(path, config, resume=resume) as writer, Stage(writer, workers, timeout) as stage:
        if resume:
            notify(
                f"Resuming with {len(stage.done):,} episodes done. They are not run or filmed again."
            )
        notify(f"Evaluating {player.name} on {len(cases):,} cases of {recipe.spec.id}, into {path}")
        for plan in plans:
            if missing := stage.missing(plan.cases):
                # An online agent must see its earlier cases again, to be what it was.
                pending = plan.cases if marks["online"] else missing
                plan.announce_checkpoint()
                job = Job(
                    plan.recipe,
                    plan.fitted_agent(int(seed)),
                    diagnosed=frozenset(case.key for case in plan.cases[:diagnose]),
                    filmed=filmed,
                    video_folder=path.absolute() / "videos",
                    video_format=video_format,
                    stop_if_stuck=stop_if_stuck,
                    keeper=keeper,
                )
                _play(stage, job, plan, pending)
        ordered = [stage.done[case.key] for case in cases]
        summary = summarize(ordered, scores, cases[0].labels) | marks
        write_scalars(path / "tensorboard", ordered, summary)
        writer.finish(ordered, summary)
    return writer.run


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
    player.check_ready()
    seen = [case for plan in plans for case in plan.seen_in_training()]
    if seen and not allowed:
        raise UserError(
            f"{player.name} would be evaluated on {len(seen):,} cases that it learns from, such as "
            f"{seen[0].name}. Use a fold and split that it is not trained on, or add --allow-seen."
        )
    return bool(seen)


def _scores(recipe: EnvRecipe, *, filmed: bool) -> Sequence[str]:
    """The names of the env's scores. An env that cannot be filmed is refused now."""
    with recipe.make(filmed=filmed) as env:
        if filmed:
            env.reset(seed=0)
            filming.render(env)
    return env.metadata.get("scores", ())


def _play(stage: Stage, job: Job, plan: FoldPlan, cases: Sequence[Case]) -> None:
    label, total = "Episodes" if plan.fold is None else f"Fold {plan.fold}", len(plan.cases)
    with (
        progress(label, total, total - len(cases)) as advance,
        contextlib.closing(stage.play(job, cases)) as episodes,
    ):
        for _ in episodes:
            advance()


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
