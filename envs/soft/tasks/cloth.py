"""What the cloth tasks share."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from envs.core.errors import UserError, check_integer, check_number
from envs.render.scene import Sheet
from envs.soft import materials, picture
from envs.soft.cameras import Viewpoint
from envs.soft.imported import LARGEST, SMALLEST, fitted
from envs.soft.materials import LEAST_SPACING, MOST_SPACING
from envs.soft.measures import covered_area, crossings
from envs.soft.meshes import Mesh, grid_triangles
from envs.soft.pickers import drag
from envs.soft.task import Config, Rig, Variant, numbers_of, stiffnesses_of
from envs.soft.tasks.picking import PickingTask
from envs.soft.world import MAX_PARTICLES

FULL_SPACING, COARSE_SPACING = 0.00625, 0.02
_LIFT = 0.02  # m a tick
# Shares of the flat area. A heap that covers more than its kind's share is folded over, and one
# that then still covers _NO_HEAP is rejected.
_GARMENT_HEAP, _CLOTH_HEAP, _NO_HEAP = 0.65, 0.8, 0.9
_MOST_FOLDS, _FOLD_TICKS = 5, 30
_MOST_DROPS = 8  # in search of a heap that does not pass through itself
_MOST_IMPORTED_DROPS = 3  # fewer, since a mesh with uneven faces may have no such heap


class ClothTask(PickingTask):
    """The base class of tasks in which pickers move a cloth.

    The cloth is a rectangle whose sides each variation draws, or the mesh of the env's keyword
    `mesh`. It starts flat on the floor, centred on the origin. The `state` observation is its four
    corners and then the pickers. Extend this class, and write `measure`.

    Attributes:
        grid: The indices of a rectangle's particles, by row (along z) and column (along x). A cloth
            that is a mesh has no `grid`.
        corners: The indices of the four corner particles. As the cloth first lies, they are at the
            least and the most z on the side of the least x, and then likewise on the other side.
    """

    camera = Viewpoint((0, 0.82, 0.82), 0, -math.pi / 4)
    picker_radius, particle_radius = 0.05, FULL_SPACING
    half_workspace, ceiling = (0.7, 0.4), 0.5
    sides: ClassVar[tuple[int, int]] = (60, 119)  # the least and most particles, at full resolution
    stiffness: ClassVar[tuple[float, float, float]] = (0.8, 1, 0.9)

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        for stiffness in config["ClothStiff"]:
            check_number("Each of ClothStiff", stiffness, 0, math.inf)
        firmest = np.minimum(config["ClothStiff"], 1).tolist()
        self.mesh: Mesh | None = config.get("mesh")
        self.is_imported: bool = config.get("imported", False)  # from a user's file
        if self.mesh:
            self._build_garment(self.mesh, firmest)
        else:
            self._build_rectangle(firmest)
        self.world.center()

    def _build_rectangle(self, stiffness: list[float]) -> None:
        self.columns, self.rows = self.config["ClothSize"]
        spacing = self.config.get("spacing", FULL_SPACING)
        check_integer("A side of ClothSize", self.columns, 3, MAX_PARTICLES // 3)
        check_integer("A side of ClothSize", self.rows, 3, MAX_PARTICLES // self.columns)
        check_number("spacing", spacing, LEAST_SPACING, MOST_SPACING)
        self.world = materials.cloth(self.columns, self.rows, spacing, stiffness, self.version)
        self.grid = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        self.corners = self.grid[[0, -1, 0, -1], [0, 0, -1, -1]]
        self.triangles = grid_triangles(self.columns, self.rows)

    def _build_garment(self, mesh: Mesh, stiffness: list[float]) -> None:
        self.world = materials.garment(mesh, stiffness, self.version)
        self.triangles = mesh.triangles
        self.world.positions[:, 1] += self.world.gap - mesh.vertices[:, 1].min()
        # The outermost particle along each diagonal, preferring the top layer, which pickers reach.
        self.corners = (mesh.vertices @ [[-1, -1, 1, 1], [0.1] * 4, [-1, 1, -1, 1]]).argmax(0)

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        # `ClothSize` is the columns and rows of particles, which are `spacing` apart. A variation
        # has the same size in metres at both resolutions, to within half a spacing.
        sides = random.integers(*cls.sides, size=2, endpoint=True)
        return {
            "ClothPos": [-1.6, 2.0, -0.8],
            "ClothSize": [_count(int(side), coarse) for side in sides],
            "ClothStiff": list(cls.stiffness),
            "flip_mesh": 0,
            "spacing": COARSE_SPACING if coarse else FULL_SPACING,
        }

    @classmethod
    def adapted(cls, config: Config, variant: Variant) -> Config:
        config = super().adapted(config, Variant(variant.version))
        if variant.stiffness is not None:
            config["ClothStiff"] = stiffnesses_of(variant.stiffness, 3)
        if variant.mesh:
            size = variant.size
            if size is not None:
                (size,) = numbers_of("A mesh's size", size, 1, SMALLEST, LARGEST)
            config |= {"mesh": fitted(variant.mesh, size), "imported": True}
        elif variant.size is not None:
            sides = numbers_of("size", variant.size, 2, SMALLEST, LARGEST)
            spacing = config.get("spacing", FULL_SPACING)
            config["ClothSize"] = [round(side / spacing) + 1 for side in sides]
        return config

    @classmethod
    def most_particles(cls, coarse: bool) -> int:
        return _count(ClothTask.sides[1] + 1, coarse) ** 2

    def covered_area(self) -> float:
        """Measures how far the cloth is spread out, as the flatten tasks do.

        Returns:
            The area of the floor that the cloth covers, in square metres.
        """
        if self.mesh and self.is_imported:  # whose faces may be much larger than its spacing
            weights, spacing = self.mesh.samples
            return covered_area(weights @ self.world.positions, spacing)
        return covered_area(self.world.positions, self.world.spacing)

    def lie_down(self) -> None:
        # Lets a mesh that is not flat fall to the floor and come to rest.
        self.world.wait(50 if self.is_imported else 20)
        self.world.settle(100, kept=0.5)

    def crumple(self, random: np.random.Generator) -> None:
        """Lifts the cloth by a random point, and drops it in a heap. Call it from `prepare`.

        With `version=1`, a heap that falls open is folded over, and a heap in which the cloth
        passes through itself is made again.

        Args:
            random: The generator that `prepare` was given.
        """
        world = self.world
        flat, area = world.get_state(), self.covered_area()
        # A user's mesh may pass through itself as it is.
        allowed = crossings(world.positions, self.triangles) if self.mesh else 0
        heaps = []
        for attempt in range(1, _MOST_DROPS + 1):
            world.set_state(flat)
            self._heap(random, area)
            if not (self.version or self.mesh):
                return
            if self.covered_area() < _NO_HEAP * area:
                heaps.append((crossings(world.positions, self.triangles), world.get_state()))
                if heaps[-1][0] <= allowed or (
                    self.is_imported and attempt >= _MOST_IMPORTED_DROPS
                ):
                    break
        if not heaps:
            raise UserError(
                "This cloth does not stay crumpled. Give it more particles, by a larger size, "
                "resolution=full or a finer mesh. A mesh must be a surface, and not a solid."
            )
        world.set_state(min(heaps, key=lambda heap: heap[0])[1])

    def _heap(self, random: np.random.Generator, area: float) -> None:
        particle, height = self._any_particle(random), random.uniform(0.5, 1)
        self._drop(particle, (0, _LIFT, 0), round(height / _LIFT), hold=40)
        # Two layers, or a small cloth, are stiff enough to fall open again.
        most = _GARMENT_HEAP if self.mesh else _CLOTH_HEAP if self.version else math.inf
        for _ in range(_MOST_FOLDS):
            if self.covered_area() <= most * area:
                break
            far = max((self._any_particle(random) for _ in range(8)), key=self._radius_of)
            way = self.world.positions[far] * (-1.5, 0, -1.5) + (0, 0.2, 0)
            self._drop(far, way / _FOLD_TICKS, _FOLD_TICKS)

    def _any_particle(self, random: np.random.Generator) -> int:
        if self.mesh:
            return int(random.integers(len(self.world.positions)))
        return int(self.grid[*(random.random(2) * (self.rows, self.columns)).astype(int)])

    def _radius_of(self, particle: int) -> float:
        return math.hypot(*self.world.positions[particle, ::2])

    def _drop(self, particle: int, shift: ArrayLike, ticks: int, hold: int = 0) -> None:
        drag(self.world, particle, shift, ticks, hold)
        self.world.wait(50)
        self.world.settle(250)
        self.world.center()

    def picker_center(self) -> np.ndarray:
        return self.over_the_middle(0.2)

    def key_points(self) -> np.ndarray:
        return self.world.positions[self.corners]

    def material_drawing(self, palette: picture.Palette) -> picture.Drawing:
        front, back = palette["front"], palette["back"]
        if self.config.get("flip_mesh"):
            front, back = back, front
        return [], Sheet(picture.upright(self.world.positions), self.triangles, front, back)


def _count(side: int, coarse: bool) -> int:
    return round((side - 1) * FULL_SPACING / COARSE_SPACING) + 1 if coarse else side
