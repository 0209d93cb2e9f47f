"""Reads a run's folder, finished or not."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from envs.core.errors import UserError, check_integer
from envs.core.storage import user_path
from runners.plan.cases import Key

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
HEADER, EPISODES, PROGRESS, SUMMARY = "run.json", "episodes.jsonl", "progress.jsonl", "summary.json"
OWN_KEYS = ("fold", "case", "repeat", "seed", "success", "outcome", "steps", "return", "seconds")
FILES = "_files"  # under this key an episode brings the contents of its files, by path in the run

Episode = dict[str, Any]


class Run:
    """Reads the folder that an evaluation, a training or a collection wrote, finished or not.

    Args:
        path: The run's folder, which is the `out` of the command or function that made it.

    Attributes:
        path: The run's folder, as a `Path`.
        config: A dict of every setting that the results depend on, such as `env`, `agent` and
            `seed`. Its `kind` is `eval`, `checkpoints`, `train` or `collect`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = user_path(path)
        try:
            header = json.loads((self.path / HEADER).read_bytes())
            version, self.config = header["format_version"], dict(header["config"])
            if version == FORMAT_VERSION and {"kind", "env", "agent"} - set(self.config):
                raise LookupError
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise UserError(
                f"{self.path} is not a run: its {HEADER} is missing or damaged. Name a whole run."
            ) from None
        if version != FORMAT_VERSION:
            raise UserError(f"{self.path} has the newer format {version}. Upgrade physzoo.")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def finished(self) -> bool:
        """Whether the run has ended, and so has a summary."""
        return (self.path / SUMMARY).exists()

    @property
    def summary(self) -> dict[str, Any]:
        """The results of the whole run, as a dict. An unfinished run raises `envs.UserError`.

        An evaluation has means such as `success_rate` and `mean_return`, and their `intervals`.
        Rates and scores are fractions. A training has its `steps`, and its `best` checkpoint.
        """
        try:
            return dict(json.loads((self.path / SUMMARY).read_bytes()))
        except (OSError, ValueError, TypeError):
            raise UserError(f"{self.path} has no summary yet. Finish it with --resume.") from None

    @property
    def episodes(self) -> list[Episode]:
        """A dict for each episode that has ended, with keys such as `case`, `success` and `return`."""
        return [episode for _, episode in read_episodes(self.path)]

    def episodes_frame(self) -> "pd.DataFrame":
        """Reads the episodes into a table.

        Returns:
            A DataFrame with a row for each episode. Nested keys are joined by dots. A training's rows
            also have their `phase`, which is `train` or `dev`, and the `step` at which they ended.
        """
        import pandas as pd

        return pd.DataFrame([flattened(episode) for _, episode in read_episodes(self.path)])

    def progress_frame(self) -> "pd.DataFrame":
        """Reads the learning curves of a training, or of an evaluation of all its checkpoints.

        Returns:
            A DataFrame with a row for each logged point, the column `step`, and a column for each
            metric. A training's metrics have names that start with `train/` or `dev/`.
        """
        import pandas as pd

        return pd.DataFrame([row for _, row in read_rows(self.path / PROGRESS, ("step",))])

    def steps_frame(self, episodes: int | Iterable[int]) -> "pd.DataFrame":
        """Reads the values that an evaluation stored at every step because of its `log_steps`.

        Args:
            episodes: The number of a row of `episodes_frame()`, or a range or list of such numbers.
                Only the files of those episodes are read.

        Returns:
            A DataFrame that is indexed by `episode` and `step`, with a column for each stored value.
        """
        import pandas as pd

        asked = list(episodes) if isinstance(episodes, Iterable) else [episodes]
        for number in asked:
            check_integer("An episode's number", number, 0)
        wanted, frames = set(asked), {}
        for number, (line, _, text) in enumerate(_lines(self.path / EPISODES)):
            if not wanted:
                break
            if number in wanted:
                wanted.remove(number)
                episode = _parsed(self.path / EPISODES, line, text, _KEY)
                frames[number] = pd.DataFrame(read_steps(self.path, episode))
        if wanted:
            raise UserError(f"{self.path} has no episode {min(wanted)}.")
        if all(frame.empty for frame in frames.values()):
            raise UserError(f"{self.path} stored no steps for these. Evaluate with --log-steps.")
        return pd.concat(frames, names=["episode", "step"])


_KEY = ("fold", "case", "repeat", "outcome", "success", "return", "steps")


def key_of(episode: Episode) -> Key:
    return episode["fold"], episode["case"], episode["repeat"]


def lacks_its_verdict(episode: Episode) -> bool:
    """Whether release 0.1.0 stored the env's `success` without reading it. The case is then replayed."""
    return episode["success"] is None and isinstance(episode.get("info.success"), int | float)


def read_episodes(folder: Path) -> Iterator[tuple[int, Episode]]:
    return read_rows(folder / EPISODES, _KEY)


def read_rows(path: Path, keys: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each row of a JSON Lines file with its offset. A row must have all of `keys`."""
    for line, offset, text in _lines(path):
        yield offset, _parsed(path, line, text, keys)


def read_steps(folder: Path, episode: Episode) -> dict[str, list[Any]]:
    if "step_log" not in episode:
        return {}
    try:
        return dict(json.loads(stored_file(folder, episode["step_log"]).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise UserError(
            f"{folder / episode['step_log']} is missing or damaged. Copy it again."
        ) from None


def stored_file(folder: Path, name: str) -> Path:
    """A run from elsewhere must not be able to name a file outside itself."""
    if not (path := folder / str(name)).resolve().is_relative_to(folder.resolve()):
        raise UserError(
            f"{folder} names a file outside itself, {name}. Remove that from {EPISODES}."
        )
    return path


def flattened(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def _lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Yields each line with its number and offset. A last line that was cut short is left out."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        offset = 0
        for number, text in enumerate(file, 1):
            if text.strip() and (text.endswith(b"\n") or is_whole(text)):
                yield number, offset, text
            elif b"}\r{" in text:  # which would otherwise all count as one line cut short
                raise UserError(f"{path} has old Mac line ends. Save it with LF or CRLF.")
            offset += len(text)


def is_whole(text: bytes) -> bool:
    """Whether a last line with no line end is whole. An editor may have dropped the end."""
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _parsed(path: Path, line: int, text: bytes, keys: Iterable[str]) -> dict[str, Any]:
    try:
        if isinstance(row := json.loads(text), dict) and all(key in row for key in keys):
            return row
    except (ValueError, RecursionError):
        pass
    raise UserError(f"Line {line} of {path} is damaged. Delete that line.")
