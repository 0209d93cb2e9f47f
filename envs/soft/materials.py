"""Cloth, rope and water, as particles and springs. Stiffnesses are SoftGym's, from 0 to 1."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from envs.soft.kernel.fluid import SPACINGS_PER_DIAMETER
from envs.soft.kernel.layout import ALWAYS, TICK
from envs.soft.meshes import Mesh
from envs.soft.springs import Band, LinkSet, disjoint_sets
from envs.soft.world import World


class Physics(NamedTuple):
    """What differs between the versions of the envs.

    A finer material takes more rounds in a tick, so that it is just as stiff and as hard to pass
    through. `cloth_round` and `water_round` set that number: each is the speed, in m/s, at which a
    particle would travel one spacing in a round.
    """

    cloth_round: float
    least_cloth_rounds: int
    cloth_thickness: float  # in spacings
    cloth: dict[str, Any]  # further fields of `MATERIAL`
    stragglers: float  # the share of a cloth's particles that cannot keep it awake
    water_round: float
    water: dict[str, Any]  # likewise
    viscosity_gain: float  # for each unit of SoftGym's viscosity
    least_cohesion: float


VERSIONS = (
    Physics(
        cloth_round=7.5,
        least_cloth_rounds=1,
        cloth_thickness=1,
        cloth={},
        stragglers=-1,
        water_round=12,
        water={"floor_friction": 0.01, "divisible": False},
        viscosity_gain=1,
        least_cohesion=0,
    ),
    Physics(
        cloth_round=6.25,
        least_cloth_rounds=4,
        cloth_thickness=1.35,  # which leaves no room for a sharp crease to pass through itself
        # If an overlap is undone at once, the springs turn that into speed, and a heap can explode.
        cloth={"self_relaxation": 0.6, "self_push": 2, "push": 0.3, "tracks_travel": True},
        stragglers=0.001,
        water_round=6.5,
        # Drops may pass through each other unseen, so the near pairs can be listed less often.
        water={"floor_friction": 0.5, "sleep_speed": 0.005, "tracks_travel": True, "travel": 2},
        viscosity_gain=5.5,
        least_cohesion=0.15,
    ),
)
NEWEST = len(VERSIONS) - 1
CLOTH_GAP = 0.005  # m, from the floor
LEAST_SPACING, MOST_SPACING = 0.002, 0.1  # m, of a cloth
_CLOTH_SUBSTEPS = 5
_FIRMEST = 0.65  # of its error that a spring may undo at once; at 2/3 a chain of them rings
# As the speeds of waves along the cloth, in m/s. Soft diagonals and bends let it drape and crumple.
_CLOTH_SHEAR, _CLOTH_BEND = 3.0, 0.6
_ROPE_BEND = 0.6  # of its error, at a stiffness of 1
_ROPE_SLACK = 1.075  # so that its ends reach their goal without stretching it


def cloth(
    columns: int, rows: int, spacing: float, stiffness: Sequence[float], version: int = NEWEST
) -> World:
    """A rectangle that lies flat, with columns along x. Particles are numbered row by row."""
    (stretch, bend, shear), material = _fabric(
        rows * columns, spacing, stiffness, VERSIONS[version]
    )
    row, column = np.divmod(np.arange(rows * columns), columns)

    def band(down: int, across: int, firmness: float, turn: int = ALWAYS) -> Band:
        inside = (row + down < rows) & (column + across >= 0) & (column + across < columns)
        length = spacing * math.hypot(down, across)
        return Band(down * columns + across, length, firmness * inside, turn)

    soft = [band(1, 1, shear, 0), band(1, -1, shear, 1), band(0, 2, bend, 2), band(2, 0, bend, 3)]
    points = np.stack([spacing * column, np.full(len(row), CLOTH_GAP), spacing * row], 1)
    return World(points, [*soft, band(0, 1, stretch), band(1, 0, stretch)], **material)


def garment(mesh: Mesh, stiffness: Sequence[float], version: int = NEWEST) -> World:
    """A cloth with a particle at each vertex."""
    spacing = min(max(mesh.spacing, LEAST_SPACING), MOST_SPACING)
    (stretch, bend, shear), material = _fabric(
        len(mesh.vertices), spacing, stiffness, VERSIONS[version]
    )
    kinds = (mesh.shear, shear, 0), (mesh.bend, bend, 2), (mesh.stretch, stretch, ALWAYS)
    links = [
        LinkSet(ends, mesh.lengths(ends), firmness, turn)
        for pairs, firmness, turn in kinds
        for ends in disjoint_sets(pairs)
    ]
    return World(mesh.vertices, links=links, **material)


def _fabric(
    count: int, spacing: float, stiffness: Sequence[float], physics: Physics
) -> tuple[list[float], dict[str, Any]]:
    """The share of its error that each kind of spring undoes, and the fields of `MATERIAL`."""
    stretch, bend, shear = stiffness
    rounds = max(_rounds(physics.cloth_round, spacing), physics.least_cloth_rounds)
    per_speed = TICK / (rounds * _CLOTH_SUBSTEPS * spacing)
    # The soft springs are solved once a round, and as much more firmly.
    firmness = [
        _FIRMEST * stretch,
        bend * _CLOTH_SUBSTEPS * (_CLOTH_BEND * per_speed) ** 2,
        shear * _CLOTH_SUBSTEPS * (_CLOTH_SHEAR * per_speed) ** 2,
    ]
    return firmness, {
        "rounds": rounds,
        "substeps": _CLOTH_SUBSTEPS,
        "spacing": spacing,
        "diameter": physics.cloth_thickness * spacing,
        "gap": CLOTH_GAP,
        "friction": 0.75,
        "floor_friction": 0.75,
        "self_friction": 0.3,  # the rest comes from particles nesting in each other
        "sleep_speed": 0.02,
        "stragglers": math.floor(physics.stragglers * count),
        "damping": 1,
        **physics.cloth,
    }


def rope(segments: int, radius: float, stretch: float, bend: float) -> World:
    """A straight rope along x. `radius` is SoftGym's radius of interaction, twice the spacing."""
    spacing, ones = _ROPE_SLACK * radius / 2, np.ones(segments + 1)
    thickness = 0.8 * radius
    return World(
        np.stack([spacing * np.arange(segments + 1), thickness / 2 * ones, 0 * ones], 1),
        [
            Band(2, 2 * spacing, _ROPE_BEND * bend**4 * ones),
            Band(1, spacing, _FIRMEST * stretch * ones),
        ],
        rounds=3,
        substeps=6,
        spacing=spacing,
        diameter=thickness,
        gap=thickness / 2,
        friction=1,
        floor_friction=1,
        self_friction=0.5,
        sleep_speed=0.02,
        damping=1,
    )


def water(
    positions: np.ndarray, spacing: float, viscosity: float, cohesion: float, version: int = NEWEST
) -> World:
    """At rest, each particle fills a cube with sides of `spacing`."""
    physics = VERSIONS[version]
    return World(
        positions,
        is_fluid=True,
        rounds=max(_rounds(physics.water_round, spacing), 4),
        substeps=1,
        spacing=spacing,
        diameter=SPACINGS_PER_DIAMETER * spacing,
        gap=0.3 * spacing,
        friction=0.01,
        viscosity=1e-3 * (1 + physics.viscosity_gain * viscosity),
        cohesion=physics.least_cohesion + 0.05 * cohesion,
        **physics.water,
    )


def _rounds(speed: float, spacing: float) -> int:
    return math.ceil(round(speed * TICK / spacing, 6))
