"""Keeps a fluid at its rest density (Macklin and Müller, 2013), with one iteration a round.

Lengths are in diameters here, and the density of a particle at a distance q is (1 - q)³.
Each part of the pairs has totals of its own, so that no sum depends on the number of threads.
"""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.lanes import LANES, bits_of, joined, lane, load, packed, store, transposed
from envs.core.vectors import Vector, along, dot, plus, scaled
from envs.soft.kernel.layout import (
    ONE,
    QUAD,
    TINY,
    ZERO,
    FluidSums,
    Neighbors,
    Particles,
    add,
    at,
    block_at,
    put_block,
    real,
    unsigned,
)
from envs.soft.kernel.solids import distance_to, may_be_within, shape_of
from envs.soft.kernel.team import Team, barrier, share, share_of_blocks

SPACINGS_PER_DIAMETER = 2
_REST_DENSITY = real(1.06)  # among neighbours that each fill a cube of the spacing
_WALL_SHARE = 0.93  # measured, so that water in a cup stands as high as its volume says
_WALL = real(_WALL_SHARE * 2 * math.pi * SPACINGS_PER_DIAMETER**3)
_RELAXATION = real(0.45)
_SOFTENING = real(2)  # keeps the pressure finite where a particle has few neighbours
_MAX_EXCESS = real(0.5)  # of density, so that a heap of particles spreads and does not explode
_SCALAR = 3  # the place of a density, a pressure or a nearness, after a vector
_NOTHING = ZERO, ZERO, ZERO, ZERO


@compiled
def keep_density(
    particles: Particles,
    solids: np.ndarray,
    neighbors: Neighbors,
    sums: FluidSums,
    material: Any,
    duration: float,
    team: Team,
) -> None:
    first, end = share_of_blocks(team, particles.size)
    parts, diameter = share(team, len(neighbors.found)), material.diameter
    _measure_walls(particles.position, solids, sums.wall, diameter, first, end)
    own = unsigned(first), unsigned(min(end, particles.size))
    _begin_sums(particles.position, sums, *own)
    barrier(team)
    for part in range(*parts):
        pairs = neighbors.pairs[part, : neighbors.found[part]]
        _measure_pairs(pairs, sums.own, sums.slopes[part], diameter)
        _add_densities(pairs, sums, part)
    barrier(team)
    _find_pressures(particles.velocity, sums, material.cohesion, *own)
    barrier(team)
    mixing = min(real(2) * material.viscosity * duration / material.spacing**2, real(0.2))
    for part in range(*parts):
        pairs = neighbors.pairs[part, : neighbors.found[part]]
        _add_pushes(pairs, sums, part, real(mixing * duration / diameter))
    barrier(team)
    for i in range(*own):
        push = _vector(_total(sums.totals, i))
        reach = diameter if particles.inverse_mass[i] > ZERO else ZERO
        add(particles.position, i, push, reach)
        add(particles.velocity, i, push, reach / duration)


@compiled
def _measure_walls(
    position: np.ndarray,
    solids: np.ndarray,
    wall: np.ndarray,
    diameter: float,
    first: int,
    end: int,
) -> None:
    """A wall counts as if it were fluid. Without that, water would crowd against it, and shrink."""
    per_metre = ONE / diameter
    for i in range(first, end, LANES):
        density, slope = _half_space(load(position, (1, i), LANES) * per_metre)
        put_block(wall, i, scaled((ZERO, ONE, ZERO), slope))
        store(wall, (_SCALAR, i), density)
    for index in range(len(solids)):
        shape = shape_of(solids[index])
        for i in range(first, end, LANES):
            if not may_be_within(shape, block_at(position, i), diameter):
                continue
            distance, normal = distance_to(shape, block_at(position, i))
            if bits_of(distance * per_metre < ONE):
                density, slope = _half_space(distance * per_metre)
                put_block(wall, i, along(block_at(wall, i), normal, slope))
                store(wall, (_SCALAR, i), load(wall, (_SCALAR, i), LANES) + density)


@inlined
def _half_space(distance: float) -> tuple[float, float]:
    """The density kernel's integral over a half-space at that distance, and the integral's slope."""
    depth = min(max(ONE - distance, ZERO), ONE)
    fourth = _WALL * (depth * depth) * (depth * depth)
    density = fourth * depth * (real(1 / 20) - depth * real(1 / 30))
    return density, fourth * (depth * real(1 / 5) - real(1 / 4))


@compiled
def _begin_sums(position: np.ndarray, sums: FluidSums, first: Any, end: Any) -> None:
    for i in range(first, end):
        x, y, z = at(position, i)
        _put(sums.own, i, packed((x, y, z, ZERO)))
        _restart(sums.totals, i, packed((ZERO, ZERO, ZERO, sums.wall[_SCALAR, i])))
    for part in range(len(sums.squares)):
        for i in range(first, end):
            sums.squares[part, i] = ZERO


