"""What FleX keeps once per process: a scene and its camera. Here each env has its own."""

import functools
import os
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from envs.core.continuous import MAX_IMAGE_SIZE
from envs.core.errors import UserError, check_integer
from envs.core.threads import thread_count
from envs.core.vectors import Vector
from envs.soft.cameras import FIELD_OF_VIEW, Viewpoint
from envs.soft.kernel.layout import TICK, TOP_SPEED
from envs.soft.picture import COLORS, Drawing, Palette, Picture
from envs.soft.task import SoftTask
from envs.soft.tasks.picking import PickingTask
from pyflex._arrays import numbers

TRIGGER = -1e3  # m; the radius of a solid that nothing can come near
_LARGEST_IMAGE = 4 * MAX_IMAGE_SIZE
_THREADS = "PHYSZOO_SOFTGYM_THREADS"
_NOW, _BEFORE = [0, 1, 2, 6, 7, 8, 9], [3, 4, 5, 10, 11, 12, 13]  # the poses in a shape's state


class Look(NamedTuple):
    """What a fork's scripts assume of its pictures."""

    field_of_view: float
    far: float  # m; the depth where there is nothing
    floor: Vector


SOFTGYM = Look(FIELD_OF_VIEW, 1000, COLORS["floor"])
FLINGBOT = Look(39.5978, 3, (0.1, 0.1, 0.1))  # its scripts take all but dark pixels for cloth


