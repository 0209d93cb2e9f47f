"""Commands that evaluate agents, and the same from Python. See `docs/commands.md`."""

import pkgutil

from runners.evaluation import evaluate
from runners.run_store import Run

__all__ = ["Run", "evaluate"]

__path__ = pkgutil.extend_path(__path__, __name__)  # as in `envs`
