"""Ends the processes that a user's agent or env has started."""

import contextlib
import uuid

import psutil


def new_tag() -> str:
    """The name of an environment variable, by which a process's orphans can still be found."""
    return f"PHYSZOO_PARENT_{uuid.uuid4().hex.upper()}"


def end_descendants(tag: str, parent: int | None) -> None:
    """Kills the descendants of `parent`, if it still runs, and every process that inherited `tag`."""
    own, found = psutil.Process(), set[psutil.Process]()
    with contextlib.suppress(psutil.Error):
        found.update(psutil.Process(parent).children(recursive=True) if parent else ())
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.create_time() >= own.create_time() and tag in process.environ():
                found.add(process)
    for process in found - {own}:
        with contextlib.suppress(psutil.Error):
            # The tracker frees shared memory once the others are gone, and then ends by itself.
            if "multiprocessing.resource_tracker" not in " ".join(process.cmdline()):
                process.kill()
