"""A mover's mass, centre of mass and moment of inertia, from its shapes."""

from typing import NamedTuple

from envs.core.jit import compiled, inlined
from envs.phyre.kernel.constants import DENSITY, HALF, ONE, PI, QUARTER, THIRD, ZERO
from envs.phyre.kernel.layout import Body, Shape, World
from envs.phyre.kernel.shapes import vertex_after
from envs.phyre.kernel.vectors import Vector, cross, null, scaled, squared


class Moments(NamedTuple):
    """The integrals of 1, of position and of squared distance over a region, about some point."""

    zeroth: float
    first: Vector
    second: float


@inlined
def weigh_ball(ball: Body, radius: float) -> None:
    mass = DENSITY * PI * radius * radius
    ball.inverse_mass, ball.inverse_inertia = ONE / mass, ONE / (mass * (HALF * radius * radius))


@compiled
def weigh_polygons(world: World, body: Body) -> None:
    total = Moments(ZERO, null(), ZERO)
    for index in range(body.end_shape - 1, body.first_shape - 1, -1):
        total = _sum(total, _mass_about_origin(world.shapes[index]))
    body.inverse_mass = ONE / total.zeroth
    body.local_center = scaled(body.inverse_mass, total.first)
    body.inverse_inertia = ONE / (total.second - total.zeroth * squared(body.local_center))


@inlined
def _sum(a: Moments, b: Moments) -> Moments:
    return Moments(a.zeroth + b.zeroth, a.first + b.first, a.second + b.second)


@inlined
def _mass_about_origin(polygon: Shape) -> Moments:
    """Cuts the polygon into wedges that meet at the mean of its vertices."""
    hub, area = _mean_vertex(polygon), Moments(ZERO, null(), ZERO)
    for face in range(polygon.count):
        area = _sum(area, _wedge(polygon.vertices[face] - hub, vertex_after(polygon, face) - hub))
    mass, off_hub = DENSITY * area.zeroth, scaled(ONE / area.zeroth, area.first)
    centroid = off_hub + hub
    parallel_axes = mass * (squared(centroid) - squared(off_hub))
    return Moments(mass, scaled(mass, centroid), DENSITY * area.second + parallel_axes)


@inlined
def _mean_vertex(polygon: Shape) -> Vector:
    total, count = null(), ZERO
    for index in range(polygon.count):
        total, count = total + polygon.vertices[index], count + ONE
    return scaled(ONE / count, total)


@inlined
def _wedge(a: Vector, b: Vector) -> Moments:
    """The area of the triangle (0, a, b), about 0."""
    doubled = cross(a, b)
    spread = _spread(a.real, b.real) + _spread(a.imag, b.imag)
    area = HALF * doubled
    return Moments(area, scaled(area * THIRD, a + b), QUARTER * THIRD * doubled * spread)


@inlined
def _spread(a: float, b: float) -> float:
    return a * a + b * a + b * b
