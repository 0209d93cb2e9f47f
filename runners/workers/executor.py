"""Runs work in this process, in local workers, or on a Ray cluster."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from envs.core.errors import UserError, check_integer
from runners.workers.pool import Pool, Work

_MAX_WORKERS, _MAX_LOCAL_WORKERS = 4096, 256
_USUAL_TIMEOUT = 1800.0  # seconds


class Executor(ExitStack):
    """With no `workers`, `ray` or `timeout`, work runs in this process.

    `settings` may name files, which a cluster's nodes are then sent.
    """

    def __init__(
        self, workers: int | None, ray: str | None, timeout: float | None, settings: Iterable[Any]
    ) -> None:
        super().__init__()
        if workers is not None:
            check_integer("workers", workers, 1, _MAX_WORKERS if ray else _MAX_LOCAL_WORKERS)
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise UserError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        self._pool: Pool | None = None
        limit = timeout or _USUAL_TIMEOUT
        if ray is not None:
            from runners.workers.cluster import ClusterPool  # Ray is an extra

            self._pool = self.enter_context(closing(ClusterPool(ray, workers, limit, settings)))
        elif workers or timeout:
            self._pool = self.enter_context(closing(Pool(workers or 1, limit)))
        self._running = self.enter_context(ExitStack())

    def before_each_worker(self, check: Callable[[], None]) -> None:
        """Has `check` called before a local worker starts, since it imports the user's files anew."""
        if type(self._pool) is Pool:
            self._pool.before_each_worker = check

    def run(self, work: Work, items: Iterable[Any]) -> Iterator[Any]:
        """Yields results as they are finished. Any earlier call is ended first."""
        self._running.close()
        if (first := next(items := iter(items), None)) is None:
            return iter(())
        items = itertools.chain([first], items)
        results = self._pool.run(work, items) if self._pool else work.run(items)
        return self._running.enter_context(closing(results))
