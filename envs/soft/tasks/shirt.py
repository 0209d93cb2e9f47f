"""What the shirt tasks share: a T-shirt in place of the rectangle."""

import functools
from dataclasses import replace

import numpy as np

from envs.soft import shirts
from envs.soft.task import Config, Variant, numbers_of
from envs.soft.tasks.cloth import COARSE_SPACING, FULL_SPACING, ClothTask

_USUAL = (shirts.SMALLEST + shirts.LARGEST) / 2
# In metres from cuff to cuff. At the smallest, a coarse sleeve is three cells wide.
_SMALLEST, _LARGEST = 0.3, 1


class ShirtTask(ClothTask):
    """`shirt` in its config has the measurements from which `adapted` makes the mesh."""

    stiffness = (0.8, 1, 0.1)  # a knit, which shears easily

    @classmethod
    def draw_config(cls, random: np.random.Generator, coarse: bool) -> Config:
        measurements = random.uniform(shirts.SMALLEST, shirts.LARGEST)
        return super().draw_config(random, coarse) | {"shirt": measurements.tolist()}

    @classmethod
    def adapted(cls, config: Config, variant: Variant) -> Config:
        if variant.mesh:
            return super().adapted(config, variant)
        measurements = np.array(config["shirt"])
        if variant.size is not None:
            (span,) = numbers_of("A shirt's size", variant.size, 1, _SMALLEST, _LARGEST)
            measurements = _USUAL * span / (_USUAL[0] + 2 * _USUAL[2])
        mesh = shirts.shirt(measurements, config["spacing"])
        mesh = replace(mesh, vertices=mesh.vertices - mesh.vertices.min(0))
        return super().adapted(config, replace(variant, size=None)) | {"mesh": mesh}

    @classmethod
    def most_particles(cls, coarse: bool) -> int:
        return _most_particles(COARSE_SPACING if coarse else FULL_SPACING)


@functools.cache
def _most_particles(spacing: float) -> int:
    return len(shirts.shirt(shirts.LARGEST, spacing).vertices)
