"""Commands that evaluate agents, and the same from Python. See `docs/commands.md`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runners.evaluation import evaluate
    from runners.run import Run

__all__ = ["Run", "evaluate"]

__path__ = pkgutil.extend_path(__path__, __name__)  # as in `envs`

_HOMES = {"Run": "runners.run", "evaluate": "runners.evaluation"}


def __getattr__(name: str) -> Any:
    """Imports late, so that a command's --help need not wait for it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'runners' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
