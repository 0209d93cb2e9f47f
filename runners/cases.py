"""Episodes, fixed before anything runs, so that no result depends on order, workers or a restart."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from envs.benchmark import Benchmark
from envs.errors import UserError
from envs.progress import notify
from runners.seeding import derive_seed

DEFAULT_EPISODES = 100  # of an env with no list of cases
MAX_NAME = 100  # characters of a name within a file's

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

    @property
    def file_stem(self) -> str:
        name = re.sub(r"[^\w-]", "_", str(self.name), flags=re.ASCII)[:MAX_NAME]
        if name != str(self.name).replace(":", "_").lower():
            name += f"-{self.seed}"  # two odd names may have become the same
        fold = "" if self.fold is None else f"fold{self.fold}-"
        return fold + name + (f"-repeat{self.repeat}" if self.repeat else "")


def all_cases(
    env: gymnasium.Env, purpose: str, seed: int, fold: int | None, repeats: int = 1
) -> tuple[Iterator[Case], int | None]:
    """And how many there are, or None if they have no end."""
    seed = int(seed)
    if not isinstance(env.unwrapped, Benchmark):
        if repeats > 1:
            raise UserError("This env has no list of cases to repeat. Ask for more --episodes.")
        seeds = (derive_seed(purpose, seed, fold, 0, offset=index) for index in itertools.count())
        return (Case(fold, index, 0, own) for index, own in enumerate(seeds)), None
    listed = env.unwrapped.list_cases()
    cases = (
        Case(fold, name, repeat, derive_seed(purpose, seed, fold, name, repeat), options, labels)
        for repeat in range(repeats)
        for name, options, labels in listed
    )
    return cases, repeats * len(listed)


def list_cases(
    env: gymnasium.Env, purpose: str, seed: int, fold: int | None, episodes: int | None
) -> list[Case]:
    cases, count = all_cases(env, purpose, seed, fold)
    if episodes and count and episodes > count:
        notify(f"Warning: the split has {count:,} cases, not {episodes:,}. Running each once.")
    return list(itertools.islice(cases, episodes or count or DEFAULT_EPISODES))