class Scene:
    current: ClassVar["Scene | None"] = None
    colors: ClassVar[dict[str, Vector]] = {}  # of shapes, which last from scene to scene

    def __init__(
        self,
        task: SoftTask,
        camera: Mapping[str, Any],
        palette: Palette,
        show_pickers: bool = True,
        look: Look = SOFTGYM,
    ) -> None:
        self.task, self.world, self.camera = task, task.world, checked_camera(camera)
        self.world.threads = _threads()
        self.is_free = False  # made by `set_scene`, and waiting for an env to take it
        self.palette, self.show_pickers, self.look = palette, show_pickers, look
        self.phases = np.zeros(len(self.world.positions), np.int32)
        self.as_made = np.column_stack([self.world.positions, self.world.inverse_masses])
        self.forget_moves()
        Scene.current = self

    @classmethod
    def active(cls) -> "Scene":
        if cls.current is None:
            raise UserError("There is no scene yet. Reset an env first, or call pyflex.set_scene.")
        return cls.current

    def forget_moves(self) -> None:
        """Cancels the moves of solids and pinned particles that were to happen in the next tick."""
        self.next_moves: dict[int, np.ndarray] = {}  # by solid
        self._came_from: dict[int, np.ndarray] = {}  # poses, by solid
        self._pulled_from: dict[int, np.ndarray] = {}  # positions, by pinned particle

    def tick(self) -> None:
        """A solid that was given a previous pose moves from there, and so can carry things along."""
        moves, pulled = self.world.no_moves(1), self._pulled_from
        if moved := list(self._came_from):
            now, before = self.poses()[moved], np.array(list(self._came_from.values()))
            turns = Rotation.from_quat(now[:, 3:]) * Rotation.from_quat(before[:, 3:]).inv()
            moves[0, moved] = np.hstack([now[:, :3] - before[:, :3], turns.as_rotvec()])
            self.place(moved, before)
        for index, shift in self.next_moves.items():
            moves[0, index, :3] += shift
        self.forget_moves()
        if pins := [index for index in pulled if not self.world.inverse_masses[index]]:
            self.world.advance_pins(moves, pins, np.array([pulled[index] for index in pins]))
        else:
            self.world.advance(moves)

    def put_particles(self, positions: np.ndarray, inverse_masses: np.ndarray) -> None:
        """Scripts drag a particle by pinning it a little further on before each tick.

        The solver would take each such jump for a blow, so the particle glides there instead.
        """
        world = self.world
        jumps = np.abs(positions.astype(np.float32) - world.positions).max(1)
        moved = np.flatnonzero(jumps)
        if inverse_masses[moved].any() or jumps.max() > TOP_SPEED * TICK:
            self._pulled_from = {}
        else:
            origins = dict(zip(moved.tolist(), world.positions[moved], strict=True))
            self._pulled_from = origins | self._pulled_from
        world.positions[:], world.inverse_masses[:] = positions, inverse_masses

    def poses(self) -> np.ndarray:
        """For each solid, its position and its quaternion as x, y, z, w."""
        solids = self.world.solids
        if not len(solids):
            return np.empty((0, 7))
        turns = Rotation.from_matrix(solids["rotation"].reshape(-1, 3, 3).copy()).as_quat()
        return np.hstack([solids["position"], turns])

    def place(self, indices: list[int], poses: np.ndarray) -> None:
        solids = self.world.solids
        solids["position"][indices] = poses[:, :3]
        solids["rotation"][indices] = Rotation.from_quat(poses[:, 3:]).as_matrix().reshape(-1, 9)

    def shape_states(self) -> np.ndarray:
        now = self.poses()
        states = np.empty((len(now), 14), np.float32)
        states[:, _NOW] = states[:, _BEFORE] = now
        for index, pose in self._came_from.items():
            states[index, _BEFORE] = pose
        return states

    def set_shape_states(self, rows: np.ndarray) -> None:
        """Rows that are as they were are left alone, and so keep their float64 precision."""
        if changed := np.flatnonzero((rows != self.shape_states()).any(1)).tolist():
            self.place(changed, rows[changed][:, _NOW])
        for index in changed:
            now, before = rows[index, _NOW], rows[index, _BEFORE]
            self._came_from.pop(index, None)
            if (now != before).any() and before[3:].any():
                self._came_from[index] = before

    def keep_shapes(self, count: int) -> None:
        """Removes all but the first `count` shapes."""
        if count < self.task.tool_count():
            raise UserError("Those shapes are the env's own pickers or cups. Reset it instead.")
        self.world.solids = self.world.solids[:count].copy()
        for moves in (self._came_from, self.next_moves):
            for index in [index for index in moves if index >= count]:
                del moves[index]

    def picture(self, width: int, height: int, samples: int = 1, floor: bool = True) -> Picture:
        color, viewpoint = self.palette["floor"] if floor else None, Viewpoint.of(self.camera)
        return _picture(viewpoint, width, height, color, samples, self.look.field_of_view)

    def drawing(self, show_pickers: bool = True) -> Drawing:
        palette = Palette(self.palette | self.colors) if self.colors else self.palette
        shapes, soft = self.task.drawing(palette, show_pickers and self.show_pickers)
        if isinstance(self.task, PickingTask):  # where a box is no cup, and so not of glass
            shapes[-1]["opacity"] = 1
        return shapes, soft


def check_image_size(width: Any, height: Any) -> None:
    for side in (width, height):
        check_integer("A side of an image", side, 1, _LARGEST_IMAGE)


def checked_camera(params: Any) -> dict[str, Any]:
    if not isinstance(params, Mapping) or {"pos", "angle", "width", "height"} - set(params):
        raise UserError(f"A camera is a dict of pos, angle, width and height, not {params!r}.")
    for key in ("pos", "angle"):
        numbers(f"camera's {key} values", params[key], 1, 3)
    check_image_size(params["width"], params["height"])
    return dict(params)


def camera_of(values: list[float]) -> dict[str, Any]:
    """From its position, its three angles, and the width and height."""
    viewpoint = Viewpoint(tuple(values[:3]), *values[3:5])
    return checked_camera(viewpoint.params(int(values[6]), int(values[7])))


def _threads() -> int:
    given = os.environ.get(_THREADS) or "1"
    return thread_count(int(given) if given.isdecimal() else given, _THREADS)  # type: ignore[arg-type]


_picture = functools.lru_cache(8)(Picture)
