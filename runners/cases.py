"""Episodes, fixed before anything runs, so that no result depends on order, workers or a restart."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium

from envs.benchmark import Benchmark
from envs.progress import notify
from runners.seeding import derive_seed

DEFAULT_EPISODES = 100  # of an env with no list of cases

Key = tuple[int | None, str | int, int]


@dataclass(frozen=True)
class Case:
    fold: int | None
    name: str | int
    repeat: int
    seed: int
    options: dict[str, Any] | None = None
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return self.fold, self.name, self.repeat


def list_cases(
    env: gymnasium.Env, purpose: str, seed: int, fold: int | None, episodes: int | None
) -> list[Case]:
    if not isinstance(env.unwrapped, Benchmark):
        return [
            Case(fold, index, 0, derive_seed(purpose, seed, fold, 0, offset=index))
            for index in range(episodes or DEFAULT_EPISODES)
        ]
    listed = env.unwrapped.list_cases()
    if episodes and episodes > len(listed):
        notify(
            f"Warning: the split has {len(listed):,} cases, not {episodes:,}. Running each once."
        )
    return [
        Case(fold, name, 0, derive_seed(purpose, seed, fold, name, 0), options, labels)
        for name, options, labels in listed[:episodes]
    ]
