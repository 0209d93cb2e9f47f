"""The process behind a `Pool`. It reads jobs, each followed by its cases, and writes episodes."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import IO, Any

from envs.errors import UserError

READY = "ready"  # sent once a job's env is made


def send(pipe: IO[bytes], payload: bytes) -> None:
    pipe.write(len(payload).to_bytes(8) + payload)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yields payloads until the other end is gone."""
    while len(header := pipe.read(8)) == 8:
        payload = pipe.read(size := int.from_bytes(header))
        if len(payload) < size:
            return
        yield payload


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    # Take the pipes for ourselves, so that an agent's print() cannot corrupt them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for payload in receive(requests):
            inbox.put(payload)
        os._exit(0)  # even from the middle of an episode: nobody is left to read it

    def take() -> Any:
        return pickle.loads(inbox.get())

    def cases() -> Iterator[Any]:
        send(replies, pickle.dumps(READY))
        yield from iter(take, None)

    threading.Thread(target=listen, daemon=True).start()
    try:
        sys.path[:] = take()
        while True:
            for episode in take().run(cases()):
                send(replies, pickle.dumps(episode))
    except UserError as error:
        send(replies, pickle.dumps(error))
    except Exception:
        send(replies, pickle.dumps(RuntimeError(f"A worker failed:\n{traceback.format_exc()}")))
    os._exit(1)
