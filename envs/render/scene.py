"""What is drawn, and from where. Lengths are in metres, and z points up."""

import math
from typing import NamedTuple

import numpy as np

Vector = tuple[float, float, float]

BOX, ELLIPSOID, CAPSULE, CYLINDER = range(4)  # the last two lie along their own z
SHAPE = np.dtype(
    [
        ("position", "f8", 3),
        ("rotation", "f8", 9),  # from its own frame to the world's, row by row
        ("extent", "f8", 3),  # half the sides of its bounding box
        ("color", "f8", 3),
        ("opacity", "f8"),
        ("kind", "i4"),
        ("label", "i4"),  # its value in a mask
    ]
)


class Camera(NamedTuple):
    position: Vector
    target: Vector
    field_of_view: float  # degrees

    def view(self) -> "View":
        forward = np.subtract(self.target, self.position)
        right = np.cross(forward, (0, 0, 1))
        axes = [a / np.linalg.norm(a) for a in (right, np.cross(forward, right), forward)]
        vectors = (tuple(map(float, vector)) for vector in (self.position, *axes))
        return View(*vectors, math.tan(math.radians(self.field_of_view) / 2))  # type: ignore[arg-type, call-arg]


class View(NamedTuple):
    """A camera, in the form that the kernel takes."""

    origin: Vector
    right: Vector
    down: Vector
    forward: Vector
    reach: float  # from the image's centre to its edge, at a depth of 1
