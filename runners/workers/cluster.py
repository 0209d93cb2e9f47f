"""A pool whose workers are on the nodes of a Ray cluster. Nothing passes through a shared disk.

Each Ray actor only hosts the same worker process as a local run, so results cannot differ, and a hang
can be ended by killing it.
"""

import contextlib
import importlib.metadata
import math
import os
import pickle
import queue
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from envs.core.errors import UserError
from envs.core.progress import notify
from runners.plan.code import is_users_own
from runners.workers.pool import Link, Pool
from runners.workers.process import DIED, FAILED, WorkerProcess

try:
    import ray
except ImportError:
    raise UserError("--ray needs Ray. Install it with pip install 'physzoo[ray]'.") from None

_WAIT = 0.05  # seconds for which a node waits for a message, before it takes new ones
_CLOSING = 10  # seconds for which a node may tidy up, before its actor is killed
_MAX_BUNDLE = 100 << 20  # bytes


class ClusterPool(Pool):
    """By default it has a worker for each of the cluster's CPUs."""

    queued = 3
    starts_may_fail = 8  # since nodes may go at any time
    start_allowance = math.inf  # it may be waiting for a node

    def __init__(
        self, address: str, size: int | None, timeout: float, settings: Iterable[Any]
    ) -> None:
        files = _bundle(settings)
        self._joined = not ray.is_initialized()
        if self._joined:
            _join(address)
        if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
            notify("The Ray cluster has no CPUs yet. Waiting for a node to join.")
        super().__init__(size or cpus or 1, timeout)
        self._host, self._files = ray.remote(num_cpus=1)(_Host), ray.put(files)

    def connect(self, deliver: Callable[[bytes], None]) -> Link:
        return _Remote(self._host.remote(self._files), deliver)

    def close(self) -> None:
        super().close()
        if self._joined:
            ray.shutdown()


class _Host:
    """The Ray actor that runs a worker process on a node."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self._files, self._held = files, contextlib.ExitStack()
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def start(self) -> None:
        """Not part of `__init__`, so that an actor which is killed as it loads leaves no folder."""
        scratch = tempfile.TemporaryDirectory(prefix="physzoo-", ignore_cleanup_errors=True)
        folder = self._held.enter_context(scratch)
        for name, content in self._files.items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        self._worker = WorkerProcess(self._replies.put, folder)
        self._held.callback(self._worker.stop)

    def version(self) -> tuple[str, str]:
        return importlib.metadata.version("physzoo"), socket.gethostname()

    def exchange(self, payloads: list[bytes]) -> list[bytes]:
        for payload in payloads:
            self._worker.send(payload)
        with contextlib.suppress(queue.Empty):
            return [self._replies.get(timeout=_WAIT), *_drained(self._replies)]
        return []

    def close(self) -> None:
        self._held.close()


class _Remote:
    """The link to a `_Host`."""

    def __init__(self, host: Any, deliver: Callable[[bytes], None]) -> None:
        self._host, self._deliver, self._stopped = host, deliver, threading.Event()
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._started = False
        self._relay = threading.Thread(target=self._carry_messages, daemon=True)
        self._relay.start()

    def send(self, payload: bytes) -> None:
        self._outbox.put(payload)

    def stop(self) -> None:
        self._stopped.set()
        self._relay.join()
        if self._started:
            ray.wait([self._host.close.remote()], timeout=_CLOSING)
        ray.kill(self._host)

    def _carry_messages(self) -> None:
        try:
            if answer := self._answer(self._host.version.remote()):
                _check_version(*answer)
                self._started = True
                self._answer(self._host.start.remote())
            while not self._stopped.is_set():
                for reply in self._answer(self._host.exchange.remote(_drained(self._outbox))):
                    self._deliver(reply)
        except UserError as error:
            self._deliver(pickle.dumps((FAILED, error)))
        except Exception as error:  # of the many ways in which Ray tells of a lost node
            lines = str(error).strip().splitlines() or [type(error).__name__]
            self._deliver(pickle.dumps((DIED, f"its node was lost, or lacks physzoo: {lines[-1]}")))

    def _answer(self, call: Any) -> Any:
        """An actor that waits for a free CPU must not keep the run from ending."""
        while not self._stopped.is_set():
            if ray.wait([call], timeout=_WAIT * 4)[0]:
                return ray.get(call)
        return ()


def _join(address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":  # Ray itself would try for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level="error", log_to_driver=False)
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise UserError(
            f"Cannot join a Ray cluster at {address!r}: {str(error).splitlines()[0]}. Give the "
            "HOST:PORT that `ray start --head` printed, or `auto` on one of its nodes."
        ) from None


def _check_version(version: str, node: str) -> None:
    if version != (own := importlib.metadata.version("physzoo")):
        raise UserError(f"The node {node} has physzoo {version}. Install {own} there, as here.")


def _drained(messages: queue.SimpleQueue[bytes]) -> list[bytes]:
    return [messages.get() for _ in range(messages.qsize())]


def _bundle(settings: Iterable[Any]) -> dict[str, bytes]:
    """The user's own modules, and files that the settings name within the working directory."""
    files = dict(_own_modules()) | dict(_named_files(settings))
    if sum(path.stat().st_size for path in files.values()) > _MAX_BUNDLE:
        raise UserError(
            f"The files that the keywords name are over {_MAX_BUNDLE >> 20} MB. Put them on every "
            "node, and give their absolute paths."
        )
    return {name: path.read_bytes() for name, path in files.items()}


def _own_modules() -> Iterator[tuple[str, Path]]:
    for name, module in list(sys.modules.items()):
        source = getattr(module, "__dict__", {}).get("__file__")
        if name == "__main__" or not isinstance(source, str):
            continue
        if is_users_own(path := Path(source).absolute()) and path.is_file():
            end = "/__init__.py" if path.stem == "__init__" else ".py"
            yield name.replace(".", "/") + end, path


def _named_files(settings: Iterable[Any]) -> Iterator[tuple[str, Path]]:
    for value in settings:
        if isinstance(value, dict | list | tuple):
            yield from _named_files(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str | Path) and os.path.exists(value):
            path = Path(value)
            files = path.glob("*.[jJ][sS][oO][nN]") if path.is_dir() else [path]
            if not path.is_absolute() and ".." not in path.parts:
                yield from ((str(file), file) for file in files)
