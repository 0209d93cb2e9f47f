"""Runs cases in supervised worker processes, since a hang inside a kernel cannot be interrupted."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import cloudpickle

from envs.errors import UserError
from runners.cases import Case, Key
from runners.job import Job
from runners.recording import Episode, failed_episode
from runners.worker import READY, receive, send

_QUEUED = 2  # cases that a worker holds, so that it never waits for the next
_POLL = 0.2  # seconds between looks at the clock
_DIED = "died"
_ROOT = str(Path(__file__).parents[1])
_START = f"import sys; sys.path.insert(0, {_ROOT!r}); from runners.worker import main; main()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_Inbox = queue.SimpleQueue[tuple["_Worker", Any]]


class _Worker:
    def __init__(self, inbox: _Inbox) -> None:
        self.cases: deque[Case] = deque()  # the first is being played
        self.busy_since: float | None = None  # None until its env is made
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
        )
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(self.process.stdout, inbox), daemon=True).start()
        threading.Thread(target=self._write, args=(self.process.stdin,), daemon=True).start()
        self.send(pickle.dumps(sys.path))

    def send(self, payload: bytes) -> None:
        self._outbox.put(payload)

    def stop(self) -> None:
        self._outbox.put(None)
        self.process.kill()
        self.process.wait()

    def _read(self, pipe: IO[bytes], inbox: _Inbox) -> None:
        with pipe:
            for payload in receive(pipe):
                inbox.put((self, pickle.loads(payload)))
        inbox.put((self, _DIED))

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:  # the reader reports a death
            for payload in iter(self._outbox.get, None):
                send(pipe, payload)


class Pool:
    """A case whose worker dies is run again, once. One that outlasts `timeout` seconds is an error."""

    def __init__(self, size: int, timeout: float | None) -> None:
        self._size, self._timeout = size, timeout
        self._inbox: _Inbox = queue.SimpleQueue()
        self._workers: list[_Worker] = []

    def close(self) -> None:
        while self._workers:
            self._workers.pop().stop()

    def run(self, job: Job, cases: Sequence[Case]) -> Iterator[Episode]:
        payload, waiting = _serialized(job), deque(cases)
        retried: set[Key] = set()
        self._online = getattr(job.agent, "online", False)
        for worker in self._workers:
            worker.busy_since = None
            worker.send(payload)
        while waiting or any(worker.cases or worker.busy_since is None for worker in self._workers):
            while len(self._workers) < min(self._size, len(waiting)):
                self._workers.append(_Worker(self._inbox))
                self._workers[-1].send(payload)
            self._hand_out(waiting)
            with contextlib.suppress(queue.Empty):
                worker, message = self._inbox.get(timeout=_POLL)
                if worker in self._workers:
                    yield from self._handle(worker, message, waiting, retried)
            yield from self._end_overdue(waiting)
        for worker in self._workers:
            worker.send(pickle.dumps(None))

    def _hand_out(self, waiting: deque[Case]) -> None:
        for worker in self._workers:
            depth = _QUEUED if len(waiting) > len(self._workers) else 1
            while waiting and worker.busy_since is not None and len(worker.cases) < depth:
                if not worker.cases:
                    worker.busy_since = time.monotonic()
                worker.cases.append(waiting.popleft())
                worker.send(pickle.dumps(worker.cases[-1]))

    def _handle(
        self, worker: _Worker, message: Any, waiting: deque[Case], retried: set[Key]
    ) -> Iterator[Episode]:
        if isinstance(message, Exception):
            raise message
        if message != _DIED:
            worker.busy_since = time.monotonic()
            if message != READY:
                worker.cases.popleft()
                yield message
            return
        death = f"its worker died with status {worker.process.wait()}"
        if worker.busy_since is None:
            raise UserError(
                f"The run could not start: {death}. Check the messages above, and memory."
            )
        if worker.cases and worker.cases[0].key in retried:
            yield failed_episode(
                worker.cases.popleft(), death, time.monotonic() - worker.busy_since
            )
        elif worker.cases:
            retried.add(worker.cases[0].key)
        self._retire(worker, waiting)

    def _end_overdue(self, waiting: deque[Case]) -> Iterator[Episode]:
        if self._timeout is None or not self._inbox.empty():
            return
        for worker in list(self._workers):
            since = worker.busy_since
            if worker.cases and since is not None and time.monotonic() - since > self._timeout:
                case = worker.cases.popleft()
                self._retire(worker, waiting)
                yield failed_episode(case, f"no end after {self._timeout:g} s", self._timeout)

    def _retire(self, worker: _Worker, waiting: deque[Case]) -> None:
        if self._online:
            raise UserError(
                "A worker hung or died, and with it what the online agent had learned. "
                "Use --resume to replay the fold."
            )
        self._workers.remove(worker)
        worker.stop()
        waiting.extendleft(reversed(worker.cases))


def _serialized(job: Job) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise UserError(
            f"The agent cannot be sent to a worker: {error}. Open such things in its `reset`, or "
            "call `runners.evaluate` without workers."
        ) from error
