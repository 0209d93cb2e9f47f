"""The arrays that the solver works on."""

from typing import Any, NamedTuple

import numpy as np

from envs.core.jit import inlined
from envs.core.lanes import LANES, aligned_zeros, load, store, where
from envs.core.vectors import Vector

# A bare Python number would turn a float32 loop into a float64 one, at half the speed.
real: Any = np.float32
unsigned: Any = np.uint64  # as an index, it is not tested for wrapping around
ZERO, ONE, TINY = real(0), real(1), real(1e-12)

TICK = 0.01  # s
GRAVITY = 9.8  # m/s²
TOP_SPEED = real(8)  # m/s along each axis, at which nothing yet passes through a cup's wall
PARTING_SPEED = real(0.05)  # m/s at which an overlap is left to send two things apart
EMPTY = -1  # the `held` of a picker that holds no particle
ALWAYS = -1  # the `turn` of springs that are solved in every substep
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)

MATERIAL = np.dtype(
    [
        ("rounds", "i4"),  # in a tick; each ends with collisions
        ("substeps", "i4"),  # in a round; each solves the springs and the floor
        ("is_fluid", "i4"),
        ("spacing", "f4"),  # of neighbours at rest
        ("diameter", "f4"),  # within which particles act on each other
        ("gap", "f4"),  # that a particle keeps from solids and the floor
        ("friction", "f4"),  # on solids
        ("floor_friction", "f4"),
        ("self_friction", "f4"),
        ("self_relaxation", "f4"),  # the share of two particles' overlap that a round undoes
        ("self_push", "f4"),  # m/s, the most at which it is undone
        ("push", "f4"),  # m/s, the same for an overlap with a solid
        ("sleep_speed", "f4"),  # m/s, below which a particle stays where it was
        ("stragglers", "i4"),  # a body left alone sleeps once no more are awake; -1 is never
        ("travel", "f4"),  # diameters within a tick, after which the near pairs are listed again
        ("tracks_travel", "i4"),  # otherwise it is estimated from speeds
        ("pins_move", "i4"),  # at their own velocities; otherwise only pickers move them
        ("damping", "f4"),  # 1/s
        ("viscosity", "f4"),  # m²/s
        ("cohesion", "f4"),  # the share of the rest density by which a fluid may pull
    ]
)

# A box with rounded edges, of which a sphere is the case with no sides. It moves as it is told.
# Every field is a float64, so that a saved state can hold them as plain numbers.
SOLID = np.dtype(
    [
        ("position", "f8", 3),
        ("rotation", "f8", 9),  # from its own frame to the world's, row by row
        ("half_sides", "f8", 3),
        ("radius", "f8"),
        ("shift", "f8", 3),  # during this tick
        ("turn", "f8", 3),  # during this tick, as a rotation vector
        ("low", "f8", 3),  # its position stays within these
        ("high", "f8", 3),
        ("reach", "f8"),  # of its grip, from its centre; 0 while it does not grip
        ("held", "f8"),
        ("held_inverse_mass", "f8"),
    ]
)


class Particles(NamedTuple):
    """Each row is padded past `size` with pinned particles, so any block of lanes can be read."""

    size: int
    position: np.ndarray  # (3, padded)
    velocity: np.ndarray  # (3, padded)
    inverse_mass: np.ndarray  # 0 pins a particle
    rest: np.ndarray  # (3, padded): where each lies when nothing is stretched


class Bands(NamedTuple):
    """A grid's springs. Band `b` joins `i` to `i + offset[b]`, where `stiffness[b, i]` is above 0."""

    offset: np.ndarray
    length: np.ndarray
    stiffness: np.ndarray  # the share of its error that a spring undoes in a substep
    turn: np.ndarray  # the substep of each round in which a soft band is solved, or ALWAYS


class Links(NamedTuple):
    """A mesh's springs, in groups within which no two share a particle."""

    ends: np.ndarray  # (count, 2)
    length: np.ndarray
    stiffness: np.ndarray
    start: np.ndarray  # of each group, and then the end of the last
    turn: np.ndarray  # of each group


