"""Spheres that grip a particle each, and SoftGym's three ways to steer them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from envs.soft.kernel.layout import EMPTY
from envs.soft.world import World

STRIDE = 0.01  # m along each axis in a tick
_LONGEST_MOVE = 300  # ticks
_HOVER, _OVER, _PAUSE = 0.2, 0.01, 20  # in a pick and place: m, m and ticks

Bounds = tuple[np.ndarray, np.ndarray]

MODES: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "picker": ((-STRIDE, -STRIDE, -STRIDE, 0), (STRIDE, STRIDE, STRIDE, 1)),
    "pickerpickplace": ((-0.5, 0, -0.5, 0), (0.5, 0.3, 0.5, 1)),
    "picker_qpg": ((-1, -1, -0.3, 0, -0.3), (1, 1, 0.3, 0.3, 0.3)),
}


def action_bounds(mode: str, count: int) -> Bounds:
    low, high = MODES[mode]
    return np.tile(low, count).astype(float), np.tile(high, count).astype(float)


def ring(center: ArrayLike, count: int, radius: float) -> np.ndarray:
    """The pickers' starting positions, on a circle around `center`. The first is toward +z."""
    angles, spread = np.arange(count) * 2 * math.pi / count, 2 * radius * math.sqrt(count - 1)
    return center + spread * np.stack([np.sin(angles), 0 * angles, np.cos(angles)], 1)


class Pickers:
    def __init__(self, world: World, positions: np.ndarray, radius: float, reach: float) -> None:
        """`reach` is how far from its centre a picker can grip a particle."""
        indices = [world.add_solid(position, radius=radius) for position in positions]
        self._world, self._rows = world, slice(indices[0], indices[-1] + 1)
        self.indices, self.radius, self.reach = indices, radius, reach

    @property
    def positions(self) -> np.ndarray:
        return self._world.solids["position"][self._rows]

    @property
    def held(self) -> list[int | None]:
        """The index of the particle that each picker holds, or None."""
        return [None if each == EMPTY else int(each) for each in self._field("held")]

    @property
    def workspace(self) -> Bounds:
        """The lowest and the highest corner of the box in which the pickers' centres stay."""
        return self._field("low")[0], self._field("high")[0]

    def confine(self, low: ArrayLike, high: ArrayLike) -> None:
        """Keeps the whole of each picker within a box."""
        self._field("low")[:] = np.add(low, self.radius)
        self._field("high")[:] = np.subtract(high, self.radius)
        self.positions[:] = np.clip(self.positions, *self.workspace)

    def grip(self, gripping: ArrayLike) -> None:
        """Sets whether each picker grips, from the next tick on."""
        self._field("reach")[:] = np.multiply(self.reach, gripping)

    def let_go(self, picker: int) -> None:
        """Releases a picker's particle at once, without waiting for a tick."""
        if (particle := self.held[picker]) is not None:
            self._world.inverse_masses[particle] = self._field("held_inverse_mass")[picker]
        self._field("held")[picker], self._field("reach")[picker] = EMPTY, 0

    def moves(self, shifts: np.ndarray, ticks: int) -> np.ndarray:
        moves = self._world.no_moves(ticks)
        moves[:, self._rows, :3] = shifts
        return moves

    def move(self, action: np.ndarray, ticks: int) -> None:
        """Simulates `ticks` ticks. The action has a shift per tick and a grip for each picker."""
        rows = action.reshape(-1, 4)
        self.grip(rows[:, 3] > 0.5)
        self._world.advance(self.moves(rows[:, :3], ticks))

    def go_to(self, action: np.ndarray) -> None:
        """Moves the pickers so that they arrive together. The action has a goal and a grip for each."""
        rows = action.reshape(-1, 4).astype(float)
        rows[:, :3] = np.clip(rows[:, :3], *self.workspace) - self.positions
        ticks = max(math.ceil(np.linalg.norm(rows[:, :3], axis=1).max() / STRIDE - 1e-9), 1)
        rows[:, :3] /= ticks
        self.move(rows, min(ticks, _LONGEST_MOVE))

    def pick_and_place(self, point: np.ndarray, offset: np.ndarray) -> None:
        """A single picker comes down on `point`, grips, moves by `offset`, and lets go."""
        x, y, z = point
        self.go_to(np.array([x, _HOVER, z, 0]))
        self.go_to(np.array([x, y + _OVER, z, 0]))
        self.go_to(np.append(self.positions[0] + offset, 1))
        self.move(np.zeros(4), _PAUSE)

    def _field(self, name: str) -> np.ndarray:
        return self._world.solids[name][self._rows]


@contextmanager
def holding(world: World, particles: ArrayLike) -> Iterator[Pickers]:
    """Holds particles by temporary pickers that touch nothing, to bring a scene to its start."""
    weights, count = world.inverse_masses.copy(), len(world.solids)
    pickers = Pickers(world, world.positions[np.atleast_1d(particles)], -world.gap, 1e-4)
    pickers.grip(True)
    yield pickers
    world.solids, world.inverse_masses[:] = world.solids[:count].copy(), weights


def drag(world: World, particle: int, shift: ArrayLike, ticks: int, hold: int = 0) -> None:
    """Moves a particle by `shift` on each tick, holds it still for up to `hold` ticks, and lets go."""
    with holding(world, particle) as picker:
        world.advance(picker.moves(np.asarray(shift), ticks))
        world.settle(hold, kept=0.5)
