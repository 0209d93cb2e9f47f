"""Builds PHYRE's outcome tables, here or on a cluster."""

from collections.abc import Sequence

from envs.core.errors import UserError, check_choice, check_integer
from envs.core.threads import thread_count
from envs.phyre import OutcomeTable
from envs.phyre.actions import MAX_STANDARD_ACTIONS
from envs.phyre.data import catalog
from envs.phyre.engines import ENGINES
from envs.phyre.table_work import build_in_chunks
from runners.plan.folds import parse_folds
from runners.plan.recipes import EnvRecipe
from runners.workers.executor import Executor


def build(
    *,
    env: str | None,
    fold: str | None,
    split: str | None,
    tasks: Sequence[str],
    tier: str | None,
    actions: int,
    engine: str,
    workers: int | None,
    ray: str | None,
) -> str:
    check_choice("engine", engine, ENGINES)
    check_integer("actions", actions, 1, MAX_STANDARD_ACTIONS)
    if not env and (split or fold):
        raise UserError("--fold and --split need --env, such as phyre/BallWithin-v0.")
    own_tier, task_ids = (
        _of_env(env, fold or "0", split, tasks) if env else catalog.select(tasks, tier)
    )
    table = OutcomeTable(tier or own_tier, engine)
    if ray is not None:
        with Executor(workers, ray, None, ()) as executor:
            build_in_chunks(executor.run, table, engine, task_ids, actions)
    else:
        table.build(task_ids, actions, threads=thread_count(workers, "workers"))
    return f"{len(task_ids):,} tasks have {actions:,} actions or more, in {table.folder}"


def _of_env(
    env_id: str, folds: str, split: str | None, tasks: Sequence[str]
) -> tuple[str, list[str]]:
    recipe = EnvRecipe.named(env_id)
    if recipe.spec.namespace != "phyre" or tasks:
        raise UserError("Choose tasks with either a phyre/ env as --env, or --tasks.")
    envs = [
        recipe.make(fold=fold, split=each)
        for fold in parse_folds(folds)
        for each in ([split] if split else ["trainval", "test"])
    ]
    task_ids = {task_id for env in envs for task_id in env.get_wrapper_attr("task_ids")}
    return envs[0].get_wrapper_attr("tier"), sorted(task_ids)
