"""What the rope tasks share."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from envs.core.errors import check_integer, check_number
from envs.soft import materials, picture
from envs.soft.cameras import Viewpoint
from envs.soft.pickers import drag
from envs.soft.task import Config, Rig, Variant, numbers_of, stiffnesses_of
from envs.soft.tasks.picking import PickingTask
from envs.soft.world import MAX_PARTICLES

SEGMENTS = 40  # at either resolution
_SHORTEST, _LONGEST = 0.2, 0.65  # m; a longer rope would not lie straight within the workspace
_DRAGS, _DRAG_TICKS = 4, 60


class RopeTask(PickingTask):
    """The base class of tasks in which pickers move a rope.

    The rope's particles are in order from one end to the other, so `world.positions[[0, -1]]` are
    its ends. It is made straight along x, centred on the origin, and `prepare` then tugs it at
    random unless you override that method. The `state` observation is ten points along the rope and
    then the pickers. Extend this class, and write `measure`.
    """

    camera = Viewpoint((0, 0.85, 0), 0, -math.pi / 2)
    picker_radius, particle_radius = 0.02, 0.025
    half_workspace, ceiling = (0.35, 0.35), 0.3

    def __init__(self, config: Mapping[str, Any], rig: Rig) -> None:
        super().__init__(config, rig)
        segments, stiffness = config["segment"], ("stretchstiffness", "bendingstiffness")
        check_integer("segment", segments, 9, MAX_PARTICLES)
        check_number("radius", config["radius"], 0.005, 0.2)
        for key in stiffness:
            check_number(key, config[key], 0, 1)
        self.world = materials.rope(segments, config["radius"], *(config[key] for key in stiffness))
        self.world.center()
        self.keys = np.append(config.get("keys", np.arange(9) * ((segments - 1) // 8)), segments)

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        config: Config = {"init_pos": [0.0, 0.0, 0.0], "stretchstiffness": 0.9}
        config |= {"bendingstiffness": 0.8, "radius": 0.025, "segment": SEGMENTS}
        return config | {"mass": 0.5, "scale": 0.5}

    @classmethod
    def adapted(cls, config: Config, variant: Variant) -> Config:
        config = super().adapted(config, replace(variant, size=None, stiffness=None))
        if variant.stiffness is not None:
            stretch, bend = stiffnesses_of(variant.stiffness, 2)
            config |= {"stretchstiffness": stretch, "bendingstiffness": bend}
        if variant.size is not None:
            (length,) = numbers_of("A rope's size", variant.size, 1, _SHORTEST, _LONGEST)
            config["segment"] = round(2 * length / config["radius"])
            # The key points keep their places along the rope. SoftGym's rule would bunch them.
            config["keys"] = [round(tenth * config["segment"] / 10) for tenth in range(9)]
        return config

    @classmethod
    def most_particles(cls, coarse: bool) -> int:
        return SEGMENTS + 1

    def prepare(self, random: np.random.Generator) -> None:
        for _ in range(_DRAGS):
            self.tug(random)

    def tug(self, random: np.random.Generator) -> None:
        particle = int(random.integers(len(self.world.positions)))
        drag(
            self.world,
            particle,
            random.uniform((-0.005, 0, -0.005), (0.005, 0.01, 0.005)),
            _DRAG_TICKS,
        )
        self.world.wait(40)
        self.world.settle(40, kept=0.5)
        self.world.center()

    def picker_center(self) -> np.ndarray:
        return self.over_the_middle(0.1)

    def key_points(self) -> np.ndarray:
        return self.world.positions[self.keys]

    def material_drawing(self, palette: picture.Palette) -> picture.Drawing:
        return [picture.tube(self.world.positions, self.world.gap, palette["rope"])], None
