"""Draws a mesh at the coarsest level of detail that the image cannot tell from the full one."""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, cross, dot, minus, vector
from envs.render.optics import View, half_width, homogeneous, longest_ray
from envs.render.scene import Meshes
from envs.render.triangles import fill, fill_clipped, may_cover, places_of, project


@compiled
def cast_mesh(
    shape: Any,
    index: int,
    own: View,
    faces: int,
    tolerance: float,
    meshes: Meshes,
    pixels: np.ndarray,
) -> None:
    """`own` is the view in the mesh's frame. Its surface may stray by `tolerance` pixels."""
    level, size = _level(shape, own, tolerance, meshes), (own.height, own.width)
    vertices, places = meshes.vertices, meshes.places
    for vertex in range(level.vertices[0], level.vertices[1]):
        project(own, vector(vertices[vertex].position), places, vertex)
    count = 0
    for triangle in range(level.triangles[0], level.triangles[1]):
        a, b, c = places_of(places, meshes.triangles[triangle])
        meshes.shortlist[count] = triangle
        count += may_cover(a, b, c, faces, size) | (min(a[2], b[2], c[2]) == 0)
    for triangle in meshes.shortlist[:count]:
        corners = meshes.triangles[triangle]
        a, b, c = places_of(places, corners)
        if min(a[2], b[2], c[2]) > 0:
            fill(a, b, c, faces, (index, triangle), size, pixels)
        elif max(a[2], b[2], c[2]) > 0:
            a = homogeneous(own, vector(vertices[corners[0]].position))
            b = homogeneous(own, vector(vertices[corners[1]].position))
            c = homogeneous(own, vector(vertices[corners[2]].position))
            if min(a[2], b[2], c[2]) <= own.near < max(a[2], b[2], c[2]):
                fill_clipped(a, b, c, faces, (index, triangle), own, pixels)


@inlined
def surface(meshes: Meshes, index: int, point: Vector) -> tuple[Vector, float, float]:
    """The smoothed normal, not quite of unit length, and the texture coordinates at a point."""
    corners, normals = meshes.triangles[index], meshes.normals[index]
    a, b, c = meshes.vertices[corners[0]], meshes.vertices[corners[1]], meshes.vertices[corners[2]]
    start = vector(a.position)
    to_b, to_c = minus(vector(b.position), start), minus(vector(c.position), start)
    across, point = cross(to_b, to_c), minus(point, start)
    per_area = 1 / dot(across, across)
    second = dot(cross(point, to_c), across) * per_area
    third = dot(cross(to_b, point), across) * per_area
    weights = 1 - second - third, second, third
    normal = (0.0, 0.0, 0.0)
    for corner in range(3):
        normal = along(normal, vector(normals[corner]), weights[corner])
    u, v = dot(weights, (a.uv[0], b.uv[0], c.uv[0])), dot(weights, (a.uv[1], b.uv[1], c.uv[1]))
    return normal, u, v


@inlined
def _level(shape: Any, own: View, tolerance: float, meshes: Meshes) -> Any:
    # Of its visible half, which lies between its centre and its nearest corner.
    depth = -dot(own.origin, own.forward) - half_width(vector(shape.extent), own.forward) / 2
    allowed = tolerance * min(own.pitch) * max(depth, _gap(shape, own) / longest_ray(own))
    chosen = meshes.levels.shape[1] - 1
    while chosen and meshes.levels[shape.mesh, chosen].error > allowed:
        chosen -= 1
    return meshes.levels[shape.mesh, chosen]


@inlined
def _gap(shape: Any, own: View) -> float:
    """From the camera to the bounding box."""
    squared = 0.0
    for axis in range(3):
        squared += max(abs(own.origin[axis]) - shape.extent[axis], 0.0) ** 2
    return math.sqrt(squared)
