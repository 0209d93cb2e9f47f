"""Solves the piles of several worlds side by side, one in each lane of the processor's vectors.

Within a pile each impulse waits for the last, which leaves the processor mostly idle. Here each loop
over the lanes has no branch and compiles to vector instructions, with the same arithmetic in each
lane as `velocities` has. Row i holds the i-th constraint of every pile. A pile's movers have seats,
and a static base has none.
"""

from typing import NamedTuple

import numpy as np

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.bitsets import holds
from envs.phyre.kernel.constants import VELOCITY_ITERATIONS, ZERO
from envs.phyre.kernel.constraints import Motions, struck
from envs.phyre.kernel.impulses import (
    edge_loads,
    friction_load,
    point_load,
    pressing,
    rubbing,
    together,
)
from envs.phyre.kernel.layout import LANES, ROWS, SEATS, Bundle, Constraint, Row, World
from envs.phyre.kernel.vectors import Vector, null
from envs.phyre.kernel.velocities import solve_pile

_NO_SEAT = -1
_WORTH_BUNDLING = 7  # fewer piles are quicker one by one


class _Lever(NamedTuple):
    """One lane's values, under the names that the records have."""

    arm: Vector
    base_arm: Vector
    normal_impulse: float
    friction_impulse: float
    normal_compliance: float
    normal_mass: float
    joint_mass: float
    friction_mass: float
    bounce: float


class _Constraint(NamedTuple):
    normal: Vector
    inverse_mass: float
    inverse_inertia: float
    base_inverse_mass: float
    base_inverse_inertia: float
    coupling: float
    coupled_mass: float
    levers: tuple[_Lever, _Lever]


@inlined
def fits_a_lane(world: World) -> bool:
    return bool(world.island_size <= SEATS and world.constraint_count <= ROWS)


@inlined
def solve_piles(worlds: np.ndarray, lanes: int, bundle: Bundle) -> None:
    """Solves the listed pile of each world whose bit is set in `lanes`."""
    count = 0
    for lane in range(len(worlds)):
        count += holds(lanes, lane)
    if count >= _WORTH_BUNDLING:
        _solve_side_by_side(worlds, lanes, bundle)
        return
    for lane in range(len(worlds)):
        if holds(lanes, lane):
            solve_pile(worlds[lane])


@compiled
def _solve_side_by_side(worlds: np.ndarray, lanes: int, bundle: Bundle) -> None:
    depth = 0
    for lane in range(LANES):
        used = worlds[lane].constraint_count if holds(lanes, lane) else 0
        depth = max(depth, used)
        for index in range(used, ROWS):
            bundle.rows[index].mover[lane] = bundle.rows[index].base[lane] = _NO_SEAT
        if used:
            _board(worlds[lane], bundle, lane)
    for _ in range(VELOCITY_ITERATIONS):
        for index in range(depth):
            _relax_row(bundle, bundle.rows[index])
    for lane in range(LANES):
        if holds(lanes, lane):
            _alight(worlds[lane], bundle, lane)


@inlined
def _board(world: World, bundle: Bundle, lane: int) -> None:
    for seat in range(world.island_size):
        body, seated = world.bodies[world.island[seat]], bundle.seats[seat]
        _write_vector(seated.velocity, lane, body.velocity)
        seated.spin[lane] = body.spin
    for index in range(world.constraint_count):
        constraint, row = world.constraints[index], bundle.rows[index]
        row.mover[lane] = _seat_of(world, constraint.mover)
        row.base[lane] = _seat_of(world, constraint.base)
        _write_constraint(row, lane, constraint)


@inlined
def _alight(world: World, bundle: Bundle, lane: int) -> None:
    for seat in range(world.island_size):
        body, seated = world.bodies[world.island[seat]], bundle.seats[seat]
        body.velocity, body.spin = _read_vector(seated.velocity, lane), seated.spin[lane]
    for index in range(world.constraint_count):
        for slot in range(2):
            lever, levers = world.constraints[index].levers[slot], bundle.rows[index].levers[slot]
            lever.normal_impulse = levers.normal_impulse[lane]
            lever.friction_impulse = levers.friction_impulse[lane]


@inlined
def _seat_of(world: World, body: int) -> int:
    for seat in range(world.island_size):
        if world.island[seat] == body:
            return seat
    return _NO_SEAT


@compiled
def _relax_row(bundle: Bundle, row: Row) -> None:
    """Short loops let the processor work on several vectors at once."""
    for lane in range(LANES):
        velocity, spin = _seated(bundle, row.mover[lane], lane)
        base_velocity, base_spin = _seated(bundle, row.base[lane], lane)
        _resist_slip(bundle, row, lane, 0, Motions(velocity, spin, base_velocity, base_spin))
    for lane in range(LANES):
        _resist_slip(bundle, row, lane, 1, _read_motions(bundle, lane))
    for lane in range(LANES):
        _support(bundle, row, lane, _read_motions(bundle, lane))
    for lane in range(LANES):
        _reseat(bundle, row.mover[lane], row.base[lane], lane, _read_motions(bundle, lane))


@inlined
def _resist_slip(bundle: Bundle, row: Row, lane: int, slot: int, motions: Motions) -> None:
    constraint, lever = _read_constraint(row, lane), _read_lever(row.levers[slot], lane)
    load = row.levers[slot].friction_impulse[lane] = friction_load(constraint, lever, motions, True)
    impulse = rubbing(constraint, lever, load)
    _write_motions(bundle, lane, struck(constraint, motions, impulse, True))


