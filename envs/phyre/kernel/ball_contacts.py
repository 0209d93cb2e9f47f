"""Where a circle touches another shape. The circle is the contact's shape B.

Each function returns the distance between the cores, or less.
"""

from envs.core.jit import inlined
from envs.phyre.kernel.constants import EPSILON, ZERO
from envs.phyre.kernel.layout import Contact, Shape
from envs.phyre.kernel.shapes import face_under, feature_nearest, middle_of
from envs.phyre.kernel.vectors import Vector, dot, length, squared, unit


@inlined
def touch_circle(contact: Contact, offset: Vector, radii: float) -> float:
    _set_touching(contact, squared(offset) <= radii * radii)
    return length(offset)


@inlined
def touch_polygon(contact: Contact, polygon: Shape, center: Vector, radii: float) -> float:
    """`center` is in the polygon's frame."""
    face, height = face_under(polygon, center)
    if height > radii:
        contact.count = 0
        return height
    nearest = feature_nearest(polygon, center, face, height)
    if nearest.is_face:
        contact.line_point, contact.line_normal = middle_of(polygon, face), polygon.normals[face]
        above = dot(center - contact.line_point, contact.line_normal)
        _set_touching(contact, (height < EPSILON) | (above <= radii))
        return height
    corner = polygon.vertices[nearest.number]
    contact.line_point, contact.line_normal = corner, unit(center - corner)
    return touch_circle(contact, center - corner, radii)


@inlined
def _set_touching(contact: Contact, touching: bool) -> None:
    """A circle has one point, which keeps its impulses for as long as the touch lasts."""
    if not contact.count:
        contact.points[0].normal_impulse = contact.points[0].friction_impulse = ZERO
    contact.count = touching