class Neighbors(NamedTuple):
    """The pairs of particles that are near, in parts of which each is one thread's work."""

    pairs: np.ndarray  # (parts, capacity, 2)
    found: np.ndarray  # (parts,)
    near: np.ndarray  # (parts, size + LANES): one particle's neighbours, as places in `order`
    cell_of: np.ndarray  # (size,)
    cell_start: np.ndarray  # (2 * cells + 1,)
    order: np.ndarray  # (2 * size,)
    position: np.ndarray  # (3, 2 * size + LANES), in that order
    rest: np.ndarray  # likewise


class FluidSums(NamedTuple):
    """The fluid's workspace. Most arrays have `QUAD` numbers per particle or pair, read as a vector."""

    wall: np.ndarray  # (4, padded): the slope of the walls' density, and that density
    own: np.ndarray  # each particle's position, and later its velocity and pressure
    totals: np.ndarray  # a row for each part: the slope and the density, and later the push
    squares: np.ndarray  # (parts, size): of the slopes
    slopes: np.ndarray  # a row for each part: each pair's slope, and its 1 - q


class Scratch(NamedTuple):
    """The solver's workspace. No result depends on what an earlier tick left in it."""

    start: np.ndarray  # (3, padded): the positions at the start of the tick
    at_rest: np.ndarray  # one flag: that the last tick began at `start`, and changed nothing
    listed: np.ndarray  # (3, padded): the positions when pairs were last listed, if that is tracked
    predicted: np.ndarray  # (3, padded)
    pull: np.ndarray  # (3, padded): that of a band's springs, after zeros for the largest offset
    neighbors: Neighbors
    fluid: FluidSums


QUAD = 4
_PAIRS_PER_PARTICLE = 48  # three times what a fluid at rest needs; more are dropped


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def new_scratch(particles: Particles, parts: int, is_fluid: bool) -> Scratch:
    size, shape = particles.size, particles.position.shape
    cells = max(256, 1 << (3 * size).bit_length())
    capacity = padded(_PAIRS_PER_PARTICLE * size // parts)
    neighbors = Neighbors(
        np.zeros((parts, capacity, 2), np.uint32),
        np.zeros(parts, np.int64),
        aligned_zeros(parts, size + LANES),
        np.zeros(size, np.uint32),
        np.zeros(2 * cells + 1, np.uint32),
        np.zeros(2 * size, np.uint32),
        aligned_zeros(3, 2 * size + LANES),
        aligned_zeros(3, 2 * size + LANES),
    )
    drops, pairs = is_fluid * padded(size), is_fluid * capacity
    fluid = FluidSums(
        aligned_zeros(4, drops),
        aligned_zeros(QUAD * drops),
        aligned_zeros(parts, QUAD * drops),
        aligned_zeros(parts, drops),
        aligned_zeros(parts, QUAD * pairs),
    )
    start, listed, predicted, pull = (aligned_zeros(*shape) for _ in range(4))
    return Scratch(start, np.zeros(1, bool), listed, predicted, pull, neighbors, fluid)


@inlined
def block_at(rows: np.ndarray, index: Any) -> Vector:
    """As `at`, for the `LANES` particles from `index` on."""
    return (
        load(rows, (0, index), LANES),
        load(rows, (1, index), LANES),
        load(rows, (2, index), LANES),
    )


@inlined
def put_block(rows: np.ndarray, index: Any, value: Vector) -> None:
    store(rows, (0, index), value[0])
    store(rows, (1, index), value[1])
    store(rows, (2, index), value[2])


@inlined
def either(mask: Any, chosen: Vector, other: Vector) -> Vector:
    return (
        where(mask, chosen[0], other[0]),
        where(mask, chosen[1], other[1]),
        where(mask, chosen[2], other[2]),
    )


@inlined
def among_first(count: Any) -> Any:
    """A mask of the first `count` lanes."""
    return load(_LANE_NUMBERS, 0, LANES) < real(count)


@inlined
def at(rows: np.ndarray, index: Any) -> Vector:
    return rows[0, index], rows[1, index], rows[2, index]


@inlined
def put(rows: np.ndarray, index: Any, value: Vector) -> None:
    rows[0, index], rows[1, index], rows[2, index] = value


@inlined
def add(rows: np.ndarray, index: Any, value: Vector, factor: float) -> None:
    rows[0, index] += factor * value[0]
    rows[1, index] += factor * value[1]
    rows[2, index] += factor * value[2]


@inlined
def single(numbers: Any) -> Vector:
    return real(numbers[0]), real(numbers[1]), real(numbers[2])
