"""Writes demonstrations in Minari's layout. Its own writer neither compresses nor survives a kill."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from agents.base import Step
from agents.demonstrations.episode import Demonstration, reset_attributes
from agents.demonstrations.layout import (
    EPISODES,
    FOLDER,
    FORMAT_VERSION,
    METADATA,
    VERSION_KEY,
    write_episode,
)
from envs.core.errors import UserError
from envs.core.storage import atomic_path, write_text
from runners.datasets.hdf5_file import NewFile
from runners.datasets.metadata import id_of


class DatasetWriter:
    def __init__(self, file: NewFile) -> None:
        self._file, self.episodes, self.steps = file, 0, 0

    def add(self, demo: Demonstration) -> None:
        self._append(lambda file, name: write_episode(file.create_group(name), demo))

    def copy(self, episode: h5py.Group) -> None:
        """Copies an episode with every field, and without compressing it again."""
        self._append(lambda file, name: file.copy(episode, name))

    def _append(self, write: Callable[[h5py.File, str], None]) -> None:
        def numbered(file: h5py.File) -> None:
            write(file, name := f"episode_{self.episodes}")
            steps = len(file[name]["rewards"])
            file[name].attrs.update(id=self.episodes, total_steps=steps)
            self.episodes, self.steps = self.episodes + 1, self.steps + steps

        self._file.change(numbered)


@contextmanager
def new_dataset(
    folder: Path, metadata: Mapping[str, Any], advice: str = "Make room, or choose another --out."
) -> Iterator[DatasetWriter]:
    """Writes a dataset, which appears as `folder`/data only if the block ends without an error.

    `advice` ends the message about a full disk.
    """
    scratch = folder / f".{FOLDER}-{uuid.uuid4().hex}"
    own: dict[str, Any] = {"dataset_id": id_of(folder, metadata["dataset_id"])}
    try:
        scratch.mkdir(parents=True)
        with atomic_path(scratch / EPISODES) as path, NewFile(path) as file:
            yield (writer := DatasetWriter(file))
        own |= {"total_episodes": writer.episodes, "total_steps": writer.steps}
        own |= {"dataset_size": round((scratch / EPISODES).stat().st_size / 1e6, 1)}
        write_text(scratch / METADATA, json.dumps({**metadata, **own, VERSION_KEY: FORMAT_VERSION}))
        scratch.rename(folder / FOLDER)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}. {advice}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def demonstration_of(
    start: tuple[Any, dict[str, Any]],
    steps: Sequence[Step],
    seed: int | None,
    options: dict[str, Any] | None,
) -> Demonstration:
    actions, observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
    return Demonstration(
        stacked([start[0], *observations]),
        stacked(actions),
        np.array(rewards),
        np.array(terminations),
        np.array(truncations),
        _stacked_infos([start[1], *infos]),
        reset_attributes(seed, options),
    )


def stacked(rows: Sequence[Any]) -> Any:
    if isinstance(rows[0], Mapping):
        return {key: stacked([row[key] for row in rows]) for key in rows[0]}
    if isinstance(rows[0], tuple):
        return tuple(map(stacked, zip(*rows, strict=True)))
    return np.stack(rows)


def _stacked_infos(infos: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A step that lacks a key gets zeros. Values that form no array of one shape are left out."""
    columns: dict[str, Any] = {}
    for key in dict.fromkeys(key for info in infos for key in info):
        example = next(info[key] for info in infos if key in info)
        try:
            if isinstance(example, Mapping):
                columns[str(key)] = _stacked_infos([info.get(key, {}) for info in infos])
                continue
            column = np.stack([info.get(key, np.zeros_like(example)) for info in infos])
        except (TypeError, ValueError, AttributeError):
            continue
        if column.dtype.kind in "biufU":
            columns[str(key)] = column
    return columns