@inlined
def _support(bundle: Bundle, row: Row, lane: int, motions: Motions) -> None:
    constraint, paired = _read_constraint(row, lane), row.count[lane] == 2
    first, second = constraint.levers
    alone = point_load(constraint, motions, True)
    on_first, on_second = edge_loads(constraint, motions, True)
    on_first = row.levers[0].normal_impulse[lane] = _pick(paired, on_first, alone)
    on_second = row.levers[1].normal_impulse[lane] = _pick(paired, on_second, ZERO)
    both = together(pressing(constraint, first, on_first), pressing(constraint, second, on_second))
    _write_motions(bundle, lane, struck(constraint, motions, both, True))


@inlined
def _read_motions(bundle: Bundle, lane: int) -> Motions:
    mover, base = bundle.mover, bundle.base
    return Motions(
        _read_vector(mover.velocity, lane),
        mover.spin[lane],
        _read_vector(base.velocity, lane),
        base.spin[lane],
    )


@inlined
def _write_motions(bundle: Bundle, lane: int, motions: Motions) -> None:
    _write_vector(bundle.mover.velocity, lane, motions.velocity)
    _write_vector(bundle.base.velocity, lane, motions.base_velocity)
    bundle.mover.spin[lane], bundle.base.spin[lane] = motions.spin, motions.base_spin


@inlined
def _pick(condition: bool, if_true: float, if_false: float) -> float:
    # Both values are worked out first, so this is one instruction and no branch.
    return if_true if condition else if_false


@inlined
def _seated(bundle: Bundle, wanted: int, lane: int) -> tuple[Vector, float]:
    """The velocity and spin in a seat, or zeros. Looking at every seat is quicker than indexing."""
    x = y = spin = ZERO
    for seat in range(SEATS):
        seated, found = bundle.seats[seat], wanted == np.int32(seat)
        x, y = _pick(found, seated.velocity.x[lane], x), _pick(found, seated.velocity.y[lane], y)
        spin = _pick(found, seated.spin[lane], spin)
    return complex(x, y), spin


@inlined
def _reseat(bundle: Bundle, mover: int, base: int, lane: int, motions: Motions) -> None:
    for seat in range(SEATS):
        _seat_if(mover == np.int32(seat), bundle.seats[seat], lane, motions.velocity, motions.spin)
        _seat_if(
            base == np.int32(seat),
            bundle.seats[seat],
            lane,
            motions.base_velocity,
            motions.base_spin,
        )


@inlined
def _seat_if(found: bool, seated: Row, lane: int, velocity: Vector, spin: float) -> None:
    seated.velocity.x[lane] = _pick(found, velocity.real, seated.velocity.x[lane])
    seated.velocity.y[lane] = _pick(found, velocity.imag, seated.velocity.y[lane])
    seated.spin[lane] = _pick(found, spin, seated.spin[lane])


@inlined
def _write_constraint(row: Row, lane: int, constraint: Constraint) -> None:
    row.count[lane] = constraint.count
    _write_vector(row.normal, lane, constraint.normal)
    row.inverse_mass[lane] = constraint.inverse_mass
    row.inverse_inertia[lane] = constraint.inverse_inertia
    row.base_inverse_mass[lane] = constraint.base_inverse_mass
    row.base_inverse_inertia[lane] = constraint.base_inverse_inertia
    row.coupling[lane], row.coupled_mass[lane] = constraint.coupling, constraint.coupled_mass
    _write_lever(row.levers[0], lane, constraint.levers[0])
    if constraint.count == 2:
        _write_lever(row.levers[1], lane, constraint.levers[1])
    else:
        _write_lever(
            row.levers[1], lane, _Lever(null(), null(), ZERO, ZERO, ZERO, ZERO, ZERO, ZERO, ZERO)
        )


@inlined
def _write_lever(levers: Row, lane: int, lever: _Lever) -> None:
    _write_vector(levers.arm, lane, lever.arm)
    _write_vector(levers.base_arm, lane, lever.base_arm)
    levers.normal_impulse[lane] = lever.normal_impulse
    levers.friction_impulse[lane] = lever.friction_impulse
    levers.normal_compliance[lane] = lever.normal_compliance
    levers.normal_mass[lane], levers.joint_mass[lane] = lever.normal_mass, lever.joint_mass
    levers.friction_mass[lane], levers.bounce[lane] = lever.friction_mass, lever.bounce


@inlined
def _write_vector(vectors: Row, lane: int, vector: Vector) -> None:
    vectors.x[lane], vectors.y[lane] = vector.real, vector.imag


@inlined
def _read_constraint(row: Row, lane: int) -> _Constraint:
    return _Constraint(
        _read_vector(row.normal, lane),
        row.inverse_mass[lane],
        row.inverse_inertia[lane],
        row.base_inverse_mass[lane],
        row.base_inverse_inertia[lane],
        row.coupling[lane],
        row.coupled_mass[lane],
        (_read_lever(row.levers[0], lane), _read_lever(row.levers[1], lane)),
    )


@inlined
def _read_lever(levers: Row, lane: int) -> _Lever:
    return _Lever(
        _read_vector(levers.arm, lane),
        _read_vector(levers.base_arm, lane),
        levers.normal_impulse[lane],
        levers.friction_impulse[lane],
        levers.normal_compliance[lane],
        levers.normal_mass[lane],
        levers.joint_mass[lane],
        levers.friction_mass[lane],
        levers.bounce[lane],
    )


@inlined
def _read_vector(vectors: Row, lane: int) -> Vector:
    return complex(vectors.x[lane], vectors.y[lane])
