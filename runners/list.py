"""physzoo list"""

from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

from runners.cli import run_command
from runners.flags import read_flags

TO_CONTINUE = ""


@dataclass
class Options:
    """Lists the envs with the agents that suit each, the agents, and the shipped checkpoints.

    Args:
        what: The one list to print: `envs`, `agents` or `checkpoints`. By default, all three are
            printed.
    """

    what: Annotated[Literal["envs", "agents", "checkpoints"] | None, tyro.conf.Positional] = None


def main() -> None:
    options = read_flags("list", Options)
    from runners.reporting.catalog import show_catalog

    show_catalog(options.what)


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
