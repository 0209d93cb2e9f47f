"""physzoo show"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from runners.cli import run_command
from runners.flags import read_flags
from runners.packages import check_shared_packages
from runners.plan.request import Keywords

TO_CONTINUE = "Nothing was changed. Run the command again."


@dataclass(kw_only=True)
class Options:
    """Saves a picture of a PHYRE task and its solutions, of an episode of a run, or of any env.

    Args:
        what: What to draw: a PHYRE task's id or JSON file, the folder of an evaluation, or an env
            id.
        case: Episode to draw, as a PHYRE task id, or as a number for an env with no list of tasks.
            With an env id, the cases are those of an evaluation with seed 0. By default, it is a
            run's first failure, or an env's first case.
        fold: Fold that the case belongs to. By default, it is the run's first fold that has the
            case, or fold 0 of an env.
        repeat: Which repeat of the case to draw, counted from 0, for a run that used `--repeats`.
        env_kwargs: Keywords for the env, as `key=value` pairs such as `protocol=deepphy`. They
            override the keywords that a run stored.
        env: For a task, the id of the env that plays it. For a run on your own env, that env
            as `module:Id`, since code that a run names is never imported unless you ask.
        agent: For a run of your own agent that scores actions, its class as `module:Class`, so that
            the scores can be drawn.
        agent_kwargs: Settings that override those of a run's agent, as `key=value` pairs. A setting
            that names a file must be given again, since a run stores only the file's name and hash.
        checkpoint: The checkpoint that a run evaluated, if it has moved since.
        out: New PNG file to write. By default, it is named after the case, in the working
            directory.
    """

    what: Annotated[str, tyro.conf.Positional]
    case: str | None = None
    fold: int | None = None
    repeat: int = 0
    env_kwargs: Keywords = None
    env: str | None = None
    agent: str | None = None
    agent_kwargs: Keywords = None
    checkpoint: Path | None = None
    out: Path | None = None


def main() -> None:
    options = read_flags("show", Options)
    check_shared_packages(own_code=":" in f"{options.env}{options.agent}")
    from runners.reporting.showing import show

    print(show(**vars(options)))


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
