"""Particles of one material among solids: all that the solver needs, and all that it changes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from envs.core.jit import pinned
from envs.core.lanes import aligned_zeros
from envs.soft.kernel import stepping
from envs.soft.kernel.layout import EMPTY, MATERIAL, SOLID, TICK, Particles, new_scratch, padded
from envs.soft.kernel.team import run_as_team
from envs.soft.springs import Band, LinkSet, pack_bands, pack_links

MAX_PARTICLES = 100_000
LARGEST = 1e9  # of any number in a state
_FAR = 1e6  # m; the bounds of a solid that has none
_SETTLING_TICKS, _SETTLED_SPEED = 10, 5e-4  # ticks between checks, and a mean in m/s
_PARTS = {3200: 4, 800: 2, 0: 1}  # from that many particles on, the work has so many parts
# The other fields of `MATERIAL` are 0 unless they are given.
_DEFAULTS = {"self_relaxation": 1, "self_push": np.inf, "push": np.inf, "stragglers": -1}
_DEFAULTS |= {"travel": 0.75}  # less than it takes one particle to pass through another
_advance = pinned(stepping.advance)


class World:
    threads = 1  # the most that the solver may use; the number changes no result

    def __init__(
        self,
        rest: np.ndarray,
        bands: Sequence[Band] = (),
        links: Sequence[LinkSet] = (),
        *,
        divisible: bool = True,
        **material: float,
    ) -> None:
        """`rest` has each particle's rest position, and `material` has the fields of `MATERIAL`.

        Without `divisible`, the work is never split into parts, so the solver uses one thread.
        """
        count = len(rest)
        self._bands, self._links = pack_bands(bands, count), pack_links(links)
        width = padded(count) + padded(self._bands.offset.max(initial=0))
        position, velocity, at_rest = (aligned_zeros(3, width) for _ in range(3))
        self._particles = Particles(count, position, velocity, aligned_zeros(width), at_rest)
        self.positions[:], self.rest_positions[:], self.inverse_masses[:] = rest, rest, 1
        self._material = np.zeros(1, MATERIAL)
        for name, value in (_DEFAULTS | material).items():
            self._material[name] = value
        self._parts = max(n for least, n in _PARTS.items() if count * divisible >= least)
        self._scratch = new_scratch(self._particles, self._parts, bool(material.get("is_fluid")))
        self.spacing, self.gap = material["spacing"], material["gap"]
        self.solids = np.zeros(0, SOLID)
        self.ticks = 0
        self.on_tick: Callable[[], None] | None = None

    @property
    def positions(self) -> np.ndarray:
        """A view with a row for each particle, as are the velocities."""
        return self._particles.position[:, : self._particles.size].T

    @property
    def velocities(self) -> np.ndarray:
        return self._particles.velocity[:, : self._particles.size].T

    @property
    def rest_positions(self) -> np.ndarray:
        return self._particles.rest[:, : self._particles.size].T

    @property
    def inverse_masses(self) -> np.ndarray:
        return self._particles.inverse_mass[: self._particles.size]

    def spring_ends(self) -> np.ndarray:
        bands, starts = np.nonzero(self._bands.stiffness)
        return np.vstack(
            [np.stack([starts, starts + self._bands.offset[bands]], 1), self._links.ends]
        )

    def add_solid(
        self, position: ArrayLike, half_sides: ArrayLike = (0, 0, 0), radius: float = 0
    ) -> int:
        """Adds a box, a ball or a rounded box, and returns its index in `solids`."""
        solid = np.zeros(1, SOLID)
        fields: dict[str, Any] = {"position": position, "half_sides": half_sides, "radius": radius}
        fields |= {"rotation": np.eye(3).ravel(), "low": -_FAR, "high": _FAR, "held": EMPTY}
        for name, value in fields.items():
            solid[name] = value
        self.solids = np.concatenate([self.solids, solid], dtype=SOLID)
        return len(self.solids) - 1

    def scale_material(self, **factors: float) -> None:
        """Multiplies the named fields of `MATERIAL` by the factors."""
        for name, factor in factors.items():
            self._material[name] *= factor
        self._scratch.at_rest[0] = False

    def no_moves(self, ticks: int) -> np.ndarray:
        """Zeros to fill in for `advance`: a translation and a rotation vector per tick and solid."""
        return np.zeros((ticks, len(self.solids), 6))

    def advance(self, moves: np.ndarray) -> None:
        if moves.shape[1:] != (len(self.solids), 6):
            raise ValueError(f"There are {len(self.solids)} solids, and moves of {moves.shape}.")
        moves, threads = np.array(moves, np.float64, order="C"), min(self.threads, self._parts)
        for part in np.split(moves, len(moves)) if self.on_tick and len(moves) else [moves]:
            scene = self._particles, self._bands, self._links, self.solids, self._material
            run_as_team(_advance, threads, *scene, self._scratch, part)
            self.ticks += len(part)
            if self.on_tick:
                self.on_tick()

    def advance_pins(self, moves: np.ndarray, pins: list[int], origins: np.ndarray) -> None:
        """One tick, in which those pinned particles come from `origins` to where they are now."""
        goals = self.positions[pins]
        self.velocities[self.inverse_masses == 0] = 0
        self.positions[pins], self.velocities[pins] = origins, (goals - origins) / TICK
        self._material["pins_move"] = True
        self.advance(moves)
        self._material["pins_move"] = False
        self.positions[pins] = goals

    def wait(self, ticks: int) -> None:
        self.advance(self.no_moves(ticks))

    def settle(self, most_ticks: int, kept: float = 1) -> None:
        """Simulates until the particles rest. Their velocities are scaled by `kept` at each check."""
        for _ in range(most_ticks // _SETTLING_TICKS):
            self.wait(_SETTLING_TICKS)
            if np.abs(self.velocities).mean() < _SETTLED_SPEED:
                break
            self.velocities[:] *= kept
        self.velocities[:] = 0

    def center(self) -> None:
        """Moves the particles' mean over the origin."""
        self.positions[:, ::2] -= self.positions[:, ::2].mean(0)

    def get_state(self) -> np.ndarray:
        return np.concatenate([[self.ticks], *self._changing()], dtype=np.float64)

    def set_state(self, state: np.ndarray) -> None:
        self.ticks, start = int(state[0]), 1
        for numbers in self._changing():
            numbers[:] = state[start : start + len(numbers)]
            start += len(numbers)

    def is_valid_state(self, state: np.ndarray) -> bool:
        """Whether the solver can go on from a state of the right size."""
        count = len(self.inverse_masses)
        weights, solids = np.split(state[1 + 6 * count :], [count])
        return bool((abs(state) < LARGEST).all()) and is_sound(weights, solids.copy().view(SOLID))

    def _changing(self) -> list[np.ndarray]:
        rows = *self.positions.T, *self.velocities.T, self.inverse_masses
        return [*rows, self.solids.view(np.float64)]


def is_sound(inverse_masses: np.ndarray, solids: np.ndarray) -> bool:
    """No mass is negative, and pickers hold only particles that exist."""
    holds = (solids["held"] >= EMPTY) & (solids["held"] < len(inverse_masses))
    return bool(
        (inverse_masses >= 0).all() and (solids["held_inverse_mass"] >= 0).all() and holds.all()
    )
