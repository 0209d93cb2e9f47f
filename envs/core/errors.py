"""Mistakes that a user can correct."""

import difflib
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path

_LISTED_IN_FULL = 30  # enough for all the agents


class UserError(ValueError):
    """An error in the input or the set-up, which the user can correct.

    The message names the cause and the fix. It is a `ValueError`. A command prints the message
    without a traceback, and exits with status 2.
    """


class BadAction(UserError):
    """An action of the wrong form. It leaves the env as it was, and fails only its own episode."""


class RunFailed(RuntimeError):
    """No episode works, so there is no point in going on. Commands exit with status 1."""


@contextmanager
def exit_is_a_failure() -> Iterator[None]:
    """A `sys.exit()` in a user's agent or env must not pass for a run that finished."""
    try:
        yield
    except SystemExit as end:
        if end.code:
            raise
        raise RunFailed(
            f"sys.exit() was called ({place_of(end)}) before the run finished. Return instead."
        ) from end


def place_of(error: BaseException) -> str:
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{Path(where.filename).name}, line {where.lineno}"


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """The Ctrl-C that caused an error, if any. Compiled code and imports may disguise one."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error


def unknown(what: str, name: object, valid: Iterable[object]) -> UserError:
    """The error for a name that does not exist, with the nearest ones that do."""
    names = {str(option).lower(): str(option) for option in valid}
    message = f"Unknown {what} {name!r}."
    if not names:
        return UserError(f"{message} There are none to choose from.")
    if len(names) > _LISTED_IN_FULL:
        nearest = difflib.get_close_matches(str(name).lower(), names, n=3, cutoff=0)
        return UserError(f"{message} Nearest: {', '.join(names[key] for key in nearest)}.")
    if close := difflib.get_close_matches(str(name).lower(), names, n=1):
        message += f" Did you mean {names[close[0]]}?"
    return UserError(f"{message} Valid: {', '.join(names.values())}.")


def check_choice(what: str, value: object, valid: Iterable[object]) -> None:
    options = list(valid)
    if value not in options:
        raise unknown(what, value, options)


def check_number(what: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise UserError(f"{what} must be a number from {low:g} to {high:g}, not {value!r}.")


def check_integer(what: str, value: object, low: int, high: int | None = None) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or int(value) < low or (high is not None and int(value) > high):  # type: ignore[call-overload]
        bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise UserError(f"{what} must be a whole number {bounds}, not {value!r}.")
