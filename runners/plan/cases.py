"""Episodes and their seeds, fixed beforehand, so that no result depends on order or on workers."""

import hashlib
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from envs.benchmark import Benchmark, ListedCase
from envs.core.progress import notify

# Each purpose has a quarter of the 32-bit seeds to itself.
_PURPOSES = ("eval", "train", "collect", "agent")
_SEEDS_PER_PURPOSE = 2**32 // len(_PURPOSES)
_DEFAULT_EPISODES = 100  # of an env with no list of cases
ENDLESS = _SEEDS_PER_PURPOSE  # episodes, for a training or a collection that takes what it needs
MAX_NAME = 100  # characters that a case or a label may take in a file's name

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
    def agent_seed(self) -> int:
        return derive_seed("agent", self.seed, offset=self.repeat)

    @property
    def file_stem(self) -> str:
        name = re.sub(r"[^\w-]", "_", str(self.name), flags=re.ASCII)[:MAX_NAME]
        if name != str(self.name).replace(":", "_").lower():
            name += f"-{self.seed}"  # two odd names may have become the same
        fold = "" if self.fold is None else f"fold{self.fold}-"
        return fold + name + (f"-repeat{self.repeat}" if self.repeat else "")


class Cases:
    """The cases of one fold, each made on demand. A repeat has the same scene as its original."""

    def __init__(
        self,
        env: gymnasium.Env,
        purpose: str,
        seed: int,
        fold: int | None,
        episodes: int | None = None,
        repeats: int = 1,
    ) -> None:
        self.fold, self._source, self._repeats = fold, (purpose, int(seed), fold), repeats
        self.listed = env.unwrapped.list_cases() if isinstance(env.unwrapped, Benchmark) else None
        self._count = episodes or _DEFAULT_EPISODES
        self.imbalance: str | None = None  # a warning, if these are no fair sample of their split
        if self.listed is not None:
            if episodes and len(self.listed) < episodes < ENDLESS:
                notify(
                    f"Warning: the split has {len(self.listed):,} cases, not {episodes:,}. "
                    "Running each once."
                )
            self.imbalance = _imbalance(self.listed, episodes or len(self.listed))
            self.listed = self.listed[:episodes]
            self._count = len(self.listed)
        self._places = {case.name: place for place, case in enumerate(self.listed or ())}

    def __len__(self) -> int:
        return self._count * self._repeats

    def __iter__(self) -> Iterator[Case]:
        for repeat in range(self._repeats):
            for place in range(self._count):
                if self.listed is None:
                    yield Case(
                        self.fold, place, repeat, derive_seed(*self._source, 0, offset=place)
                    )
                else:
                    name, options, labels = self.listed[place]
                    seed = derive_seed(*self._source, name, 0)
                    yield Case(self.fold, name, repeat, seed, options, labels)

    def position(self, name: str | int, repeat: int) -> int:
        """The index of a case among these. Raises a `LookupError` if it is not among them."""
        place = name if self.listed is None else self._places[str(name)]
        if place not in range(self._count) or repeat not in range(self._repeats):
            raise LookupError(name)
        return repeat * self._count + int(place)

    @property
    def labels(self) -> list[str]:
        """The labels by which a summary is broken down, such as PHYRE's `template`."""
        return list(self.listed[0].labels) if self.listed else []


def _imbalance(listed: Sequence[ListedCase], count: int) -> str | None:
    for label in listed[0].labels if 0 < count < len(listed) else ():
        whole, part = (Counter(c.labels[label] for c in own) for own in (listed, listed[:count]))
        if any(part[name] * len(listed) != whole[name] * count for name in whole):
            covers = f"cover {len(part)} of its {len(whole)} {label}s"
            fault = covers if len(part) < len(whole) else f"weigh its {label}s unevenly"
            fix = f"a multiple of {len(whole)}, or " if len(set(whole.values())) == 1 else ""
            return (
                f"the cases that are played (the split's first {count:,}) {fault}, so they are "
                "not a fair sample of it. "
                f"Use {fix}all {len(listed):,}."
            )
    return None


def derive_seed(purpose: str, *parts: object, offset: int = 0) -> int:
    """A seed that no other purpose can draw. Different offsets never give the same one."""
    digest = hashlib.sha256(repr((purpose, *parts)).encode()).digest()
    within = (int.from_bytes(digest[:8]) + offset) % _SEEDS_PER_PURPOSE
    return _PURPOSES.index(purpose) * _SEEDS_PER_PURPOSE + within


def seed_globals(seed: int) -> None:
    """Seeds the global generators, so that code which ignores its own seed is still reproducible."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def globals_restored() -> Iterator[None]:
    """Restores the global generators, or a training would repeat its draws after each evaluation."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            # Asking a card for its state starts CUDA, which fails where the driver is too old.
            if torch.cuda.is_initialized():
                restore.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield
