"""Runs cases in supervised worker processes, since a hang inside a kernel cannot be interrupted."""

import contextlib
import itertools
import pickle
import queue
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from typing import Any, Protocol

import cloudpickle

from envs.core.errors import UserError
from runners.workers.process import COMPILING, FAILED, READY, RESULT, WorkerProcess

_POLL = 0.2  # seconds between looks at the clock
_LONGEST_TICK = 1.0  # seconds; a longer gap between two looks means that we were suspended
_LONGEST_COMPILATION = 1800.0  # seconds in a row, after which it counts as a hang


class Work(Protocol):
    """What is sent to each worker. Its items each have a `key`."""

    @property
    def width(self) -> int:
        """How many items it works on at once."""

    def run(self, items: Iterable[Any]) -> Generator[Any, None, None]: ...

    def key_of(self, result: Any, /) -> Hashable:
        """The key of the item that a result ends, or None for a result that comes part-way through."""

    def lost(self, item: Any, reason: str, /) -> Any:
        """The result of an item that hung or killed its worker."""

    def ran_out_of_memory(self, result: Any, /) -> bool:
        """Whether its worker should be replaced, and the item be tried on a new one."""

    def before_replacing_a_worker(self) -> None: ...


class Link(Protocol):
    def send(self, payload: bytes) -> None: ...

    def stop(self) -> None: ...


class _Worker:
    link: Link

    def __init__(self) -> None:
        self.items: dict[Hashable, Any] = {}  # in the order that it starts them
        self.job: int | None = None  # the number of the job that it is ready for
        self.clock = 0.0  # seconds since its start, without those spent suspended or compiling
        self.compiling: float | None = None  # for how many seconds it has been
        self.started: dict[Hashable, float] = {}  # of the items in play, by that clock

    def tick(self, seconds: float) -> None:
        if self.compiling is None or self.compiling > _LONGEST_COMPILATION:
            self.clock += seconds
        else:
            self.compiling += seconds


class Pool:
    """A case whose worker dies or runs out of memory is run again, once.

    One that outlasts `timeout` seconds is an error. Where several were in play at once, none is
    blamed: each is run again by itself.
    """

    queued = 1  # items that a worker holds beyond each in play, so that it never waits for the next
    starts_may_fail = 0  # how many workers in a row may die before they are ready
    start_allowance = 300.0  # seconds beyond the timeout, to import and to make an env

    def __init__(self, size: int, timeout: float) -> None:
        self._size, self._timeout, self._number, self._failed_starts = size, timeout, 0, 0
        self._inbox: queue.SimpleQueue[tuple[_Worker, bytes]] = queue.SimpleQueue()
        self._workers: list[_Worker] = []
        self._looked_at = time.monotonic()
        self.before_each_worker: Callable[[], None] = lambda: None

    def connect(self, deliver: Callable[[bytes], None]) -> Link:
        return WorkerProcess(deliver)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().link.stop()

    def run(self, work: Work, items: Iterable[Any]) -> Generator[Any, None, None]:
        self._number += 1
        self._work, self._payload = work, _serialized((self._number, work))
        self._source, self._waiting, self._suspects = iter(items), deque[Any](), set[Hashable]()
        for worker in self._workers:
            worker.link.send(self._payload)
        while self._look_ahead() or any(worker.items for worker in self._workers):
            while len(self._workers) < min(self._size, len(self._waiting) + self._busy()):
                self._start_worker()
            self._hand_out()
            with contextlib.suppress(queue.Empty):
                worker, payload = self._inbox.get(timeout=_POLL)
                if worker in self._workers:
                    yield from self._handle(worker, *pickle.loads(payload))
            yield from self._end_overdue()
        for worker in self._workers:
            worker.link.send(pickle.dumps(None))

    def _busy(self) -> int:
        return sum(bool(worker.items) for worker in self._workers)

    def _look_ahead(self) -> bool:
        """Reads enough items ahead to tell when the end is near. Returns whether any item waits."""
        while len(self._waiting) <= self._size and (item := next(self._source, None)):
            self._waiting.append(item)
        return bool(self._waiting)

    def _start_worker(self) -> None:
        self.before_each_worker()
        worker = _Worker()
        worker.link = self.connect(lambda payload: self._inbox.put((worker, payload)))
        worker.link.send(self._payload)
        self._workers.append(worker)

    def _hand_out(self) -> None:
        for worker in self._workers:
            while worker.job == self._number and self._look_ahead() and self._has_room(worker):
                item = self._waiting.popleft()
                worker.items[item.key] = item
                worker.link.send(pickle.dumps(item))

    def _has_room(self, worker: _Worker) -> bool:
        if self._waiting[0].key in self._suspects or not self._suspects.isdisjoint(worker.items):
            return not worker.items
        spare = self.queued if len(self._waiting) > self._size else 0
        return len(worker.items) < self._work.width * (1 + spare)

    def _handle(self, worker: _Worker, kind: str, value: Any) -> Iterator[Any]:
        if kind == FAILED:
            raise value
        if kind == READY:
            worker.job, self._failed_starts = value, 0
        elif kind == COMPILING:
            worker.compiling = 0.0 if value else None
        elif kind == RESULT and self._work.key_of(value) is None:
            yield value
        elif kind == RESULT:
            key, spent = self._work.key_of(value), self._work.ran_out_of_memory(value)
            if not spent or key in self._suspects:
                del worker.items[key]
                yield value
            if spent:
                yield from self._stop_worker(worker, "its worker ran out of memory", certain=False)
        else:
            self._failed_starts += worker.job is None
            if self._failed_starts > self.starts_may_fail:
                raise UserError(
                    f"The run could not start: {value}. Check the messages above, and memory."
                )
            yield from self._stop_worker(worker, value, certain=False)

    def _end_overdue(self) -> Iterator[Any]:
        before, self._looked_at = self._looked_at, time.monotonic()
        gap = self._looked_at - before
        for worker in list(self._workers):
            worker.tick(gap if gap < _LONGEST_TICK else _POLL)
            now = worker.clock
            if worker.job is None and now > self._timeout + self.start_allowance:
                raise UserError(
                    "A worker hung while it loaded the agent or made the env. Check those."
                )
            in_play = itertools.islice(worker.items, self._work.width)
            worker.started = {key: worker.started.get(key, now) for key in in_play}
            overdue = now - min(worker.started.values(), default=now) > self._timeout
            if overdue and self._inbox.empty():
                yield from self._stop_worker(
                    worker, f"no end after {self._timeout:g} s", certain=True
                )

    def _stop_worker(self, worker: _Worker, reason: str, *, certain: bool) -> Iterator[Any]:
        """Stops a worker, and queues its items again, or fails the one that is to blame.

        `certain` says that an item which was alone in play gets no second try.
        """
        self._work.before_replacing_a_worker()
        self._workers.remove(worker)
        worker.link.stop()
        in_play = list(worker.items)[: self._work.width]
        if len(in_play) == 1 and (certain or in_play[0] in self._suspects):
            yield self._work.lost(worker.items.pop(in_play[0]), reason)
        self._suspects.update(in_play)
        self._waiting.extendleft(reversed(worker.items.values()))


def _serialized(job: Any) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise UserError(
            f"The agent cannot be sent to a worker: {error}. Open such things in its `reset`, or "
            "call `runners.evaluate` without workers."
        ) from error
