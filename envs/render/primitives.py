"""Where a ray enters a shape, and the normal there, in the shape's own frame."""

import math

from envs.core.jit import inlined
from envs.core.vectors import Vector, along, divided, dot, unit
from envs.render.scene import BOX, CAPSULE, ELLIPSOID, PLANE

MISS = math.inf
Span = tuple[float, float]  # of the ray that lies inside; empty if the first is the larger


@inlined
def entry(kind: int, extent: Vector, origin: Vector, direction: Vector) -> float:
    """How far a ray goes to enter the shape, in lengths of `direction`. From inside, it misses."""
    if kind == BOX:
        span = _both(
            _slab(origin[0], direction[0], extent[0]), _slab(origin[1], direction[1], extent[1])
        )
        return _start(_both(span, _slab(origin[2], direction[2], extent[2])))
    if kind == PLANE:
        depth = -origin[2] / direction[2]
        x, y, _ = along(origin, direction, depth)
        hits = origin[2] > 0 > direction[2] and abs(x) <= extent[0] and abs(y) <= extent[1]
        return depth if hits else MISS
    if kind == ELLIPSOID:
        return _start(_ball(divided(origin, extent), divided(direction, extent), 1.0))
    radius = extent[0]
    tube = _ball((origin[0], origin[1], 0.0), (direction[0], direction[1], 0.0), radius)
    if tube[0] > tube[1]:
        return MISS
    if kind == CAPSULE:
        half = extent[2] - radius
        height = origin[2] + tube[0] * direction[2]
        if abs(height) <= half:
            return _start(tube)
        from_cap = (origin[0], origin[1], origin[2] - math.copysign(half, height))
        return _start(_ball(from_cap, direction, radius))
    return _start(_both(tube, _slab(origin[2], direction[2], extent[2])))


@inlined
def normal(kind: int, extent: Vector, point: Vector) -> Vector:
    x, y, z = point
    if kind == PLANE:
        return 0.0, 0.0, 1.0
    if kind == ELLIPSOID:
        return unit(divided(divided(point, extent), extent))
    if kind == CAPSULE:
        half = extent[2] - extent[0]
        return unit((x, y, z - min(max(z, -half), half)))
    gap_z = extent[2] - abs(z)
    if kind == BOX:
        gap_x, gap_y = extent[0] - abs(x), extent[1] - abs(y)
        if gap_x < min(gap_y, gap_z):
            return math.copysign(1.0, x), 0.0, 0.0
        if gap_y < gap_z:
            return 0.0, math.copysign(1.0, y), 0.0
    elif extent[0] - math.sqrt(x * x + y * y) < gap_z:
        return x / extent[0], y / extent[0], 0.0
    return 0.0, 0.0, math.copysign(1.0, z)


@inlined
def _slab(origin: float, direction: float, half: float) -> Span:
    inverse = 1 / direction
    middle, width = -origin * inverse, half * abs(inverse)
    if direction == 0:
        return (-MISS, MISS) if abs(origin) < half else (MISS, -MISS)
    return middle - width, middle + width


@inlined
def _ball(origin: Vector, direction: Vector, radius: float) -> Span:
    a, b, c = dot(direction, direction), dot(origin, direction), dot(origin, origin) - radius**2
    if a == 0:
        return (-MISS, MISS) if c < 0 else (MISS, -MISS)
    discriminant = b * b - a * c
    if discriminant < 0:
        return MISS, -MISS
    root, inverse = math.sqrt(discriminant), 1 / a
    return (-b - root) * inverse, (-b + root) * inverse


@inlined
def _both(a: Span, b: Span) -> Span:
    return max(a[0], b[0]), min(a[1], b[1])


@inlined
def _start(span: Span) -> float:
    return span[0] if 0 < span[0] <= span[1] else MISS
