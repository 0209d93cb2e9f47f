"""Notices and progress, on standard error so that results can be piped."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_INTERVAL = 15.0  # seconds between lines where there is no terminal to draw a bar on


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@functools.cache
def warn_once(message: str) -> None:
    """Prints a warning only the first time, since some would come up in every episode."""
    notify(f"Warning: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Rounded, in the largest unit that fits at least twice, as in `90 seconds` or `3 hours`."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(round(seconds), 1), "second")


@contextmanager
def progress(label: str, total: int | None, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yields a function to call for each finished item, or with a number of them."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total, completed=done)
            yield lambda count=1: bar.advance(task, count)
        return

    logged_at = time.monotonic()

    def advance(count: int = 1) -> None:
        nonlocal done, logged_at
        done += count
        if time.monotonic() - logged_at > _LOG_INTERVAL:
            logged_at = time.monotonic()
            notify(f"{label}: {done:,}" + (f"/{total:,}" if total else ""))

    yield advance
