"""The `physzoo` command, and how every command starts and ends.

A command imports the rest of the project only after it has read its flags, so that --help is quick.
"""

import argparse
import atexit
import errno
import importlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from runners.packages import import_ours

COMMANDS = {
    "eval": "Evaluate an agent on an env",
    "train": "Train an agent",
    "collect": "Store an agent's episodes as demonstrations",
    "demos": "Inspect, filter, merge, render or import demonstrations",
    "report": "Compare runs in tables and a web page",
    "show": "Draw a PHYRE task, an episode of a run, or any env",
    "list": "List the envs, the agents and the shipped checkpoints",
    "cache": "Store which actions solve each PHYRE task",
    "tasks": "Generate new PHYRE tasks",
    "official": "Install the official PHYRE, to confirm results on it",
}
_FIRST_COMMAND = "physzoo eval --env phyre/BallWithin-v0 --agent kde"
_USER_ERROR, _BY_SIGNAL = 2, 128
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main() -> None:
    """`physzoo NAME` is `python -m runners.NAME`."""
    parser = argparse.ArgumentParser(
        "physzoo",
        description="Evaluates and trains agents on physics puzzles, manipulation and soft bodies.",
        epilog=f"Each command has its own --help. To begin, try:\n  {_FIRST_COMMAND}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="name", metavar="COMMAND", title="commands")
    for name, text in COMMANDS.items():
        commands.add_parser(name, help=text)
    name = parser.parse_args(sys.argv[1:2] or ["--help"]).name
    command = importlib.import_module(f"runners.{name}")
    del sys.argv[1]
    sys.path.insert(0, os.getcwd())  # for the user's own modules, as `python -m` does
    run_command(command.main, command.TO_CONTINUE)


def report_errors(summary: Mapping[str, Any]) -> int:
    """Says how many episodes ended in an error, if any did. Returns the exit status."""
    from envs.core.progress import counted, notify

    if count := summary.get("errors"):  # over a series of checkpoints
        notify(f"{counted(count, 'episode')} failed. See each step's summary.json.")
    elif count := summary.get("outcomes", {}).get("error"):
        notify(f"{counted(count, 'episode')} failed, the first with: {summary['first_error']}")
    return 1 if count else 0


def run_command(command: Callable[[], int | None], to_continue: str) -> NoReturn:
    """Runs `command`, and exits with the status that it returns. A mistake is reported in one line."""
    try:
        _tidy_up_at_any_end()
        import_ours()
        sys.exit(command())
    except KeyboardInterrupt as interrupt:
        _end_interrupted(interrupt, to_continue)
    except Exception as error:
        from envs.core.errors import RunFailed, UserError, interrupt_behind

        if cause := interrupt_behind(error):
            _end_interrupted(cause, to_continue)
        if isinstance(error, UserError | RunFailed):
            _end(f"Error: {error}", _USER_ERROR if isinstance(error, UserError) else 1)
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            _end(f"Error: {error.strerror}. Make room on the disk. {to_continue}", _USER_ERROR)
        if isinstance(error, OSError) and error.filename:
            problem = f"cannot use {error.filename}: {error.strerror}"
            _end(f"Error: {problem}. Check that path.", _USER_ERROR)
        raise
    finally:
        for child in multiprocessing.active_children():  # which Python would wait for, for ever
            child.terminate()


class _Terminated(KeyboardInterrupt):
    """Makes SIGTERM and SIGHUP end the command as Ctrl-C does. Its argument is the signal."""


def _tidy_up_at_any_end() -> None:
    from runners.workers.descendants import end_descendants, new_tag

    def interrupt(number: int, frame: object) -> None:
        if os.getpid() == own:
            raise _Terminated(number)
        signal.signal(number, signal.SIG_DFL)  # in a child that was forked
        signal.raise_signal(number)

    own = os.getpid()
    for name in ("SIGTERM", "SIGHUP"):  # Windows lacks the second, and nohup ignores it
        if (number := getattr(signal, name, None)) and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, interrupt)
    os.environ[tag := new_tag()] = "1"
    # Registered first, it runs last, after the user's libraries have ended their own processes.
    atexit.register(lambda: end_descendants(tag, own) if os.getpid() == own else None)


def _end_interrupted(interrupt: KeyboardInterrupt, to_continue: str) -> NoReturn:
    number = interrupt.args[0] if isinstance(interrupt, _Terminated) else signal.SIGINT
    _end(f"\nInterrupted. {to_continue}", _BY_SIGNAL + number)


def _end(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
