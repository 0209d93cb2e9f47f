"""The agents for PHYRE, and the base classes for writing your own."""

from typing import TYPE_CHECKING, Any

from agents.puzzle.base import PuzzleAgent

if TYPE_CHECKING:
    from agents.puzzle.rankers.base import RankingAgent

__all__ = ["PuzzleAgent", "RankingAgent"]


def __getattr__(name: str) -> Any:
    """Imports `RankingAgent` on first use, since only the rankers need torch."""
    if name != "RankingAgent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from agents.puzzle.rankers.base import RankingAgent

    return RankingAgent
