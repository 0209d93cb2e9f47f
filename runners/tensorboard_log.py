"""A run's scalars, for TensorBoard. Not through torch's SummaryWriter, which takes seconds to import."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Self

from envs.storage import atomic_path
from runners.recording import Episode

_NOT_FIGURES = ("fold", "case", "repeat", "seed")


class ScalarLog:
    """A file that grows during training. It hides what an earlier attempt logged after `start`."""

    def __init__(self, folder: Path, start: int) -> None:
        folder.mkdir(exist_ok=True)
        self._file = (folder / f"events.out.tfevents.{time.time_ns()}").open("wb")
        _record(self._file, file_version="brain.Event:2")
        _record(self._file, step=start + 1, session_log={"status": "START"})

    def write(self, step: int, figures: Mapping[str, float]) -> None:
        _record_scalars(self._file, step, figures)
        self._file.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()


def write_scalars(folder: Path, episodes: Sequence[Episode], summary: Mapping[str, Any]) -> None:
    """Those of a finished evaluation."""
    folder.mkdir(exist_ok=True)
    rows = [("episode", index, episode) for index, episode in enumerate(episodes)]
    ending = [("eval", 0, summary), ("diagnostics", 0, summary.get("diagnostics", {}))]
    with atomic_path(folder / "events.out.tfevents.eval") as scratch, scratch.open("wb") as file:
        _record(file, file_version="brain.Event:2")
        for prefix, step, figures in (*rows, *ending):
            named = {
                f"{prefix}/{name}": value
                for name, value in figures.items()
                if isinstance(value, int | float) and name not in _NOT_FIGURES
            }
            _record_scalars(file, step, named)


def _record_scalars(file: IO[bytes], step: int, figures: Mapping[str, float]) -> None:
    values = [{"tag": tag, "simple_value": value} for tag, value in figures.items()]
    _record(file, step=step, summary={"value": values})


def _record(file: IO[bytes], **fields: Any) -> None:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
