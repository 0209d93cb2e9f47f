"""What is drawn, in what light, and from where. Lengths are in metres, and z points up."""

from typing import NamedTuple

import numpy as np

from envs.core.vectors import Vector

# A capsule and a cylinder lie along their own z. A plane is seen only from its own +z.
BOX, ELLIPSOID, CAPSULE, CYLINDER, PLANE, MESH = range(6)
BACKGROUND, ROBOT, OBJECT, GOAL = range(4)  # the labels of our envs' masks
MAX_SHAPES = 30_000
SHAPE = np.dtype(
    [
        ("position", "f8", 3),
        ("rotation", "f8", 9),  # from its own frame to the world's, row by row
        ("extent", "f8", 3),  # half the sides of its bounding box
        ("color", "f8", 3),
        ("opacity", "f8"),
        ("specular", "f8"),  # the share of a lamp's highlight that it reflects
        ("shininess", "f8"),  # the exponent of its highlights
        ("emission", "f8"),  # the share of its colour that shows without any light
        ("texture_scale", "f8", 3),  # from its own frame to the texture's
        ("kind", "i4"),
        ("label", "i4"),  # its value in a mask
        ("mesh", "i4"),  # a row of `Meshes.levels`
        ("texture", "i4"),  # a row of `Textures.levels`, or 0 for none
        ("casts_shadow", "i4"),
        ("measured", "i4"),  # whether depth and masks show it, even if it is translucent
    ]
)
LAMP = np.dtype(
    [
        ("position", "f8", 3),
        ("back", "f8", 3),  # against the direction in which it shines
        ("diffuse", "f8", 3),
        ("specular", "f8", 3),
        ("attenuation", "f8", 3),  # constant, linear and quadratic in the distance
        ("cutoff", "f8"),  # the cosine of the half angle of its cone
        ("exponent", "f8"),  # with which it dims towards the cone's edge
        ("directional", "i8"),  # if so, it has no position, attenuation or cone
    ]
)
VERTEX = np.dtype([("position", "f8", 3), ("uv", "f4", 2)])
MESH_LEVEL = np.dtype(
    [
        ("error", "f8"),  # the most by which it strays from the full mesh
        ("vertices", "i8", 2),  # from and to
        ("triangles", "i8", 2),
        ("uv_density", "f8"),  # texture widths a metre, or 0 if it has no texture coordinates
    ]
)
TEXTURE_LEVEL = np.dtype(
    [("first", "i8"), ("height", "i4"), ("width", "i4"), ("faces", "i4"), ("cube", "i4")]
)


class Meshes(NamedTuple):
    """All of a scene's meshes, each at several levels of detail."""

    levels: np.ndarray  # (meshes, levels), from fine to coarse
    vertices: np.ndarray
    triangles: np.ndarray  # (count, 3), counterclockwise from outside
    normals: np.ndarray  # (triangles, corners, 3)
    places: np.ndarray  # room to project the vertices
    shortlist: np.ndarray  # room for the numbers of the triangles that may cover a pixel


class Textures(NamedTuple):
    """All of a scene's textures, each with its mipmaps."""

    levels: np.ndarray  # (textures, levels), from fine to coarse
    texels: np.ndarray  # (count, 3)
    sky: int  # the cube map behind everything, or 0 for a plain backdrop


class Lighting(NamedTuple):
    ambient: Vector
    sky: float  # added to surfaces that face up, and taken from those that face down
    headlight: Vector  # diffuse, along the camera's axis
    headlight_specular: Vector
    lamps: np.ndarray
    shadows: bool  # whether the first lamp casts them, along its axis
    floor: float  # shadows fall no lower
    local_viewer: bool  # whether highlights follow each pixel's ray, and not the camera's axis


class Sheet(NamedTuple):
    """A surface of triangles, with a colour for each side."""

    vertices: np.ndarray  # (count, 3)
    triangles: np.ndarray  # (count, 3), counterclockwise from the front
    front: Vector
    back: Vector


class Liquid(NamedTuple):
    """Drops that run together."""

    centers: np.ndarray  # (count, 3)
    spacing: float  # each has the volume of a cube with this side
    color: Vector


def _daylight() -> Lighting:
    sun = np.zeros(1, LAMP)
    sun["back"], sun["diffuse"], sun["specular"] = (-0.36, -0.48, 0.8), 0.48, 0.22
    sun["directional"] = True
    return Lighting((0.34,) * 3, 0.12, (0.2,) * 3, (0.0,) * 3, sun, True, 0.0, False)


DAYLIGHT = _daylight()
NO_MESHES = Meshes(
    np.zeros((0, 1), MESH_LEVEL),
    np.zeros(0, VERTEX),
    np.zeros((0, 3), np.uint32),
    np.zeros((0, 3, 3), np.float32),
    np.zeros((0, 3)),
    np.zeros(0, np.uint32),
)
NO_TEXTURES = Textures(np.zeros((1, 1), TEXTURE_LEVEL), np.zeros((0, 3), np.uint8), 0)


class Scene(NamedTuple):
    """The first `fixed` shapes are opaque and seldom change. They are drawn again only if they do."""

    shapes: np.ndarray
    fixed: int = 0
    lighting: Lighting = DAYLIGHT  # a changed one must be a new object
    meshes: Meshes = NO_MESHES
    textures: Textures = NO_TEXTURES
    soft: Sheet | Liquid | None = None


class Camera(NamedTuple):
    position: Vector
    target: Vector
    field_of_view: float  # degrees, from top to bottom
    up: Vector = (0, 0, 1)
    # In place of the field of view: fx, fy, cx and cy, as shares of the image's width and height.
    lens: tuple[float, float, float, float] | None = None
    near: float = 1e-3  # nothing closer is drawn


def finish_plainly(shapes: np.ndarray) -> None:
    """For shapes without a material: round ones have a small highlight, and all cast shadows."""
    shapes["specular"], shapes["shininess"], shapes["casts_shadow"] = shapes["kind"] != BOX, 32, 1
