"""Episodes, fixed before anything runs, so that no result depends on order, workers or a restart."""

import hashlib
from dataclasses import dataclass
from typing import Any

import gymnasium

from envs.benchmark import Benchmark
from envs.progress import notify

DEFAULT_EPISODES = 100  # of an env with no list of cases

# Each purpose has a quarter of the 32-bit seeds to itself.
_PURPOSES = ("eval", "train", "collect", "agent")
_SEEDS_PER_PURPOSE = 2**32 // len(_PURPOSES)

Key = tuple[int | None, str | int, int]


@dataclass(frozen=True)
class Case:
    fold: int | None
    name: str | int
    repeat: int
    seed: int
    options: dict[str, Any] | None = None

    @property
    def key(self) -> Key:
        return self.fold, self.name, self.repeat


def derive_seed(purpose: str, *parts: object, offset: int = 0) -> int:
    """A seed that no other purpose can draw. Different offsets never give the same one."""
    digest = hashlib.sha256(repr((purpose, *parts)).encode()).digest()
    within = (int.from_bytes(digest[:8]) + offset) % _SEEDS_PER_PURPOSE
    return _PURPOSES.index(purpose) * _SEEDS_PER_PURPOSE + within


def list_cases(
    env: gymnasium.Env, purpose: str, seed: int, fold: int | None, episodes: int | None
) -> list[Case]:
    if not isinstance(env.unwrapped, Benchmark):
        return [
            Case(fold, index, 0, derive_seed(purpose, seed, fold, 0, offset=index))
            for index in range(episodes or DEFAULT_EPISODES)
        ]
    listed = list(env.unwrapped.list_cases().items())
    if episodes and episodes > len(listed):
        notify(
            f"Warning: the split has {len(listed):,} cases, not {episodes:,}. Running each once."
        )
    return [
        Case(fold, name, 0, derive_seed(purpose, seed, fold, name, 0), options)
        for name, options in listed[:episodes]
    ]
