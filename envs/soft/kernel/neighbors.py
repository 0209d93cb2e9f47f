"""Lists the pairs of particles that are near, in time proportional to their number.

Space is cut into cells, which are folded onto a ring: the next cell along x is the next on the ring,
and those along y and z are fixed strides away. Far cells that fold together only add candidates.
"""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES, bits_of, lane, load, store, where
from envs.core.vectors import dot, minus
from envs.soft.kernel.layout import (
    TICK,
    Neighbors,
    Particles,
    Scratch,
    among_first,
    at,
    block_at,
    put,
    real,
    unsigned,
)
from envs.soft.kernel.motion import note_positions
from envs.soft.kernel.team import Team, barrier, share, share_of_blocks

_MARGIN = 0.3  # diameters by which cloth and rope look further, for what is about to touch
_FLUID_MARGIN = 0.05  # less, since a pair that has only just come near hardly counts
_ADJACENT = 1.45  # diameters; this takes in the diagonal of a cloth's cell
_Y_STRIDE, _Z_STRIDE = 0.3246, 0.1163  # of the ring, so that the 27 cells around one are distinct
# For each byte, how many of its bits are set, and which. A loop over them could not be predicted.
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_SET_COUNT, _SET_BITS = _BITS.sum(1), np.argsort(-_BITS, 1, "stable").astype(np.float32)


@compiled
def refresh_pairs(
    particles: Particles, material: Any, scratch: Scratch, round_: int, due: int, team: Team
) -> int:
    """Lists the near pairs again if they are stale. Returns the round in which they next will be."""
    travel, stale = np.float64(material.travel) * material.diameter, False
    if material.tracks_travel:
        stale = round_ == 0 or _spread(particles.position, scratch.listed, particles.size) > travel
        barrier(team)
        if stale:
            note_positions(particles, scratch.listed, *share_of_blocks(team, particles.size))
    elif round_ >= due:
        stale = True
        speed = _spread(particles.velocity, scratch.listed, particles.size)  # which stays 0
        due = round_ + math.ceil(travel / (speed * real(TICK / material.rounds)))
    if stale:
        radius = (1 + (_FLUID_MARGIN if material.is_fluid else _MARGIN)) * material.diameter
        adjacent = 0 if material.is_fluid else _ADJACENT * material.diameter
        _find_pairs(particles, scratch.neighbors, real(radius), real(adjacent), team)
    return due


@compiled
def _spread(rows: np.ndarray, origins: np.ndarray, count: int) -> float:
    """The widest range of the rows less their origins, along any one axis."""
    spread = 1e-6
    for axis in range(3):
        low = high = first = rows[axis, 0] - origins[axis, 0]
        lows = highs = where(among_first(0), first, first)
        for i in range(0, count, LANES):
            block = load(rows, (axis, i), LANES) - load(origins, (axis, i), LANES)
            block = where(among_first(count - i), block, first)
            lows, highs = min(lows, block), max(highs, block)
        for index in range(LANES):
            low, high = min(low, lane(lows, index)), max(high, lane(highs, index))
        spread = max(spread, high - low)
    return spread


@compiled
def _find_pairs(
    particles: Particles, neighbors: Neighbors, radius: float, adjacent: float, team: Team
) -> None:
    """Lists each pair once. Pairs within `adjacent` at rest are left to the springs, unless it is 0."""
    if team.member == 0:
        _sort_into_cells(particles, neighbors, radius, adjacent > 0)
    barrier(team)
    for part in range(*share(team, len(neighbors.found))):
        neighbors.found[part] = _list_part(neighbors, part, radius, adjacent)
    barrier(team)


@compiled
def _list_part(neighbors: Neighbors, part: int, radius: float, adjacent: float) -> int:
    order, start = neighbors.order, neighbors.cell_start
    pairs, near = neighbors.pairs[part], neighbors.near[part]
    (y, z), found = _strides(neighbors), 0
    count, parts = len(neighbors.cell_of), len(neighbors.found)
    for rank in range(unsigned(count * part // parts), unsigned(count * (part + 1) // parts)):
        i = order[rank]
        cell = np.int64(neighbors.cell_of[i])
        # Half of the rows of cells around it. Particles in the rest find this one.
        ahead = np.int64(rank) + 1, start[unsigned(cell + 2)]
        hits = _scan(neighbors, rank, radius, adjacent, *ahead, near, 0)
        for stride in (z, y - z, y, y + z):
            row = start[unsigned(cell + stride - 1)], start[unsigned(cell + stride + 2)]
            hits = _scan(neighbors, rank, radius, adjacent, *row, near, hits)
        for hit in range(unsigned(min(hits, len(pairs) - found))):
            pairs[unsigned(found), 0], pairs[unsigned(found), 1] = i, order[np.uint32(near[hit])]
            found += 1
    return found


@inlined
def _scan(
    neighbors: Neighbors,
    rank: Any,
    radius: float,
    adjacent: float,
    first: Any,
    end: Any,
    near: np.ndarray,
    hits: int,
) -> int:
    """Appends the ranks of its neighbours to the `hits` that `near` holds. Returns their number."""
    other = np.int64(first)
    while True:  # at least once, since a test for an empty row could not be predicted
        apart = minus(block_at(neighbors.position, other), at(neighbors.position, rank))
        close = (dot(apart, apart) < radius * radius) & among_first(end - other)
        if adjacent > 0:
            apart = minus(block_at(neighbors.rest, other), at(neighbors.rest, rank))
            close = close & (dot(apart, apart) > adjacent * adjacent)
        if adjacent == 0 or bits_of(close):  # which in a cloth is seldom
            for shift in range(0, LANES, 8):
                byte = bits_of(close) >> shift & 255
                store(near, hits, load(_SET_BITS, (byte, 0), 8) + real(other + shift))
                hits += _SET_COUNT[byte]
        other += LANES
        if other >= end:
            return hits


@inlined
def _strides(neighbors: Neighbors) -> tuple[int, int]:
    cells = len(neighbors.cell_start) // 2
    return int(_Y_STRIDE * cells), int(_Z_STRIDE * cells)


@compiled
def _sort_into_cells(
    particles: Particles, neighbors: Neighbors, size: float, with_rest: bool
) -> None:
    """The ring is laid out twice, so that a range may run past its end."""
    start, order, cell_of = neighbors.cell_start, neighbors.order, neighbors.cell_of
    cells, count, per_metre = len(start) // 2, particles.size, 1 / size
    position, (y, z) = particles.position, _strides(neighbors)
    for i in range(count):
        key = math.floor(position[0, i] * per_metre) + y * math.floor(position[1, i] * per_metre)
        cell_of[i] = (key + z * math.floor(position[2, i] * per_metre)) & (cells - 1)
    for cell in range(cells):
        start[cell] = 0
    for i in range(count):
        start[cell_of[i]] += 1
    total = 0
    for cell in range(cells):
        total += start[cell]
        start[cell] = total
    for i in range(count):
        start[cell_of[i]] -= 1
        order[start[cell_of[i]]] = i
    for cell in range(cells):
        start[unsigned(cells + cell)] = start[cell] + count
    for rank in range(count):
        order[unsigned(count + rank)] = order[rank]
    _arrange(position, order, neighbors.position)
    if with_rest:
        _arrange(particles.rest, order, neighbors.rest)


@compiled
def _arrange(rows: np.ndarray, order: np.ndarray, arranged: np.ndarray) -> None:
    count = len(order) // 2
    for rank in range(count):
        point = at(rows, order[rank])
        put(arranged, rank, point)
        put(arranged, unsigned(count + rank), point)
