"""Springs for stretch, shear and bend. A band or a group is solved at once, and one after another."""

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES, load
from envs.core.vectors import Vector, along, dot, minus, scaled
from envs.soft.kernel.layout import (
    ALWAYS,
    TINY,
    Bands,
    Links,
    Particles,
    at,
    block_at,
    put,
    put_block,
    unsigned,
)
from envs.soft.kernel.team import Team, barrier, share, share_of_blocks

_CHUNK = 48 * LANES  # particles, which stay in the fastest cache between measuring and moving


@compiled
def solve_bands(
    particles: Particles, bands: Bands, substep: int, pull: np.ndarray, team: Team
) -> None:
    """Every spring of a band is measured before either of its ends has moved."""
    position, weight = particles.position, particles.inverse_mass
    first, end = share_of_blocks(team, particles.size)
    for band in range(len(bands.offset)):
        if not _is_due(bands.turn[band], substep):
            continue
        offset, length, stiffness = bands.offset[band], bands.length[band], bands.stiffness[band]
        zeros = pull.shape[1] - len(stiffness)
        # Springs that reach into the next thread's share are measured before that thread moves it.
        last = max((end - offset) // LANES * LANES, first) if team.size > 1 else end
        barrier(team)
        _measure(position, weight, offset, length, stiffness, pull, zeros, last, end)
        barrier(team)
        for start in range(first, end, _CHUNK):
            stop = min(start + _CHUNK, end)
            _measure(
                position, weight, offset, length, stiffness, pull, zeros, start, min(stop, last)
            )
            _move(position, weight, offset, pull, zeros, start, stop)


@compiled
def _measure(
    position: np.ndarray,
    weight: np.ndarray,
    offset: int,
    length: float,
    stiffness: np.ndarray,
    pull: np.ndarray,
    zeros: int,
    first: int,
    end: int,
) -> None:
    for i in range(first, end, LANES):
        apart = minus(block_at(position, i + offset), block_at(position, i))
        weights = load(weight, i, LANES) + load(weight, i + offset, LANES)
        put_block(pull, zeros + i, _pull(apart, weights, length, load(stiffness, i, LANES)))


@compiled
def _move(
    position: np.ndarray,
    weight: np.ndarray,
    offset: int,
    pull: np.ndarray,
    zeros: int,
    first: int,
    end: int,
) -> None:
    for i in range(first, end, LANES):
        net = minus(block_at(pull, zeros + i), block_at(pull, zeros + i - offset))
        put_block(position, i, along(block_at(position, i), net, load(weight, i, LANES)))


@compiled
def solve_links(particles: Particles, links: Links, substep: int, team: Team) -> None:
    position, weight = particles.position, particles.inverse_mass
    for group in range(len(links.turn)):
        if _is_due(links.turn[group], substep):
            barrier(team)
            start = links.start[group]
            first, end = share(team, links.start[group + 1] - start)
            for link in range(unsigned(start + first), unsigned(start + end)):
                i, j = links.ends[link, 0], links.ends[link, 1]
                one, other, own, its = at(position, i), at(position, j), weight[i], weight[j]
                pull = _pull(
                    minus(other, one), own + its, links.length[link], links.stiffness[link]
                )
                put(position, i, along(one, pull, own))
                put(position, j, along(other, pull, -its))
    if len(links.turn):
        barrier(team)


@inlined
def _pull(apart: Vector, inverse_masses: float, length: float, stiffness: float) -> Vector:
    """A spring's correction, from its strain to first order, which needs no root and is within ±1."""
    squared, at_rest = dot(apart, apart), length * length
    return scaled(
        apart, stiffness * (squared - at_rest) / ((squared + at_rest) * (inverse_masses + TINY))
    )


@inlined
def _is_due(turn: int, substep: int) -> bool:
    return (turn == ALWAYS) | (turn == substep)
