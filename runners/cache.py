"""python -m runners.cache"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from envs.errors import UserError, check_choice, unknown
from envs.phyre import OutcomeTable
from envs.phyre.data import catalog
from envs.phyre.engines import ENGINES
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.tables import import_official, stored_tables
from envs.phyre.task import template_of
from envs.threads import thread_count
from runners.cli import STYLE, run_command
from runners.env_recipe import EnvRecipe
from runners.plan import parse_folds


@dataclass
class Build:
    """Simulates the standard action list on tasks. What is already stored is kept and extended."""

    env: str | None = None
    """A PHYRE env id, to take the tasks of its folds."""
    fold: str = "0"
    """With --env: a fold, a range such as 0-9, or a list."""
    split: str | None = None
    """With --env: train, dev, trainval or test. By default all of them."""
    tasks: tuple[str, ...] = ()
    """Task ids such as 00004:139, or templates such as 00004. By default the whole tier."""
    tier: str | None = None
    """ball or two_balls: the kind of action. By default that of the env or the tasks, else ball."""
    actions: int = 10_000
    """How many of the list."""
    engine: str = "fast"
    workers: int | None = None
    """Threads. By default one per core."""

    def run(self) -> None:
        check_choice("engine", self.engine, ENGINES)
        threads = thread_count(self.workers, "workers")
        tier, task_ids = self._of_env(self.env) if self.env else self._named()
        table = OutcomeTable(self.tier or tier, self.engine)
        table.build(task_ids, self.actions, threads=threads)
        print(f"{len(task_ids):,} tasks have {self.actions:,} actions or more, in {table.folder}")

    def _of_env(self, env_id: str) -> tuple[str, list[str]]:
        recipe = EnvRecipe.named(env_id)
        if recipe.spec.namespace != "phyre" or self.tasks:
            raise UserError("Choose tasks with either a phyre/ env as --env, or --tasks.")
        envs = [
            recipe.make(fold=fold, split=split)
            for fold in parse_folds(self.fold)
            for split in ([self.split] if self.split else ["trainval", "test"])
        ]
        task_ids = {task_id for env in envs for task_id in env.get_wrapper_attr("task_ids")}
        return envs[0].get_wrapper_attr("tier"), sorted(task_ids)

    def _named(self) -> tuple[str, list[str]]:
        if self.split or self.fold != Build.fold:
            raise UserError("--fold and --split need --env, such as phyre/BallWithin-v0.")
        if not self.tasks:
            check_choice("tier", tier := self.tier or "ball", BALLS_PER_TIER)
            return tier, list(catalog.task_ids(tier))
        known = [task_id for tier in catalog.TIERS for task_id in catalog.task_ids(tier)]
        task_ids: set[str] = set()
        for name in (part for given in self.tasks for part in given.split(",")):
            if not (matches := [task for task in known if name in (task, template_of(task))]):
                raise unknown("task or template", name, known)
            task_ids.update(matches)
        tiers = {catalog.tier_of(task_id).replace("tools", "ball") for task_id in task_ids}
        if len(tiers) > 1 and not self.tier:
            raise UserError(
                "These tasks mix one ball and two. Build each kind apart, or give --tier."
            )
        return tiers.pop(), sorted(task_ids)


@dataclass
class Import:
    """Stores the official 100k cache as the `imported` table."""

    file: Annotated[Path, tyro.conf.Positional]
    """Its simulation_cache.gz."""

    def run(self) -> None:
        table = import_official(self.file)
        print(f"{len(table.task_ids()):,} tasks are in {table.folder}")


@dataclass
class Info:
    """Lists the stored tables."""

    def run(self) -> None:
        lines = []
        for version, tier in stored_tables():
            table = OutcomeTable(tier, version)
            if sizes := [len(table.stored(task_id)) for task_id in table.task_ids()]:
                actions = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
                lines.append(
                    f"{version}, {tier}: {len(sizes):,} tasks, {actions} actions, "
                    f"{sum(sizes) / 1e6:,.1f} MB, in {table.folder}"
                )
        print("\n".join(lines) or "No tables yet. Make one with `python -m runners.cache build`.")


def main() -> None:
    commands: dict[str, Any] = {"build": Build, "import": Import, "info": Info}
    prog, about = "python -m runners.cache", "PHYRE outcome tables."
    tyro.extras.subcommand_cli_from_dict(commands, prog=prog, description=about, config=STYLE).run()


if __name__ == "__main__":
    run_command(main, "What was finished is kept. To continue, run the same command again.")
