"""A run's scalars, for TensorBoard."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from envs.storage import atomic_path
from runners.recording import Episode

_NOT_FIGURES = ("fold", "case", "repeat", "seed")


def write_scalars(folder: Path, episodes: Sequence[Episode], summary: Mapping[str, Any]) -> None:
    # Not torch's SummaryWriter, which takes seconds to import and would append on a resume.
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    folder.mkdir(exist_ok=True)
    rows = [("episode", index, episode) for index, episode in enumerate(episodes)]
    with atomic_path(folder / "events.out.tfevents.eval") as scratch, scratch.open("wb") as file:
        records = RecordWriter(file)
        records.write(
            Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString()
        )
        for prefix, step, figures in [*rows, ("eval", 0, summary)]:
            event = Event(wall_time=time.time(), step=step)
            for name, value in figures.items():
                if isinstance(value, int | float) and name not in _NOT_FIGURES:
                    event.summary.value.add(tag=f"{prefix}/{name}", simple_value=value)
            records.write(event.SerializeToString())
