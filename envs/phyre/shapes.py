"""The polygons of PHYRE's standard shapes, in a body's own frame, and measures of any polygon.

The order of the vertices is that of the official tasks, since the simulator's result depends on it.
"""

import itertools
import math
from collections.abc import Sequence

from envs.phyre.rules import SCENE_SIZE

Point = tuple[float, float]
Polygon = Sequence[Point]

BAR_THICKNESS = SCENE_SIZE / 50
STICKS_ANGLE = 77.5  # degrees, of each stick from the horizontal

_JAR_MOUTH, _JAR_BASE = 1 / 1.2, 0.8  # shares of its height, and of its mouth
_JAR_WITH_BAR_THICKNESS = 0.3 * SCENE_SIZE  # its height


def rectangle(width: float, height: float) -> Polygon:
    right, top = width / 2, height / 2
    return [(right, top), (-right, top), (-right, -top), (right, -top)]


def sticks(length: float) -> list[Polygon]:
    """Two crossed sticks, each two thirds the size of a bar of this length."""
    stick = rectangle(2 * (length / 3), 2 * (BAR_THICKNESS / 3))
    return [turned(stick, radians(side * STICKS_ANGLE)) for side in (-1, 1)]


def jar_sizes(height: float) -> tuple[float, float, float]:
    """The mouth, base and thickness of a jar of standard proportions."""
    mouth = height * _JAR_MOUTH
    thickness = math.log(height) / math.log(_JAR_WITH_BAR_THICKNESS) * BAR_THICKNESS
    return mouth, mouth * _JAR_BASE, thickness


def jar_height(diameter: float) -> float:
    """Of the standard jar that object features give this diameter."""
    return diameter / math.hypot(1, _JAR_MOUTH * (1 + _JAR_BASE) / 2)


def jar(height: float, mouth: float, base: float, thickness: float) -> list[Polygon]:
    """The base, the left wall and the right wall. The origin is the centre of the base."""
    slope = math.atan2(height, (mouth - base) / 2)
    floor, top = -thickness / 2, height - thickness / 2
    right = [
        (mouth / 2, top),
        (mouth / 2 - thickness / math.sin(slope), top),
        (base / 2 - thickness * math.sin(slope), floor + thickness * math.cos(slope)),
        (base / 2, floor),
    ]
    left = [(-x, y) for x, y in (right[0], *right[:0:-1])]
    return [rectangle(base, thickness), left, right]


def radians(degrees: float) -> float:
    """`math.radians` can differ from this in the last bit, and so from the official tasks."""
    return degrees / 180 * math.pi


def turned(points: Polygon, angle: float) -> list[Point]:
    cos, sin = math.cos(angle), math.sin(angle)
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


def centroid(polygons: Sequence[Polygon]) -> tuple[Point, float]:
    """The centre of mass of counter-clockwise polygons, and their area."""
    moment, area = 0j, 0.0
    for polygon in polygons:
        first, *others = (complex(*point) for point in polygon)
        for one, other in itertools.pairwise(others):
            triangle = ((one - first).conjugate() * (other - first)).imag / 2
            moment, area = moment + triangle * (first + one + other) / 3, area + triangle
    return (moment.real / area, moment.imag / area), area


def diameter(points: Polygon) -> float:
    return max(itertools.starmap(math.dist, itertools.combinations(points, 2)))


def turns(points: Polygon) -> list[float]:
    """The cross product of the edges at each vertex. All are positive in a valid polygon."""
    edges = [complex(*points[i]) - complex(*points[i - 1]) for i in range(len(points))]
    return [(edges[i - 1].conjugate() * edges[i]).imag for i in range(len(edges))]
