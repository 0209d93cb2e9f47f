"""The base class of the soft-body tasks: a scene of particles, a way to act on it, and a score."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from envs.core.errors import UserError, check_number
from envs.core.keywords import as_json
from envs.soft import picture
from envs.soft.cameras import Viewpoint
from envs.soft.meshes import Mesh
from envs.soft.pickers import Bounds
from envs.soft.world import World

Config = dict[str, Any]  # with SoftGym's keys


@dataclass(frozen=True)
class Rig:
    """The tools with which a task is played: the action mode and the pickers.

    A saved state is tagged by a hash of this class's `repr`, so its name and its fields must stay.
    """

    mode: str
    repeat: int  # ticks in a step, where an action is a speed
    pickers: int = 2
    picker_radius: float | None = None
    picker_threshold: float = 0.005


@dataclass(frozen=True)
class Variant:
    """The env's keywords that change every config that a task draws. None keeps the drawn value."""

    version: int
    mesh: Mesh | None = None
    size: float | Sequence[float] | None = None
    stiffness: float | Sequence[float] | None = None

    def tag_values(self) -> tuple[object, ...]:
        """The values that go into the tag of a saved state. With the keywords of 0.1 there are none."""
        shape = self.mesh and zlib.crc32(self.mesh.vertices[self.mesh.triangles].tobytes())
        given = self.version or None, shape, self.size, self.stiffness
        return () if all(each is None for each in given) else tuple(as_json(given))


