"""The runs in a report, each with its name and its episodes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from envs.core.errors import UserError
from runners.reporting.wording import MARKS, describe_retries, printable
from runners.store.figures import Figures, number, outcome_of
from runners.store.reader import EPISODES, Run, flattened, read_episodes

_MAX_RUNS = 200
# What reading a hand-edited or corrupt run may raise.
DAMAGE = (TypeError, ValueError, LookupError, OverflowError, AttributeError)


class Entry:
    """An evaluation, or a collection. `given` is its name in `--names`, which others may share."""

    def __init__(self, name: str, given: str | None, run: Run) -> None:
        self.name, self.given, self.run, self.env = name, given, run, _plain(str(run.config["env"]))
        summary, rows = run.summary if run.finished else {}, []
        try:
            self.figures = Figures(run.config.get("scores", []))
            for _, episode in read_episodes(run.path):
                self.figures.add(episode)
                row = flattened(episode | {"outcome": outcome_of(episode)})
                rows.append({printable(key): _plain(value) for key, value in row.items()})
            if not rows:
                raise UserError(f"{run.path} has no episodes yet. Leave it out, or let it run.")
            self.episodes = frame = pd.DataFrame(rows)
            frame[["steps", "seconds"]] = frame[["steps", "seconds"]].astype(float)
            key = [self.figures.folds, self.figures.scenes, frame["repeat"].astype(int)]
            self.keys = pd.MultiIndex.from_arrays(key, names=["fold", "scene", "repeat"])
            marks = run.config.get("marks", {})
            self.marks = [mark for mark in MARKS if marks.get(mark) or summary.get(mark)]
            self.retries = describe_retries(summary["retries"]) if summary.get("retries") else None
        except UserError:
            raise
        except DAMAGE as error:
            raise UserError(f"{run.path} is damaged ({error}). Copy it again.") from None
        if not self.keys.is_unique:
            raise UserError(f"{run.path / EPISODES} has a case twice. Mend it with --resume.")
        if summary.get("episodes") != len(frame):
            self.marks.append("unfinished")
        self.errors = int((frame["outcome"] == "error").sum())

    def numbers(self, column: str) -> pd.Series:
        """A column as floats, with NaN wherever the env's info held something else."""
        values = self.episodes[column] if column in self.episodes else [None] * len(self.episodes)
        return pd.Series([number(value) for value in values], dtype=float)


class Curve(NamedTuple):
    """A training, or an evaluation of all its checkpoints."""

    name: str
    given: str | None
    run: Run


def open_entries(paths: Sequence[Path], names: Sequence[str]) -> tuple[list[Entry], list[Curve]]:
    if not 0 < len(paths) <= _MAX_RUNS:
        raise UserError(f"Name from 1 to {_MAX_RUNS} runs, each the --out of a command.")
    if names and len(names) != len(paths):
        raise UserError(
            f"Give {len(paths)} --names, one for each run. Runs that share a name are averaged."
        )
    runs, given = [Run(path) for path in paths], [printable(name) for name in names]
    learns = [run.config["kind"] in ("train", "checkpoints") for run in runs]
    entries, curves = [], []
    for place, name in enumerate(_own_names(runs, given, learns)):
        named = name, given[place] if given else None, runs[place]
        if learns[place]:
            curves.append(Curve(*named))
        else:
            entries.append(Entry(*named))
    return entries, curves


def _own_names(runs: Sequence[Run], given: Sequence[str], kinds: Sequence[bool]) -> list[str]:
    """The shortest names that tell the runs apart: the agent's, the folder's, or the whole path."""
    names = list(given) or [str(run.config["agent"]) for run in runs]
    for finer in (
        [run.path.absolute().name for run in runs],
        [str(run.path) for run in runs],
        [f"{run.path} ({place})" for place, run in enumerate(runs, 1)],
    ):
        pairs = list(zip(names, kinds, strict=True))
        counts = Counter(pairs)
        names = [
            pair[0] if counts[pair] == 1 else new for pair, new in zip(pairs, finer, strict=True)
        ]
    return [printable(name) for name in names]


def _plain(value: Any) -> Any:
    """The value in a form that every format can hold."""
    if isinstance(value, str):
        return printable(value)
    return str(value) if isinstance(value, int) and number(value) is None else value
