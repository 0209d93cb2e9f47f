"""A worker process: how the pool starts and reaches it, and what it then runs."""

import contextlib
import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import IO, Any, NoReturn

from envs.core.errors import UserError, place_of
from runners.packages import ROOT, import_ours
from runners.workers.descendants import end_descendants, new_tag

# A message to the pool is one of these, and a value.
READY, RESULT, COMPILING, FAILED, DIED = "ready", "result", "compiling", "failed", "died"
_START = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from {__name__} import main; main()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Time spent in these modules does not count toward the timeout.
_COMPILERS = ("numba.core.dispatcher", "torch._dynamo.convert_frame", "jax._src.compiler")
_GLANCE = 0.1  # seconds between looks for a compiler
_PIPE_PATIENCE = 1.0  # seconds; a process that the worker forked may hold its pipes open


class WorkerProcess:
    def __init__(self, deliver: Callable[[bytes], None], folder: str | None = None) -> None:
        """The worker runs in `folder`, and imports from there first."""
        self._tag = new_tag()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, self._tag],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ) | {self._tag: "1"},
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
        end_descendants(self._tag, None if self._process.poll() is not None else self._process.pid)
        self._process.kill()
        self._process.wait()
        # A thread that frees the agent's tensors while Python exits would abort the process.
        for carrier in self._carriers:
            carrier.join(_PIPE_PATIENCE)

    def _read(self, deliver: Callable[[bytes], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for payload in _receive(pipe):
                deliver(payload)
        deliver(pickle.dumps((DIED, f"its worker died with status {self._process.wait()}")))

    def _write(self) -> None:
        assert self._process.stdin
        with (
            contextlib.suppress(OSError),
            self._process.stdin as pipe,
        ):  # the reader reports a death
            for payload in iter(self._outbox.get, None):
                _send(pipe, payload)


def _send(pipe: IO[bytes], payload: bytes) -> None:
    pipe.write(len(payload).to_bytes(8) + payload)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yields payloads until the other end is gone."""
    while len(header := pipe.read(8)) == 8:
        payload = pipe.read(size := int.from_bytes(header))
        if len(payload) < size:
            return
        yield payload


class _Server:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], tag: str) -> None:
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._replies, self._replying, self._tag, self._in_play = replies, threading.Lock(), tag, 0
        threading.Thread(target=self._report_compiling, daemon=True).start()
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()

    def serve(self) -> None:
        sys.path[:] = self._take()
        import_ours()
        while True:
            number, job = self._take()
            for result in job.run(self._items(number)):
                self._in_play -= job.key_of(result) is not None
                self.reply(RESULT, result)

    def reply(self, kind: str, value: Any) -> None:
        with self._replying:
            _send(self._replies, pickle.dumps((kind, value)))

    def end(self, status: int) -> NoReturn:
        try:
            end_descendants(self._tag, os.getpid())
        finally:
            os._exit(status)

    def _items(self, number: int) -> Iterator[Any]:
        """Yields the job's items, or None while the next has not come, so that those in play go on."""
        self.reply(READY, number)
        while True:
            if self._in_play and self._inbox.empty():
                yield None
            elif (item := self._take()) is None:
                return
            else:
                self._in_play += 1
                yield item

    def _take(self) -> Any:
        return _Unpickler(io.BytesIO(self._inbox.get())).load()

    def _listen(self, requests: IO[bytes]) -> None:
        for payload in _receive(requests):
            self._inbox.put(payload)
        self.end(0)  # even from the middle of an episode: nobody is left to read it

    def _report_compiling(self) -> None:
        reported = False
        with contextlib.suppress(BrokenPipeError):
            while True:
                time.sleep(_GLANCE)
                if _is_compiling() != reported:
                    self.reply(COMPILING, reported := not reported)


def _is_compiling() -> bool:
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return any(f.f_globals.get("__name__") in _COMPILERS for stack in stacks for f, _ in stack)


class _Unpickler(pickle.Unpickler):
    """An agent that was built on a GPU plays on the CPU of a node that has none."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if (module, name) not in (("torch", "device"), ("torch.storage", "_load_from_bytes")):
            return found
        if (torch := sys.modules["torch"]).cuda.is_available():
            return found
        if name == "device":
            return lambda kind, *index: found("cpu") if kind == "cuda" else found(kind, *index)
        return lambda content: torch.load(io.BytesIO(content), _off_the_card, weights_only=False)


def _off_the_card(storage: Any, device: str) -> Any:
    """For `torch.load`, which takes None to mean the stored device."""
    return storage if device.startswith("cuda") else None


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    # Take the pipes for ourselves, so that an agent's print() cannot corrupt them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    server = _Server(requests, replies, sys.argv.pop())
    try:
        server.serve()
    except BrokenPipeError:
        pass  # the parent is gone
    except UserError as error:
        server.reply(FAILED, error)
    except SystemExit as end:  # the user's, which is a death like any other
        server.reply(DIED, f"its worker died of sys.exit({end.code!r}) ({place_of(end)})")
    except Exception:
        server.reply(FAILED, RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    server.end(1)
