"""Starts a worker on this machine, and carries its messages."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from runners.worker import DIED, receive, send

_ROOT = str(Path(__file__).parents[1])
_START = f"import sys; sys.path.insert(0, {_ROOT!r}); from runners.worker import main; main()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_PIPE_PATIENCE = 1.0  # seconds; a process that the worker forked may hold its pipes open


class WorkerProcess:
    def __init__(self, deliver: Callable[[bytes], None], folder: str | None = None) -> None:
        """It runs in `folder`, and imports from there first."""
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
            cwd=folder,
        )
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._carriers = (
            threading.Thread(target=self._read, args=(deliver,), daemon=True),
            threading.Thread(target=self._write, daemon=True),
        )
        for carrier in self._carriers:
            carrier.start()
        self.send(pickle.dumps([folder, *sys.path] if folder else sys.path))

    def send(self, payload: bytes) -> None:
        self._outbox.put(payload)

    def stop(self) -> None:
        self._outbox.put(None)
        self._process.kill()
        self._process.wait()
        # One that frees the agent's tensors while Python exits would abort the process.
        for carrier in self._carriers:
            carrier.join(_PIPE_PATIENCE)

    def _read(self, deliver: Callable[[bytes], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for payload in receive(pipe):
                deliver(payload)
        deliver(pickle.dumps((DIED, f"its worker died with status {self._process.wait()}")))

    def _write(self) -> None:
        assert self._process.stdin
        with (
            contextlib.suppress(OSError),
            self._process.stdin as pipe,
        ):  # the reader reports a death
            for payload in iter(self._outbox.get, None):
                send(pipe, payload)