class SoftTask:
    """The scene and the score of one soft-body episode.

    At each reset, `SoftEnv` makes a new task, calls `prepare`, and then calls `measure` for the
    performance at the start. It calls `measure` again after every step.

    To add a task of your own, extend `ClothTask` or `RopeTask`, which bring a material, pickers and
    observations, and write `measure`. You may also write `prepare`, and set `horizon`, `success`
    and `best`. Register the id with the entry point `envs.soft.env:SoftEnv`, your class as its
    keyword `name`, and `version=1`.

    Args:
        config: The sizes and the material of this episode, under SoftGym's keys. `SoftEnv` draws
            them.
        rig: The action mode and the number of pickers. `SoftEnv` takes them from its keywords.

    Attributes:
        horizon: Set this in a subclass to the number of steps in an episode. The default is 100.
        success: Set this in a subclass to the normalized performance that counts as a success. The
            default is 0.9.
        best: Set this in a subclass, or on the instance, to the best possible performance. The
            default is 0. The normalized performance is 1 there, and 0 at the episode's start.
        world: The particles. `world.positions` and `world.velocities` have a row of x, y and z for
            each particle, in metres and metres a second, with y up. You can read and set them.
    """

    horizon: ClassVar[int] = 100
    repeat: ClassVar[int] = 8
    modes: ClassVar[tuple[str, ...]]  # the first is the default
    success: ClassVar[float] = 0.9
    camera: Viewpoint
    video_camera: ClassVar[Viewpoint | None] = None  # if the task's own shows too little

    world: World
    best: float = 0.0
    start: float  # the performance when it began

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        self.config, self.rig = dict(config), rig
        self.version: int = config.get("version", 0)

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        # Draws a variation's config. `SoftEnv` then applies its keywords through `adapted`.
        raise NotImplementedError

    @classmethod
    def adapted(cls, config: Config, variant: Variant) -> Config:
        # A subclass applies the keywords that suit its material, and passes the rest on to here.
        for name in ("mesh", "size", "stiffness"):
            if getattr(variant, name) is not None:
                suited = "cloth" if name == "mesh" else "cloth and rope"
                raise UserError(f"{name} is for the {suited} tasks, not for {cls.__name__}.")
        return config | {"version": variant.version}

    @classmethod
    def action_bounds(cls, rig: Rig) -> Bounds:
        raise NotImplementedError

    @classmethod
    def most_particles(cls, coarse: bool) -> int:
        raise NotImplementedError

    def goal_points(self, key: str, own: np.ndarray) -> np.ndarray:
        # A SoftGym script may give a goal for each particle under `key`. Otherwise the goal is
        # `own`. Either way, the config holds the goal afterwards.
        given = np.asarray(self.config.get(key, ()), float)
        fits = given.ndim == 2 and len(given) == len(own) and np.isfinite(given).all()
        self.config[key] = given[:, :3] if fits and given.shape[1] >= 3 else own
        return self.config[key]

    def prepare(self, random: np.random.Generator) -> None:
        """Brings the particles to the episode's start. Override it to choose another start.

        By default a cloth lies flat, and a rope is tugged at random.

        Args:
            random: The variation's generator. Draw from it alone, so that the variation decides the
                start.
        """

    def begin(self) -> None:
        self.world.ticks, self.start = 0, self.measure()["performance"]

    def act(self, action: np.ndarray) -> None:
        # Simulates one step of an action that lies within `action_bounds`.
        raise NotImplementedError

    def act_scaled(self, action: np.ndarray) -> None:
        # The action is within [-1, 1]. Planners call this too, since cloth is chaotic and their
        # copies must round exactly as the env does.
        middle, half_range = self._action_range
        self.act(middle + half_range * action)

    @cached_property
    def _action_range(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.action_bounds(self.rig)
        return (high + low) / 2, (high - low) / 2

    def measure(self) -> dict[str, float]:
        """Scores the scene as it is now. Every task writes this method.

        Returns:
            A dict of numbers. Its `performance` is the reward, and all its entries go into `info`.
        """
        raise NotImplementedError

    def info(self) -> dict[str, float]:
        figures = {name: float(value) for name, value in self.measure().items()}
        gain, room = figures["performance"] - self.start, self.best - self.start
        return figures | {"normalized_performance": float(gain / max(room, 1e-6))}

    def key_points(self) -> np.ndarray:
        raise NotImplementedError

    def tool_count(self) -> int:
        # How many of the world's solids, counted from the first, are the task's pickers or cups.
        return 0

    def tool_points(self) -> np.ndarray:
        # The numbers that follow the key points or the particles in an observation.
        return np.empty(0)

    def point_cloud(self, size: int) -> np.ndarray:
        # The `points` observation, padded with zeros to `size` particles.
        if len(points := self.world.positions) > size:
            raise UserError(f"A point cloud holds {size:,} particles, and not {len(points):,}.")
        parts = points.ravel(), np.zeros(3 * (size - len(points))), self.tool_points()
        return np.concatenate(parts, dtype=np.float32)

    def state_vector(self) -> np.ndarray:
        return np.concatenate([self.key_points().ravel(), self.tool_points()], dtype=np.float32)

    def material_drawing(self, palette: picture.Palette) -> picture.Drawing:
        raise NotImplementedError

    def goal_drawing(self, palette: picture.Palette) -> picture.Drawing | None:
        # Only a task that shows its goal in a second image returns a drawing.
        return None

    def drawing(self, palette: picture.Palette, show_pickers: bool) -> picture.Drawing:
        shapes, soft = self.material_drawing(palette)
        return [*shapes, picture.solids(self.world.solids, palette, show_pickers)], soft


def numbers_of(what: str, given: object, count: int, low: float, high: float) -> list[float]:
    """Reads a keyword that is a list of `count` numbers, or one number that stands for them all."""
    values: Any = as_json(given)
    if isinstance(values, str) and "," in values:
        raise UserError(f"Give {what} as a list in brackets, as in [{values}].")
    values = values if isinstance(values, list) else [values] * count
    if len(values) != count:
        wanted = "one number" + (f", or a list of {count}" if count > 1 else "")
        raise UserError(f"{what} must be {wanted}, not {given!r}.")
    for value in values:
        check_number(what, value, low, high)
    return [float(value) for value in values]


def stiffnesses_of(given: object, count: int) -> list[float]:
    """The first resists stretch. It cannot be 0, or nothing would hold the particles together."""
    values = numbers_of("stiffness", given, count, 0, 1)
    check_number("The stiffness against stretch", values[0], 0.01, 1)
    return values
