"""Draws a mesh at the coarsest level of detail that the image cannot tell from the full one."""

import math
from typing import Any

import numpy as np

from envs.core.jit import compiled, inlined
from envs.core.vectors import Vector, along, cross, dot, minus, unit, vector
from envs.render.optics import View, half_width, homogeneous, longest_ray
from envs.render.scene import Meshes
from envs.render.triangles import fill, fill_clipped, places_of, project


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
    vertices, places, first = meshes.vertices, meshes.places, level.vertices[0]
    for vertex in range(first, level.vertices[1]):
        project(own, vector(vertices[vertex].position), places, vertex - first)
    for triangle in range(level.triangles[0], level.triangles[1]):
        corners = meshes.triangles[triangle].corners
        i, j, k = corners[0], corners[1], corners[2]
        a, b, c = places_of(places, (i - first, j - first, k - first))
        if min(a[2], b[2], c[2]) > 0:
            fill(a, b, c, faces, (index, triangle), size, pixels)
        elif max(a[2], b[2], c[2]) > 0:
            a = homogeneous(own, vector(vertices[i].position))
            b = homogeneous(own, vector(vertices[j].position))
            c = homogeneous(own, vector(vertices[k].position))
            if min(a[2], b[2], c[2]) <= own.near < max(a[2], b[2], c[2]):
                fill_clipped(a, b, c, faces, (index, triangle), own, pixels)


@inlined
def surface(meshes: Meshes, index: int, point: Vector) -> tuple[Vector, float, float]:
    """The smoothed normal and the texture coordinates, at a point of a triangle."""
    triangle = meshes.triangles[index]
    corners, normals = triangle.corners, triangle.normals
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
        own = normals[3 * corner], normals[3 * corner + 1], normals[3 * corner + 2]
        normal = along(normal, own, weights[corner])
    u, v = dot(weights, (a.uv[0], b.uv[0], c.uv[0])), dot(weights, (a.uv[1], b.uv[1], c.uv[1]))
    return unit(normal), u, v


@inlined
def _level(shape: Any, own: View, tolerance: float, meshes: Meshes) -> Any:
    nearest = -dot(own.origin, own.forward) - half_width(vector(shape.extent), own.forward)
    allowed = tolerance * min(own.pitch) * max(nearest, _gap(shape, own) / longest_ray(own))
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
