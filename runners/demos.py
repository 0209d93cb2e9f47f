"""python -m runners.demos"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from agents.demonstrations import Demonstrations
from runners import curation
from runners.cli import STYLE, Pairs, parse_pairs, run_command
from runners.importers import import_file


@dataclass(kw_only=True)
class Info:
    """Describes a dataset."""

    dataset: Annotated[Path, tyro.conf.Positional]

    def run(self) -> str:
        facts = curation.describe(Demonstrations(self.dataset))
        return "\n".join(f"{name:<14}{value}" for name, value in facts.items())


@dataclass(kw_only=True)
class _Derived:
    dataset: Annotated[Path, tyro.conf.Positional]
    out: Path
    """A new folder."""

    def run(self) -> str:
        out = self.out.expanduser()
        return f"{self.make(Demonstrations(self.dataset), out):,} episodes are in {out}"

    def make(self, demos: Demonstrations, out: Path) -> int:
        raise NotImplementedError


@dataclass(kw_only=True)
class KeepShortest(_Derived):
    """Copies the episodes with the fewest steps."""

    episodes: int

    def make(self, demos: Demonstrations, out: Path) -> int:
        ranked = sorted(range(len(demos)), key=demos.lengths.__getitem__)
        return curation.keep(demos, ranked, self.episodes, out)


@dataclass(kw_only=True)
class KeepLatest(_Derived):
    """Copies the last episodes."""

    episodes: int

    def make(self, demos: Demonstrations, out: Path) -> int:
        return curation.keep(demos, range(len(demos))[::-1], self.episodes, out)


@dataclass(kw_only=True)
class Render(_Derived):
    """Plays the episodes again with obs_mode=pixels, into a new dataset."""

    env_kwargs: Pairs = field(default_factory=list)
    """Such as image_size=128 or depth=true."""
    env: str | None = None
    """Only for an env of your own, as module:Id."""

    def make(self, demos: Demonstrations, out: Path) -> int:
        return curation.render(demos, self.env, parse_pairs(self.env_kwargs), out)


@dataclass(kw_only=True)
class Export(_Derived):
    """Makes a video of each of the first episodes."""

    episodes: int = 10
    video_format: Literal["gif", "mp4"] = "gif"
    env: str | None = None
    """Only for an env of your own, as module:Id."""

    def make(self, demos: Demonstrations, out: Path) -> int:
        return curation.export(demos, self.env, self.episodes, self.video_format, out)


@dataclass(kw_only=True)
class Import:
    """Converts DAPG's demonstrations, or an RRLfD stream. It runs no code from the file."""

    file: Annotated[Path, tyro.conf.Positional]
    out: Path
    """A new folder."""

    def run(self) -> str:
        out = self.out.expanduser()
        count = curation.write(*import_file(self.file.expanduser()), out, None)
        return f"{count:,} episodes are in {out}"


def main() -> None:
    commands: dict[str, Any] = {
        "info": Info,
        "keep-shortest": KeepShortest,
        "keep-latest": KeepLatest,
        "render": Render,
        "import": Import,
        "export": Export,
    }
    prog, about = "python -m runners.demos", "Inspects, converts and thins out demonstrations."
    command = tyro.extras.subcommand_cli_from_dict(
        commands, prog=prog, description=about, config=STYLE
    )
    print(command.run())


if __name__ == "__main__":
    run_command(main, "The source is unchanged. Run the command again, with an empty --out.")
