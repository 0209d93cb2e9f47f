"""Sets of movers or of lanes, as the bits of an integer."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from envs.core.jit import inlined


@inlined
def holds(members: int, index: int) -> bool:
    return bool(members >> index & 1)


@inlined
def highest(members: int) -> int:
    """The last member of a set that is not empty."""
    return int(63 - leading_zeros(np.int64(members)))
