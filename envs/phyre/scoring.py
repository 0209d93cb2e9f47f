"""AUCCESS: the area under the curve of success against attempts, on a log scale."""

import math

from envs.phyre.rules import MAX_ATTEMPTS


def auccess(solved_at: int | None, limit: int = MAX_ATTEMPTS) -> float:
    """One task's score, given the attempt that first solved it. A benchmark's score is the mean."""
    if solved_at is None or solved_at > limit:
        return 0.0
    return 1 - math.log(solved_at) / math.log(limit + 1)
