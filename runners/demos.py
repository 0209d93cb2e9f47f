"""physzoo demos"""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from runners.cli import run_command
from runners.flags import parse_pairs, read_subcommand
from runners.plan.request import Keywords

TO_CONTINUE = "The source is unchanged. Run the command again, with an empty --out."


@dataclass(kw_only=True)
class Info:
    """Describes a dataset."""

    dataset: Annotated[Path, tyro.conf.Positional]
    """A folder, or the id of a local Minari dataset."""


@dataclass(kw_only=True)
class _Derived:
    dataset: Annotated[Path, tyro.conf.Positional]
    """A folder, or the id of a local Minari dataset."""
    out: Path
    """A new folder."""


@dataclass(kw_only=True)
class KeepShortest(_Derived):
    """Copies the episodes with the fewest steps."""

    episodes: int


@dataclass(kw_only=True)
class KeepLatest(_Derived):
    """Copies the last episodes."""

    episodes: int


@dataclass(kw_only=True)
class Merge:
    """Joins datasets of one env. Unlike `minari combine`, it keeps each episode's seed."""

    datasets: Annotated[list[Path], tyro.conf.Positional]
    """Folders, or ids of local Minari datasets."""
    out: Path
    """A new folder."""


@dataclass(kw_only=True)
class Render(_Derived):
    """Plays the episodes again with obs_mode=pixels, into a new dataset."""

    env_kwargs: Keywords = None
    """Such as image_size=128 or depth=true."""
    env: str | None = None
    """An env of your own as module:Id, or the one for a dataset that names none."""


@dataclass(kw_only=True)
class Export(_Derived):
    """Makes a video of each of the first episodes."""

    episodes: int = 10
    video_format: Literal["gif", "mp4"] = "gif"
    env: str | None = None
    """An env of your own as module:Id, or the one for a dataset that names none."""


@dataclass(kw_only=True)
class Import:
    """Converts DAPG's demonstrations, or an RRLfD stream. It runs no code from the file."""

    file: Annotated[Path, tyro.conf.Positional]
    out: Path
    """A new folder."""


def main() -> None:
    commands: dict[str, type] = {
        "info": Info,
        "keep-shortest": KeepShortest,
        "keep-latest": KeepLatest,
    }
    commands |= {"merge": Merge, "render": Render, "import": Import, "export": Export}
    about = "Inspects, converts, merges and thins out demonstrations."
    print(_carry_out(read_subcommand("demos", about, commands)))


def _carry_out(command: Any) -> str:
    from agents.demonstrations import Demonstrations
    from envs.core.storage import user_path
    from runners.datasets import curation
    from runners.datasets.export import export
    from runners.datasets.importers import import_file

    opened = functools.partial(Demonstrations, for_learning=False)
    if isinstance(command, Info):
        facts = curation.describe(opened(command.dataset))
        return "\n".join(f"{name:<14}{value}" for name, value in facts.items())
    out = user_path(command.out)
    if isinstance(command, Import):
        count = curation.write(*import_file(user_path(command.file)), out, None)
        return _written(count, out)
    if isinstance(command, Merge):
        count = curation.merge([opened(path) for path in command.datasets], out)
        return _written(count, out)
    demos = opened(command.dataset)
    match command:
        case KeepShortest():
            ranked = sorted(range(len(demos)), key=demos.lengths.__getitem__)
            count = curation.keep(demos, ranked, command.episodes, out)
        case KeepLatest():
            count = curation.keep(demos, range(len(demos))[::-1], command.episodes, out)
        case Render():
            count = curation.render(demos, command.env, parse_pairs(command.env_kwargs or ()), out)
        case _:
            count = export(demos, command.env, command.episodes, command.video_format, out)
    return _written(count, out)


def _written(count: int, out: Path) -> str:
    return f"{count:,} {'episode is' if count == 1 else 'episodes are'} in {out}"


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
