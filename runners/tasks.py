"""physzoo tasks"""

from dataclasses import dataclass
from pathlib import Path

from runners.cli import run_command
from runners.flags import read_subcommand

TO_CONTINUE = "The tasks that were finished are kept. To continue, run the same command again."


@dataclass
class Generate:
    """Makes new PHYRE tasks, a file each. Each needs a ball, and is stored with a solution."""

    template: str
    """An official template such as 00004, a creator script (which is run), or `random`."""
    out: Path
    """A new folder, or one that this command has begun."""
    count: int = 100
    """Number of tasks that the folder is to hold."""
    seed: int = 0
    """Each seed gives other tasks, with other ids."""
    balls: int | None = None
    """1 or 2. By default the number in the template's tier, and 1 for `random`."""
    listed_values: bool = False
    """Draw only the values that the script lists, and none between them."""
    workers: int | None = None
    """Number of threads that simulate. By default one per core."""
    resume: bool = False
    """As in the other commands. This one always goes on from what the folder holds."""


def main() -> None:
    command = read_subcommand("tasks", "PHYRE tasks of your own.", {"generate": Generate})
    from envs.core.progress import counted
    from envs.phyre.generation.folders import generate_folder

    added = generate_folder(
        command.out,
        command.template,
        command.count,
        seed=command.seed,
        balls=command.balls,
        listed_values=command.listed_values,
        threads=command.workers,
    )
    kept = f", which already had {command.count - added:,}" if added < command.count else ""
    print(f"Added {counted(added, 'task')} to {command.out}{kept}.")


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
