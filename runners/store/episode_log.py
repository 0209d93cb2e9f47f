"""Appends a run's episodes to its `episodes.jsonl`, each with its files."""

import collections
import json
from array import array
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from envs.core.errors import RunFailed, UserError
from envs.core.storage import atomic_path, write_bytes
from runners.plan.cases import Case, Cases, Key
from runners.store.reader import EPISODES, FILES, Episode, is_whole, key_of, read_episodes

_MISSING = -1
_ERRORS_TO_STOP = 10  # at the start of a run, with no episode that worked


class EpisodeLog:
    """Which of a run's cases are done. It holds 8 bytes for each, and reads the rest from the file."""

    def __init__(self, folder: Path, folds: Iterable[Cases]) -> None:
        self.folder, self._path = folder, folder / EPISODES
        self._folds = {cases.fold: (cases, array("q")) for cases in folds}
        self._held: dict[int, Episode] = {}  # errors, by position
        self.count = 0
        for offset, episode in read_episodes(folder):
            try:
                self._note(key_of(episode), offset)
            except (LookupError, TypeError):
                raise UserError(
                    f"{self._path} has the case {episode['case']!r}, which is not of this run. "
                    "Delete its line."
                ) from None
        end_last_line(self._path)

    def __contains__(self, key: Key) -> bool:
        return self._offset(key) != _MISSING

    def missing(self, cases: Iterable[Case]) -> Iterator[Case]:
        return (case for case in cases if case.key not in self)

    def read(self, cases: Iterable[Case]) -> Iterator[Episode]:
        """The episodes of those cases that are done."""
        return map(json.loads, self._texts(cases))

    def forget(self, key: Key) -> None:
        self._note(key, _MISSING)

    def append(self, episode: Episode) -> None:
        """Errors are held back until an episode works, so that a broken agent's run can resume."""
        if (key := key_of(episode)) in self:
            return
        self._held[self._folds[key[0]][0].position(*key[1:])] = episode
        if self.count or episode["outcome"] != "error":
            for position in list(self._held):
                self._write(self._held.pop(position))
        # By position, since errors tend to come back sooner than results.
        elif all(position in self._held for position in range(_ERRORS_TO_STOP)):
            self.check_that_some_worked()

    def check_that_some_worked(self) -> None:
        if self._held:
            raise RunFailed(
                f"Every episode of the first {min(len(self._held), _ERRORS_TO_STOP)} failed: "
                f"{self._held[min(self._held)]['error']}. None is recorded. Mend that, and run the "
                "command again."
            )

    def put_in_order(self, cases: Iterable[Case]) -> None:
        """Rewrites the file in the order of the cases. The log cannot be used after that."""
        with atomic_path(self._path) as scratch, scratch.open("wb") as file:
            file.writelines(self._texts(cases))

    def _write(self, episode: Episode) -> None:
        """Writes an episode's files before its line, so that a line stands for a whole episode."""
        store_files(self.folder, episode.get(FILES, {}))
        row = {key: value for key, value in episode.items() if key != FILES}
        with self._path.open("ab") as log:
            offset = log.tell()
            log.write(json.dumps(row).encode() + b"\n")
        self._note(key_of(episode), offset)

    def _texts(self, cases: Iterable[Case]) -> Iterator[bytes]:
        if self.count:
            with self._path.open("rb") as log:
                for case in cases:
                    if (offset := self._offset(case.key)) != _MISSING:
                        log.seek(offset)
                        yield log.readline()

    def _offset(self, key: Key) -> int:
        cases, offsets = self._folds[key[0]]
        position = cases.position(*key[1:])
        return offsets[position] if position < len(offsets) else _MISSING

    def _note(self, key: Key, offset: int) -> None:
        cases, offsets = self._folds[key[0]]
        position = cases.position(*key[1:])
        offsets.extend([_MISSING] * (position + 1 - len(offsets)))
        self.count += (offset != _MISSING) - (offsets[position] != _MISSING)
        offsets[position] = offset


def store_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, content)


def end_last_line(path: Path) -> None:
    """Removes a last line that was cut short, or adds the line end that a whole one lacks."""
    if not path.exists():
        return
    with path.open("rb+") as log:
        (last,) = collections.deque(log, maxlen=1) or [b"\n"]
        if not last.endswith(b"\n"):
            if is_whole(last):
                log.write(b"\n")
            else:
                log.truncate(log.tell() - len(last))
