"""Evaluates and trains agents, and collects demonstrations, from Python or as commands."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from runners.packages import refuse_if_hidden

if TYPE_CHECKING:
    from runners.collection import collect as collect_demos
    from runners.evaluation import evaluate
    from runners.store.reader import Run
    from runners.training import train as train_agent

__all__ = ["Run", "collect_demos", "evaluate", "train_agent"]

__path__ = pkgutil.extend_path(__path__, __name__)  # as in `envs`

_HOMES = {
    "Run": ("runners.store.reader", "Run"),
    "collect_demos": ("runners.collection", "collect"),
    "evaluate": ("runners.evaluation", "evaluate"),
    "train_agent": ("runners.training", "train"),
}


def __getattr__(name: str) -> Any:
    """Imports late, so that a command's --help need not wait for it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'runners' has no attribute {name!r}")
    refuse_if_hidden("envs", *(() if name == "Run" else ["agents"]))
    module, attribute = _HOMES[name]
    return getattr(importlib.import_module(module), attribute)