@compiled
def _measure_pairs(
    pairs: np.ndarray, places: np.ndarray, slopes: np.ndarray, diameter: float
) -> None:
    """Finds each pair's slope, eight pairs at a time. The surplus at the end is never read."""
    per_metre = ONE / diameter
    for start in range(0, len(pairs), 2 * QUAD):
        rows = (
            _two_gaps(pairs, places, start),
            _two_gaps(pairs, places, start + 2),
            _two_gaps(pairs, places, start + 4),
            _two_gaps(pairs, places, start + 6),
        )
        apart = transposed(rows)[:3]  # each of x, y and z, for all eight
        distance = math.sqrt(dot(apart, apart) + TINY)
        near = max(ONE - distance * per_metre, ZERO)
        x, y, z = scaled(apart, real(-3) * near * near / distance)
        rows = transposed((x, y, z, near))
        for k in range(4):
            store(slopes, QUAD * (start + 2 * k), rows[k])


@inlined
def _two_gaps(pairs: np.ndarray, places: np.ndarray, index: int) -> Any:
    first, second = unsigned(index), unsigned(index + 1)
    own = joined(_get(places, pairs[first, 0]), _get(places, pairs[second, 0]))
    return own - joined(_get(places, pairs[first, 1]), _get(places, pairs[second, 1]))


@compiled
def _add_densities(pairs: np.ndarray, sums: FluidSums, part: int) -> None:
    totals, squares, slopes = sums.totals[part], sums.squares[part], sums.slopes[part]
    index, count, reversal = unsigned(0), unsigned(len(pairs)), packed((-ONE, -ONE, -ONE, ONE))
    while index < count:
        i, own, own_squares = pairs[index, 0], packed(_NOTHING), ZERO
        while index < count and pairs[index, 0] == i:
            j, near = pairs[index, 1], _scalar(slopes, index)
            (x, y, z), density = _vector(_get(slopes, index)), near * near * near
            term, square = packed((x, y, z, density)), real(9) * density * near
            _put(totals, j, _get(totals, j) + term * reversal)
            squares[j] += square
            own, own_squares, index = own + term, own_squares + square, index + unsigned(1)
        _put(totals, i, _get(totals, i) + own)
        squares[i] += own_squares


@compiled
def _find_pressures(
    velocity: np.ndarray, sums: FluidSums, cohesion: float, first: Any, end: Any
) -> None:
    """Finds each particle's pressure, and restarts its total from the walls' push."""
    for i in range(first, end):
        wall, total, squares = at(sums.wall, i), _total(sums.totals, i), ZERO
        for part in range(len(sums.squares)):
            squares += sums.squares[part, i]
        slope = plus(_vector(total), wall)
        excess = min(max(lane(total, _SCALAR) - _REST_DENSITY, -cohesion), _MAX_EXCESS)
        pressure = _RELAXATION * excess / (dot(slope, slope) + squares + _SOFTENING)
        x, y, z = at(velocity, i)
        _put(sums.own, i, packed((x, y, z, pressure)))
        _restart(sums.totals, i, packed((wall[0], wall[1], wall[2], ZERO)) * -pressure)


@compiled
def _add_pushes(pairs: np.ndarray, sums: FluidSums, part: int, viscous_gain: float) -> None:
    """Pressure and viscosity. They are gathered first, so that each pair sees the same velocities."""
    totals, slopes = sums.totals[part], sums.slopes[part]
    index, count = unsigned(0), unsigned(len(pairs))
    while index < count:
        i, total = pairs[index, 0], packed(_NOTHING)
        own = _get(sums.own, i)
        while index < count and pairs[index, 0] == i:
            j, near = pairs[index, 1], _scalar(slopes, index)
            other = _get(sums.own, j)
            pressure = lane(own + other, _SCALAR)
            push = viscous_gain * near * near * (other - own) - _get(slopes, index) * pressure
            _put(totals, j, _get(totals, j) - push)
            total, index = total + push, index + unsigned(1)
        _put(totals, i, _get(totals, i) + total)


@inlined
def _get(quads: np.ndarray, index: Any) -> Any:
    return load(quads, QUAD * np.int64(index), QUAD)


@inlined
def _put(quads: np.ndarray, index: Any, value: Any) -> None:
    store(quads, QUAD * np.int64(index), value)


@inlined
def _scalar(quads: np.ndarray, index: Any) -> float:
    return quads[unsigned(QUAD) * index + unsigned(_SCALAR)]


@inlined
def _vector(quad: Any) -> Vector:
    return lane(quad, 0), lane(quad, 1), lane(quad, 2)


@inlined
def _total(totals: np.ndarray, i: Any) -> Any:
    total = _get(totals[0], i)
    for part in range(1, len(totals)):
        total += _get(totals[part], i)
    return total


@inlined
def _restart(totals: np.ndarray, i: Any, value: Any) -> None:
    _put(totals[0], i, value)
    for part in range(1, len(totals)):
        _put(totals[part], i, packed(_NOTHING))
