"""A run's scalars, for TensorBoard. Not through torch's SummaryWriter, which takes seconds to import."""

import re
import struct
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from envs.core.storage import atomic_path
from runners.store.figures import number
from runners.store.reader import Episode

_OWN_FILE = r"events\.out\.tfevents\.\d+"
_NOT_FIGURES = ("fold", "case", "repeat", "seed", "step")


class ScalarLog:
    """A file that grows during training. It hides what an earlier attempt logged after `start`."""

    def __init__(self, folder: Path, start: int) -> None:
        self._folder, self._start = folder, start
        self._file: IO[bytes] | None = None  # so that a training that cannot start leaves nothing

    def write(self, step: int, figures: Mapping[str, float]) -> None:
        if self._file is None:
            self._folder.mkdir(exist_ok=True)
            self._file = (self._folder / f"events.out.tfevents.{time.time_ns()}").open("wb")
            _record(self._file, file_version="brain.Event:2")
            _record(self._file, step=self._start + 1, session_log={"status": "START"})
        _record_scalars(self._file, step, figures)
        self._file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def write_evaluation(
    folder: Path,
    episodes: Sequence[Episode],
    summary: Mapping[str, Any],
    gifs: Mapping[str, bytes],
    step: int,
) -> None:
    """Writes an evaluation. Its summary and its videos stand at the checkpoint's `step`."""
    with _whole_file(folder) as file:
        for index, episode in enumerate(episodes):
            _record_scalars(file, index, _named("episode", episode))
        _record_scalars(file, step, _named("eval", summary))
        for key in ("infos", "diagnostics"):
            _record_scalars(file, step, _named(key, summary.get(key, {})))
        for name, gif in gifs.items():
            width, height = struct.unpack_from("<HH", gif, 6)
            image = {"width": width, "height": height, "colorspace": 3, "encoded_image_string": gif}
            _record(file, step=step, summary={"value": [{"tag": f"videos/{name}", "image": image}]})


def write_series(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Writes each row at its `step`."""
    with _whole_file(folder) as file:
        for row in rows:
            _record_scalars(file, row["step"], _named("eval", row))


@contextmanager
def _whole_file(folder: Path) -> Iterator[IO[bytes]]:
    """Replaces our earlier files with one of a new name, or TensorBoard would not read it again."""
    folder.mkdir(exist_ok=True)
    # Other writers, such as the user's own, put their host's name there too.
    earlier = [path for path in folder.iterdir() if re.fullmatch(_OWN_FILE, path.name)]
    with (
        atomic_path(folder / f"events.out.tfevents.{time.time_ns()}") as scratch,
        scratch.open("wb") as file,
    ):
        _record(file, file_version="brain.Event:2")
        yield file
    for path in earlier:
        path.unlink()


def _named(prefix: str, figures: Mapping[str, Any]) -> dict[str, float]:
    return {
        f"{prefix}/{name}": value
        for name, value in figures.items()
        if number(value) is not None and name not in _NOT_FIGURES
    }


def _record_scalars(file: IO[bytes], step: int, figures: Mapping[str, float]) -> None:
    values = [
        {"tag": tag.encode(errors="backslashreplace").decode(), "simple_value": value}
        for tag, value in figures.items()
    ]
    _record(file, step=step, summary={"value": values})


def _record(file: IO[bytes], **fields: Any) -> None:
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
