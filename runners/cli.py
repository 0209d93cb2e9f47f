"""What the commands share: `k=v` flags, and how they end."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NoReturn

import tyro

from envs.errors import UserError

USER_ERROR, INTERRUPTED = 2, 130

Pairs = Annotated[
    list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="K=V [K=V ...]")
]
Classes = Annotated[
    list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="MODULE:CLASS")
]
STYLE = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_pairs(groups: Iterable[Iterable[str]]) -> dict[str, Any]:
    """Values are JSON, or else strings. Python's spelling of True, False and None is accepted too."""
    pairs = {}
    for pair in (pair for group in groups for pair in group):
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise UserError(f"Write a keyword as key=value, with no spaces, not {pair!r}.")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = _WORDS.get(text.lower(), text)
        pairs[key.replace("-", "_")] = value
    return pairs


def run_command(command: Callable[[], int | None], to_continue: str) -> NoReturn:
    try:
        sys.exit(command())
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except KeyboardInterrupt:
        print(f"\nInterrupted. {to_continue}", file=sys.stderr)
        sys.exit(INTERRUPTED)
