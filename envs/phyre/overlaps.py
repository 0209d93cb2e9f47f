"""Finds bodies that start inside each other, or outside the scene."""

import itertools
import math
from collections.abc import Iterator, Sequence

from envs.phyre.body import Body
from envs.phyre.rules import SCENE_SIZE
from envs.phyre.shapes import Polygon

_TOLERANCE = 1.5  # pixels; the simulator eases a smaller overlap apart
_ROUNDING = 1e-9  # pixels

_Convex = tuple[list[complex], float]  # corners, or a circle's centre, and a radius


def misplacements(bodies: Sequence[Body]) -> Iterator[str]:
    """Describes each misplaced body. Static bodies may overlap each other, or stick out of the scene."""
    boxes = [body.bounds for body in bodies]
    for index, (body, (left, bottom, right, top)) in enumerate(zip(bodies, boxes, strict=True)):
        if is_outside(body):
            yield f"body {index} is outside the scene"
        elif (
            body.dynamic and max(-left, -bottom, right - SCENE_SIZE, top - SCENE_SIZE) > _TOLERANCE
        ):
            yield f"body {index} is dynamic and partly outside the scene"
    for (i, a), (j, b) in itertools.combinations(enumerate(boxes), 2):
        near = a.left < b.right and b.left < a.right and a.bottom < b.top and b.bottom < a.top
        if near and (bodies[i].dynamic or bodies[j].dynamic):
            depth = overlap(bodies[i], bodies[j])
            if depth > _TOLERANCE:
                yield f"bodies {i} and {j} overlap by {depth:.1f} pixels"


def is_outside(body: Body) -> bool:
    left, bottom, right, top = body.bounds
    return min(right, top) < 0 or max(left, bottom) > SCENE_SIZE


def overlap(one: Body, other: Body) -> float:
    """How deep the bodies' shapes are in each other, in pixels. Negative if they are apart."""
    return max(itertools.starmap(_depth, itertools.product(_parts(one), _parts(other))))


def polygons_overlap(one: Polygon, other: Polygon) -> bool:
    """Whether two convex polygons share more than an edge."""
    a, b = ([complex(*vertex) for vertex in polygon] for polygon in (one, other))
    return _depth((a, 0), (b, 0)) > _ROUNDING


def _parts(body: Body) -> list[_Convex]:
    if body.radius:
        return [([complex(body.x, body.y)], body.radius)]
    return [([complex(*corner) for corner in corners], 0.0) for corners in body.corners()]


def _depth(one: _Convex, other: _Convex) -> float:
    """The least overlap of two shapes along any axis that could separate them."""
    (a, radius_a), (b, radius_b) = one, other
    axes = [1j * (p[i] - p[i - 1]) for p in (a, b) for i in range(len(p))]
    if radius_a or radius_b:
        axes += [p - q for p in a for q in b]
    depth = math.inf
    for axis in [*filter(None, axes)] or [1j]:
        along_a, along_b = ([(p / axis).real * abs(axis) for p in own] for own in (a, b))
        depth = min(depth, max(along_a) - min(along_b), max(along_b) - min(along_a))
    return depth + radius_a + radius_b
