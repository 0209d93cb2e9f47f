"""physzoo demos"""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from runners.cli import run_command
from runners.flags import read_subcommand
from runners.plan.request import Keywords

TO_CONTINUE = "The source is unchanged. Run the command again, with an empty --out."


@dataclass(kw_only=True)
class Info:
    """Prints a dataset's env, counts and shapes, and whether its episodes' seeds are stored.

    Args:
        dataset: The dataset's folder, or the id of a local Minari dataset.
    """

    dataset: Annotated[Path, tyro.conf.Positional]


@dataclass(kw_only=True)
class _Derived:
    """The options of a subcommand that makes something new from a dataset.

    Args:
        dataset: The dataset's folder, or the id of a local Minari dataset.
        out: New folder to write to. It is left empty if the command fails.
    """

    dataset: Annotated[Path, tyro.conf.Positional]
    out: Path


@dataclass(kw_only=True)
class KeepShortest(_Derived):
    """Copies the episodes with the fewest steps into a new dataset, in their stored order.

    Args:
        episodes: Number of episodes to copy.
    """

    episodes: int


@dataclass(kw_only=True)
class KeepLatest(_Derived):
    """Copies the last episodes into a new dataset, in their stored order.

    Args:
        episodes: Number of episodes to copy.
    """

    episodes: int


@dataclass(kw_only=True)
class Merge:
    """Joins datasets of one env. Unlike `minari combine`, it keeps each episode's seed.

    Args:
        datasets: Two or more folders, or ids of local Minari datasets. They must have the same env,
            keywords, wrappers and spaces.
        out: New folder to write to. It is left empty if the command fails.
    """

    datasets: Annotated[list[Path], tyro.conf.Positional]
    out: Path


@dataclass(kw_only=True)
class Render(_Derived):
    """Replays the episodes with `obs_mode=pixels`, and stores them as a new dataset.

    Args:
        env_kwargs: Keywords that change the new observations, as `key=value` pairs such
            as `image_size=128` or `depth=true`.
        env: Env to replay the episodes in. It is needed only for your own env, as `module:Id`, or
            for a dataset that names no env.
    """

    env_kwargs: Keywords = None
    env: str | None = None


@dataclass(kw_only=True)
class Export(_Derived):
    """Makes a video of each of a dataset's first episodes.

    Args:
        episodes: Number of episodes to film.
        video_format: File format of the videos: `gif` or `mp4`.
        env: Env to replay the episodes in. It is needed only for your own env, as `module:Id`, or
            for a dataset that names no env.
    """

    episodes: int = 10
    video_format: Literal["gif", "mp4"] = "gif"
    env: str | None = None


@dataclass(kw_only=True)
class Import:
    """Converts demonstrations from the format of DAPG or RRLfD into a dataset.

    Args:
        file: DAPG's `<task>-v0_demos.pickle`, or RRLfD's stream of pickled episodes. No code in the
            file is run, and only numeric arrays are taken from it.
        out: New folder to write to. It is left empty if the command fails.
    """

    file: Annotated[Path, tyro.conf.Positional]
    out: Path


def main() -> None:
    commands: dict[str, type] = {
        "info": Info,
        "keep-shortest": KeepShortest,
        "keep-latest": KeepLatest,
        "merge": Merge,
        "render": Render,
        "import": Import,
        "export": Export,
    }
    about = "Inspects, filters, merges, renders and imports datasets of demonstrations."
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
            count = curation.render(demos, command.env, command.env_kwargs or {}, out)
        case _:
            count = export(demos, command.env, command.episodes, command.video_format, out)
    return _written(count, out)


def _written(count: int, out: Path) -> str:
    return f"{count:,} {'episode is' if count == 1 else 'episodes are'} in {out}"


if __name__ == "__main__":
    run_command(main, TO_CONTINUE)
