"""What the water tasks share: a cup, and the water in it."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from envs.core.errors import check_integer, check_number
from envs.render.scene import Liquid
from envs.soft import materials, picture
from envs.soft.cups import Cup
from envs.soft.task import Config, Rig, SoftTask, Variant
from envs.soft.world import MAX_PARTICLES

_COARSE_PARTICLES = (200, 500)  # by version
_SIDES = (4, 13)  # the least and most particles across SoftGym's starting block
_BORDER = 0.045
_FULLEST = 0.8  # of a cup


class WaterTask(SoftTask):
    """A cup of water, whose size follows from SoftGym's starting block of particles, `fluid`.

    If the config has `particles`, that many particles share the block's volume.
    """

    fluid: ClassVar[dict[str, float]]
    clearance: ClassVar[float]  # by which the cup's inside is wider than the block
    # Extra height in metres for each particle across, in the half of the cups that are fuller.
    headroom: ClassVar[float]

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        fluid, glass = config["fluid"], config["glass"]
        for axis in "xyz":
            check_integer(f"dim_{axis}", fluid[f"dim_{axis}"], 1, MAX_PARTICLES)
        block = fluid["dim_x"] * fluid["dim_y"] * fluid["dim_z"]
        count, spacing = config.get("particles", block), fluid["radius"] * fluid["rest_dis_coef"]
        check_integer("The number of particles", count, 1, MAX_PARTICLES)
        check_number("radius times rest_dis_coef", spacing, 0.003, 0.1)
        for name in ("viscosity", "cohesion"):
            check_number(name, fluid[name], 0, 10)
        for name in glass.keys() & {"height", "border", "poured_height", "poured_border"}:
            check_number(f"The glass's {name}", glass[name], 0.01, 2)
        check_number("glass_distance", glass.get("glass_distance", 0), 0, 100)
        self.block_sides = spacing * np.array([fluid["dim_x"], fluid["dim_z"]])
        length, width = self.block_sides + self.clearance
        volume = min(block * spacing**3, _FULLEST * self.capacity())
        points = _fill(count, length, width, volume) + np.array([0, glass["border"] / 2, 0])
        own_spacing = (volume / count) ** (1 / 3)
        self.world = materials.water(
            points, own_spacing, fluid["viscosity"], fluid["cohesion"], self.version
        )
        self.cup = Cup(self.world, 0, length, width, glass["height"], glass["border"])

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        across, deep = random.integers(*_SIDES, size=2, endpoint=True).tolist()
        narrow, brimming = min(across, deep), random.random() < 0.5
        tall = 4 * narrow if brimming else int(3.5 * narrow)
        spacing = cls.fluid["radius"] * cls.fluid["rest_dis_coef"]
        level = spacing * across * tall * deep / ((across + 1) * (deep + 1))
        height = _BORDER + (level / 3 + cls.headroom * narrow if brimming else level / 2)
        return {
            "fluid": {**cls.fluid, "dim_x": across, "dim_y": tall, "dim_z": deep},
            "glass": {"border": _BORDER, "height": height},
            **({"particles": _COARSE_PARTICLES[0]} if coarse else {}),
        }

    @classmethod
    def adapted(cls, config: Config, variant: Variant) -> Config:
        count = {"particles": _COARSE_PARTICLES[variant.version]} if "particles" in config else {}
        return super().adapted(config | count, variant)

    @classmethod
    def most_particles(cls, coarse: bool) -> int:
        return _COARSE_PARTICLES[0] if coarse else 4 * _SIDES[1] ** 3

    def capacity(self) -> float:
        """The volume of the smallest cup that must hold the water."""
        return (self.block_sides + self.clearance).prod() * self.config["glass"]["height"]

    def prepare(self, random: np.random.Generator) -> None:
        points = self.world.positions
        points += random.normal(0, 0.03 * self.world.spacing, points.shape)
        for _ in range(15):  # stilled often, so that none splashes out of a lattice that fits badly
            self.world.wait(1)
            self.world.velocities[:] = 0
        self.world.settle(40, kept=0.3)

    def tool_count(self) -> int:
        return getattr(self, "target", self.cup).rows.stop

    def material_drawing(self, palette: picture.Palette) -> picture.Drawing:
        liquid = Liquid(picture.upright(self.world.positions), self.world.spacing, palette["water"])
        return self.goal_markers(palette), liquid

    def goal_markers(self, palette: picture.Palette) -> list[np.ndarray]:
        """The shapes that show the goal in an image."""
        return []


def _fill(count: int, length: float, width: float, volume: float) -> np.ndarray:
    """Layers of a lattice, over a base that is centred on the origin."""
    spacing = (volume / count) ** (1 / 3)
    across, deep = (max(round(side / spacing), 1) for side in (length, width))
    layers = math.ceil(count / (across * deep))
    cell = length / across, spacing**3 * across * deep / (length * width), width / deep
    y, x, z = np.indices((layers, across, deep)).reshape(3, -1)
    # The top layer's gaps are spread evenly.
    whole = (layers - 1) * across * deep
    chosen = np.append(np.arange(whole), np.linspace(whole, len(x) - 1, count - whole).round())
    return ((np.stack([x, y, z], 1) + 0.5) * cell - (length / 2, 0, width / 2))[chosen.astype(int)]
