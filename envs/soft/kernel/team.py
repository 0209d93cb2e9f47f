"""Threads that run the same kernel, each on its share of every stage, with barriers between.

A tick has hundreds of stages of a few microseconds each, so the threads wait by spinning.
"""

import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES

_SPINS = 4000  # polls, after which a waiting thread yields its core
if sys.platform == "win32":
    _yield_in_c = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_in_c = ctypes.CDLL(None).sched_yield
binding.add_symbol("physzoo_yield", ctypes.cast(_yield_in_c, ctypes.c_void_p).value)
_yield_core = types.ExternalFunction("physzoo_yield", types.int32())


class Team(NamedTuple):
    member: int  # 0 also does the stages that cannot be shared
    size: int
    arrivals: np.ndarray  # one number, which counts every member at every barrier


_ALONE = Team(0, 1, np.zeros(1, np.int64))


def run_as_team(kernel: Callable[..., None], size: int, *arguments: Any) -> None:
    """The kernel gets each member's `Team` as its last argument."""
    if size == 1:
        kernel(*arguments, _ALONE)
        return
    arrivals = np.zeros(1, np.int64)

    def lead() -> None:
        with ThreadPoolExecutor(size - 1) as others:
            for member in range(1, size):
                others.submit(kernel, *arguments, Team(member, size, arrivals))
            kernel(*arguments, Team(0, size, arrivals))

    # Not in the main thread, where Ctrl-C could leave the others waiting for a member for ever.
    with ThreadPoolExecutor(1) as leader:
        leader.submit(lead).result()


@inlined
def share(team: Team, count: int) -> tuple[int, int]:
    """The first of this member's items, and the end of them."""
    if team.size == 1:
        return 0, count
    return count * team.member // team.size, count * (team.member + 1) // team.size


@inlined
def share_of_blocks(team: Team, count: int) -> tuple[int, int]:
    """As `share`, in whole blocks of lanes, so the last may end past `count`."""
    first, end = share(team, (count + LANES - 1) // LANES)
    return first * LANES, end * LANES


@inlined
def barrier(team: Team) -> None:
    """Waits until every member of the team has reached this call."""
    if team.size > 1:
        _wait(team.arrivals, team.size)


@compiled
def _wait(arrivals: np.ndarray, size: int) -> None:
    everyone, looks = (_count_in(arrivals) // size + 1) * size, 0
    while _counted(arrivals) < everyone:
        looks += 1
        if looks > _SPINS:
            _yield_core()


@intrinsic
def _count_in(_: Any, counter: Any) -> Any:
    """Adds one, and returns the number before."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", pointer, ir.IntType(64)(1), "acq_rel")

    return types.int64(counter), lower


@intrinsic
def _counted(_: Any, counter: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(counter), lower
