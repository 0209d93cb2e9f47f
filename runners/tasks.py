"""physzoo tasks"""

from dataclasses import dataclass
from pathlib import Path

from runners.cli import run_command
from runners.flags import read_subcommand

TO_CONTINUE = "The tasks that were finished are kept. To continue, run the same command again."


@dataclass
class Generate:
    """Makes new PHYRE tasks, and stores each in a JSON file with an action that solves it.

    Args:
        template: Where the scenes come from: an official template's id such as `00004`, the path of
            a template script (which is run), or `random` for scenes that follow no template.
        out: Folder to write the tasks to. It must be new, or have been begun with the same
            template, seed and options.
        count: Number of tasks that the folder is to hold, up to 100,000. Tasks that it already has
            are kept.
        seed: Seed of the scenes. Each seed gives other tasks, with other ids.
        balls: Number of balls that a solution places: 1 or 2. By default, it is the template's own
            number, and 1 for `random`.
        listed_values: Draw each parameter only from the values that the template lists. Otherwise,
            a list of floats stands for its whole range.
        workers: Number of threads that simulate. It changes no task. By default, there is one per
            core.
        resume: Has no effect, since this command always continues from the tasks in the folder.
    """

    template: str
    out: Path
    count: int = 100
    seed: int = 0
    balls: int | None = None
    listed_values: bool = False
    workers: int | None = None
    resume: bool = False


def main() -> None:
    command = read_subcommand("tasks", "Makes new PHYRE tasks.", {"generate": Generate})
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
