"""Demonstrations, as (observation, action) pairs to draw batches from."""

import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from agents.control.spaces import ObservationSplitter
from agents.demonstrations import Demonstrations
from envs.core.errors import UserError
from envs.core.progress import progress

_MOMENT_SAMPLES = 500


class Batch(NamedTuple):
    pictures: dict[str, np.ndarray]  # (batch, frame, height, width, channel), the oldest first
    vectors: np.ndarray  # (batch, frame, size)
    actions: np.ndarray  # (batch, lookahead, size)


class Examples:
    """The steps of a dataset, split into training and held-out steps by whole episodes.

    The pictures lie in a temporary file, so a dataset may be larger than the memory.
    """

    def __init__(
        self, demos: Demonstrations, splitter: ObservationSplitter, held_out: float, seed: int
    ) -> None:
        ends = np.cumsum(demos.lengths)
        starts = ends - demos.lengths
        self._first, self._last = (np.repeat(each, demos.lengths) for each in (starts, ends - 1))
        vectors, actions, store = [], [], None
        with ExitStack() as stack, progress("Reading demonstrations", len(demos)) as advance:
            for demo in demos:
                pictures, own = splitter.split(demo.observations)
                vectors.append(own[:-1])
                actions.append(demo.intended_actions)
                if pictures:
                    store = store or stack.enter_context(_PictureFile(int(ends[-1]), pictures))
                    store.append({key: each[:-1] for key, each in pictures.items()})
                advance()
            self.pictures = store.mapped() if store else {}
        self.vectors, self.actions = np.concatenate(vectors), np.concatenate(actions)
        chosen = np.random.default_rng(seed).permutation(len(demos)) < int(held_out * len(demos))
        is_held_out = np.repeat(chosen, demos.lengths)
        self.held_out, self.training = np.flatnonzero(is_held_out), np.flatnonzero(~is_held_out)

    def batch(self, rows: np.ndarray, frames: int, lookahead: np.ndarray) -> Batch:
        """Gathers examples. Past an episode's ends, its first observation or last action repeats."""
        past = np.maximum(rows[:, None] + np.arange(1 - frames, 1), self._first[rows, None])
        future = np.minimum(rows[:, None] + lookahead, self._last[rows, None])
        pictures = {key: each[past] for key, each in self.pictures.items()}
        return Batch(pictures, self.vectors[past], self.actions[future])

    def picture_moments(self, keys: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """Joins those pictures by channel, and returns their mean and each channel's deviation."""
        rows = self.training[:: len(self.training) // _MOMENT_SAMPLES + 1]
        means, spreads = [], []
        for pictures in (self.pictures[key] for key in keys):
            mean = sum(pictures[row].astype(np.float64) for row in rows) / len(rows)
            squares = sum(np.square(pictures[row] - mean).mean((0, 1)) for row in rows)
            means.append(mean)
            spreads.append(np.sqrt(squares / len(rows)))
        return np.concatenate(means, -1), np.concatenate(spreads)


class _PictureFile(ExitStack):
    """A temporary file of pictures, which is written first and memory-mapped afterwards.

    On a full disk, writing through a memory map would kill the process with SIGBUS.
    """

    def __init__(self, count: int, first: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._keys = {f"f{index}": key for index, key in enumerate(first)}  # a key may be empty
        fields = [(name, first[k].dtype, first[k].shape[1:]) for name, k in self._keys.items()]
        self._record = np.dtype(fields, align=True)  # all the pictures of one step
        self._bytes, self._folder = count * self._record.itemsize, tempfile.gettempdir()
        if (free := shutil.disk_usage(self._folder).free) < self._bytes:
            raise self._no_room(f"it has {free / 1e6:,.1f} MB free")
        self._file = self.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115

    def append(self, pictures: dict[str, np.ndarray]) -> None:
        records = np.zeros(len(next(iter(pictures.values()))), self._record)
        for name, key in self._keys.items():
            records[name] = pictures[key]
        left = memoryview(records.tobytes())
        try:
            while left:  # an unbuffered write may be partial
                left = left[self._file.write(left) :]
        except OSError as error:  # a quota, or another program took the room
            raise self._no_room(f"writing failed with: {error.strerror}") from None

    def mapped(self) -> dict[str, np.ndarray]:
        records = np.asarray(np.memmap(self._file, self._record, "r"))
        return {key: records[name] for name, key in self._keys.items()}

    def _no_room(self, reason: str) -> UserError:
        return UserError(
            f"The demonstrations' images need {self._bytes / 1e6:,.1f} MB in {self._folder}, and "
            f"{reason}. Set TMPDIR to a folder with more room, or use fewer or smaller images."
        )
