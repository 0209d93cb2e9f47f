"""SoftGym's pickers, for scripts that steer them directly."""

from typing import Any

import numpy as np
from gymnasium import spaces

import pyflex
from envs.core.continuous import finite_action
from envs.core.errors import UserError
from envs.soft.cameras import Viewpoint
from envs.soft.pickers import Pickers, action_bounds, ring
from pyflex._arrays import numbers
from pyflex._scene import Scene

__all__ = ["Picker", "PickerPickPlace", "PickerQPG"]


class Picker:
    _mode = "picker"

    def __init__(
        self,
        num_picker: int = 1,
        picker_radius: float = 0.05,
        init_pos: Any = (0, -0.1, 0),
        picker_threshold: float = 0.005,
        particle_radius: float = 0.05,
        picker_low: Any = (-0.4, 0, -0.4),
        picker_high: Any = (0.4, 0.5, 0.4),
        **ignored: Any,
    ) -> None:
        self.num_picker, self.picker_radius = num_picker, picker_radius
        self.picker_threshold, self.particle_radius = picker_threshold, particle_radius
        self.picker_low = np.array(picker_low, float)
        self.picker_high = np.array(picker_high, float)
        low, high = action_bounds(self._mode, num_picker)
        self.action_space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._scene: Scene | None = None
        self._usual = np.array([self.picker_low, self.picker_high])
        self._picked: list[int | None] = []
        self._shown: list[int | None] = []

    @property
    def picked_particles(self) -> list[int | None]:
        """To make a picker let go, put None in its place."""
        held = self._placed().held
        self._picked[:], self._shown = held, held
        return self._picked

    @picked_particles.setter
    def picked_particles(self, particles: list[int | None]) -> None:
        self.picked_particles[:] = particles
        self._placed()

    def reset(self, center: Any) -> None:
        """Puts the pickers around a point of the current scene, and their workspace around that."""
        scene, center = Scene.active(), numbers("centre's coordinates", center, 1, 3)[0]
        starts = ring(center, self.num_picker, self.picker_radius)
        if scene is not self._scene:
            reach = self.picker_threshold + self.picker_radius + self.particle_radius
            self._scene = scene
            self._pickers = Pickers(scene.world, starts, self.picker_radius, reach)
            scene.task.pickers = self._pickers  # type: ignore[attr-defined]
        for picker in range(self.num_picker):
            self._pickers.let_go(picker)
        self._pickers.positions[:] = starts
        self._center_on(center)

    def _take_over(self, scene: Scene, pickers: Pickers) -> None:
        """Adopts the pickers that a task has placed. A script's own workspace keeps its size."""
        self._scene, self._pickers = scene, pickers
        if np.array_equal(self._usual, [self.picker_low, self.picker_high]):
            low, high = pickers.workspace
            self.picker_low, self.picker_high = low - pickers.radius, high + pickers.radius
            self._usual = np.array([self.picker_low, self.picker_high])
        else:
            self._center_on(pickers.positions.mean(0))

    def _center_on(self, center: np.ndarray) -> None:
        shift = (center - (self.picker_low + self.picker_high) / 2) * (1, 0, 1)
        self.update_picker_boundary(self.picker_low + shift, self.picker_high + shift)

    def update_picker_boundary(self, picker_low: Any, picker_high: Any) -> None:
        self.picker_low, self.picker_high = numbers("bounds", [picker_low, picker_high], 2, 3)

    def set_picker_pos(self, picker_pos: Any) -> None:
        """The pickers jump there, and leave what they hold behind."""
        self._placed().positions[:] = numbers("picker positions", picker_pos, self.num_picker, 3)

    def get_picker_pos(self) -> np.ndarray:
        return self._placed().positions.copy()

    def step(self, action: Any) -> Any:
        """The move and the grip happen during the next `pyflex.step()`."""
        rows, pickers = self._checked(action).reshape(-1, 4), self._placed()
        pickers.grip(rows[:, 3] > 0.5)
        assert self._scene
        for index, row in zip(pickers.indices, rows, strict=True):
            self._scene.next_moves[index] = self._scene.next_moves.get(index, 0) + row[:3]

    @staticmethod
    def _get_pos() -> tuple[np.ndarray, np.ndarray]:
        pickers = pyflex.get_shape_states().reshape(-1, 14)[:, :3]
        return pickers, pyflex.get_positions().reshape(-1, 4)

    def _checked(self, action: Any) -> np.ndarray:
        return finite_action(np.ravel(action), self.action_space.low.size)

    def _placed(self) -> Pickers:
        if self._scene is None:
            raise UserError("The pickers are in no scene yet. Call reset(center) first.")
        Scene.current = self._scene
        # Scripts change these in place.
        self._pickers.confine(self.picker_low, self.picker_high)
        for picker, (shown, now) in enumerate(zip(self._shown, self._picked, strict=False)):
            if shown is not None and now is None:
                self._pickers.let_go(picker)
        self._shown = list(self._picked)
        return self._pickers


class PickerPickPlace(Picker):
    _mode = "pickerpickplace"

    def __init__(self, num_picker: int = 1, env: Any = None, **kwargs: Any) -> None:
        super().__init__(num_picker, **{key: v for key, v in kwargs.items() if v is not None})

    def step(self, action: Any) -> int:
        """Runs the whole move, and returns how many ticks it took."""
        pickers, world = self._placed(), Scene.active().world
        before = world.ticks
        self._carry_out(pickers, self._checked(action))
        return world.ticks - before

    def _carry_out(self, pickers: Pickers, action: np.ndarray) -> None:
        pickers.go_to(action)


class PickerQPG(PickerPickPlace):
    _mode = "picker_qpg"

    def __init__(
        self, image_size: Any = None, cam_pos: Any = None, cam_angle: Any = None, **kwargs: Any
    ) -> None:
        """Without a camera of its own, it looks through the scene's."""
        super().__init__(**kwargs)
        self.image_size, self.cam_pos, self.cam_angle = image_size, cam_pos, cam_angle

    def _carry_out(self, pickers: Pickers, action: np.ndarray) -> None:
        camera = Scene.active().camera
        height, width = self.image_size or (camera["height"], camera["width"])
        own = camera if self.cam_pos is None else {"pos": self.cam_pos, "angle": self.cam_angle}
        point = Viewpoint.of(own).point_at(
            action[0], action[1], self.particle_radius, width / height
        )
        pickers.pick_and_place(point, action[2:])
