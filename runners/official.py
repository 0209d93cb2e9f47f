"""physzoo official"""

from dataclasses import dataclass

from runners.cli import run_command
from runners.flags import read_flags

TO_CONTINUE = "To continue, run the same command again."


@dataclass
class Options:
    """Installs the real phyre 0.2.2 in a venv of its own, for `--env-kwargs engine=official`.

    Args:
        python: The Python 3.9 interpreter to make the venv with. By default, one is looked for on
            the PATH and in pyenv.
    """

    python: str | None = None


def main() -> None:
    options = read_flags("official", Options)
    from envs.phyre.engines import get_engine
    from envs.phyre.engines.official_setup import install

    python = install(options.python)
    print(f"The engine {get_engine('official').version} is ready, under {python}")


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
