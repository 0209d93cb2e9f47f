"""Orders and checksums of task ids that are the same on every machine."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

from envs.phyre.data.folds import shuffled

__all__ = ["compute_tasks_hash", "stable_shuffle"]

_Item = TypeVar("_Item")


def stable_shuffle(strings: Iterable[_Item], salt: str = "") -> list[_Item]:
    return shuffled(strings, salt)


def compute_tasks_hash(tasks: Iterable[str]) -> str:
    """Of the ids alone."""
    return hashlib.md5(" ".join(sorted(tasks)).encode(), usedforsecurity=False).hexdigest()
