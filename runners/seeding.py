"""Where every seed comes from."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

# Each purpose has a quarter of the 32-bit seeds to itself.
_PURPOSES = ("eval", "train", "collect", "agent")
SEEDS_PER_PURPOSE = 2**32 // len(_PURPOSES)


def derive_seed(purpose: str, *parts: object, offset: int = 0) -> int:
    """A seed that no other purpose can draw. Different offsets never give the same one."""
    digest = hashlib.sha256(repr((purpose, *parts)).encode()).digest()
    within = (int.from_bytes(digest[:8]) + offset) % SEEDS_PER_PURPOSE
    return _PURPOSES.index(purpose) * SEEDS_PER_PURPOSE + within


def seed_globals(seed: int) -> None:
    """So that code which ignores the seed that it is given is still reproducible."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def globals_restored() -> Iterator[None]:
    """Or a training loop that evaluates would draw the same numbers after each evaluation."""
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())) if torch else nullcontext():
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
