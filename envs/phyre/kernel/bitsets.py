"""Sets of movers, as the bits of an integer."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from envs.core.jit import inlined


@inlined
def holds(movers: int, mover: int) -> bool:
    return bool(movers >> mover & 1)


@inlined
def highest(movers: int) -> int:
    """The last member of a set that is not empty."""
    return int(63 - leading_zeros(np.int64(movers)))
