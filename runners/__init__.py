"""Commands that evaluate agents, and the same from Python. See `docs/commands.md`."""

from runners.evaluation import evaluate
from runners.run_store import Run

__all__ = ["Run", "evaluate"]
