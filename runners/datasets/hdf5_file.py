"""Writes an HDF5 file that a full disk or Ctrl-C can stop. HDF5 itself crashes after a failed write."""

import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py


class NewFile:
    """A context manager. All work on the file goes through `change`."""

    def __init__(self, path: Path) -> None:
        self._disk = _Disk(path, "w+")
        # Ctrl-C is raised in the main thread only, and so never within a call from HDF5 to `_Disk`.
        self._thread = ThreadPoolExecutor(1)
        self._file = self._thread.submit(h5py.File, self._disk, "w", track_order=True)

    def change(self, action: Callable[[h5py.File], Any]) -> None:
        """Raises the `OSError` of a write that failed, once HDF5 has finished."""
        self._thread.submit(lambda: action(self._file.result())).result()
        if self._disk.error:
            raise self._disk.error

    def __enter__(self) -> "NewFile":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._disk, self._thread:
            self._thread.submit(lambda: self._file.result().close()).result()
        if self._disk.error and not kind:
            raise self._disk.error


class _Disk(io.FileIO):
    """From the first write that fails, it keeps writes in memory, where HDF5 can read them back."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def write(self, buffer: Any) -> int:
        start, content = self.tell(), memoryview(buffer).cast("B")
        try:
            while not self.error and (done := self.tell() - start) < len(content):
                super().write(content[done:])
        except OSError as error:
            self.error = OSError(error.errno, error.strerror)  # with no hold on HDF5's buffer
        if self.error:
            self._unwritten.append((start, bytes(content)))
        self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, target = self.tell(), memoryview(buffer).cast("B")
        found = super().readinto(target) or 0
        target[found:] = bytes(len(target) - found)
        for offset, content in self._unwritten:
            low, high = max(start, offset), min(start + len(target), offset + len(content))
            if low < high:
                target[low - start : high - start] = content[low - offset : high - offset]
        self.seek(start + len(target))
        return len(target)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return self.tell()
