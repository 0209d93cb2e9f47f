"""physzoo cache"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from runners.cli import run_command
from runners.flags import read_subcommand

TO_CONTINUE = "What was finished is kept. To continue, run the same command again."


@dataclass
class Build:
    """Simulates PHYRE's standard actions on tasks, and stores which of them solve each task.

    Args:
        env: Id of a PHYRE env, such as `phyre/BallWithin-v0`, whose tasks are to be simulated.
        fold: With `--env`, the folds to take tasks from: a number, a range such as `0-9`, or a list
            such as `0,3`. By default, it is fold 0.
        split: With `--env`, the split to take tasks from: `train`, `dev`, `trainval` or `test`. By
            default, the tasks of every split are taken.
        tasks: Task ids such as `00004:139`, or template ids such as `00004`. Without these
            or `--env`, every task of the tier is simulated.
        tier: Kind of action: `ball` places one ball, and `two_balls` places two. By default, it is
            the tier of the env or of the tasks, and otherwise `ball`.
        actions: Number of actions to simulate on each task, from the start of the standard list, up
            to 1,000,000. Outcomes that are already stored are kept.
        engine: Simulator to use: `fast`, `plain` (the same without shortcuts) or `official`.
        workers: Number of threads that simulate, or with `--ray`, of worker processes. By default,
            there is one per core.
        ray: Address of a Ray cluster to simulate on, as `HOST:PORT`, or `auto` for the cluster that
            this machine belongs to.
        resume: Has no effect, since a build always continues from the outcomes that are stored.
    """

    env: str | None = None
    fold: str | None = None
    split: str | None = None
    tasks: tuple[str, ...] = ()
    tier: str | None = None
    actions: int = 10_000
    engine: str = "fast"
    workers: int | None = None
    ray: str | None = None
    resume: bool = False


@dataclass
class Import:
    """Stores PHYRE's official cache of 100,000 actions as the table named `imported`.

    Args:
        file: The official `simulation_cache.gz`. No code in it is run, and an array of over 256 MB
            is refused.
    """

    file: Annotated[Path, tyro.conf.Positional]


@dataclass
class Info:
    """Lists the stored outcome tables. Delete a table's folder to free its space."""


def main() -> None:
    commands = {"build": Build, "import": Import, "info": Info}
    about = "Manages PHYRE's outcome tables, which store the actions that solve each task."
    command = read_subcommand("cache", about, commands)
    from envs.phyre.tables import describe_tables, import_official
    from runners.datasets.outcome_tables import build

    match command:
        case Build():
            print(build(**{key: value for key, value in vars(command).items() if key != "resume"}))
        case Import():
            table = import_official(command.file)
            print(f"{len(table.task_ids()):,} tasks are in {table.folder}")
        case _:
            print(describe_tables())


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
