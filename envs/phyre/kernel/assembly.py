"""Builds a world from a task, and puts the player's balls into it."""

import numpy as np

from envs.core.jit import compiled
from envs.phyre.kernel import entry_point
from envs.phyre.kernel.broad_phase import empty, enclose
from envs.phyre.kernel.constants import ONE, PIXELS_PER_METRE, SKIN, ZERO
from envs.phyre.kernel.inertia import weigh_ball, weigh_polygons
from envs.phyre.kernel.layout import WORLD, Body, World
from envs.phyre.kernel.motion import frame_of, start_sweep
from envs.phyre.kernel.shapes import vertex_after
from envs.phyre.kernel.vectors import greater, length, null, right_of, rotation_by, to_world, unit
from envs.phyre.rules import MAX_BALLS, MAX_VERTICES
from envs.phyre.task import WALLS, Task
from envs.phyre.task import Body as TaskBody

_BALL_SLOTS = (TaskBody(0, 0, dynamic=True, radius=1),) * MAX_BALLS


def assemble(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The world before its first step, in an array of one, and where each body went in it.

    Bodies are listed as walls, the task's bodies, ball slots.
    """
    listed = (*WALLS, *task.bodies, *_BALL_SLOTS)
    slots = np.argsort(np.argsort([not body.dynamic for body in listed], kind="stable"))
    worlds = np.zeros(1, WORLD)
    world = worlds[0]
    bodies, shapes, shape_count = world["bodies"], world["shapes"], 0
    for source, slot in zip(listed, slots, strict=True):
        body = bodies[slot]
        body["origin"], body["angle"] = complex(*_metres([source.x, source.y])), source.angle
        body["dynamic"], body["round"] = source.dynamic, not source.polygons
        body["first_shape"] = shape_count
        for outline in source.polygons or [[(0.0, 0.0)]]:
            vertices = _metres(outline).view(np.complex64)[:, 0].tolist()
            # The first vertex decides ties between faces: the lowest of the rightmost.
            first = vertices.index(max(vertices, key=lambda vertex: (vertex.real, -vertex.imag)))
            shape = shapes[shape_count]
            shape["vertices"] = (vertices * (MAX_VERTICES + 1))[first : first + MAX_VERTICES]
            shape["count"], shape["body"] = len(vertices), slot
            shape["radius"] = SKIN if source.radius is None else _metres(source.radius)
            shape_count += 1
        body["end_shape"] = shape_count
    world["subject"], world["target"] = (slots[len(WALLS) + index] for index in task.goal)
    world["mover_count"] = sum(body.dynamic for body in listed)
    world["awake"] = (1 << int(world["mover_count"])) - 1
    world["body_count"], world["shape_count"] = len(listed), shape_count
    _derive(worlds)
    return worlds, slots


def _metres(pixels: object) -> np.ndarray:
    return np.asarray(pixels, np.float32) / PIXELS_PER_METRE


@entry_point
def _derive(worlds: np.ndarray) -> None:
    world = worlds[0]
    for index in range(world.shape_count):
        shape = world.shapes[index]
        for face in range(MAX_VERTICES):
            edge = vertex_after(shape, face % shape.count) - shape.vertices[face]
            shape.normals[face] = unit(right_of(edge))
    for index in range(world.body_count):
        body = world.bodies[index]
        if body.dynamic and not body.round:
            weigh_polygons(world, body)
        _introduce(world, body)
    for ball in range(world.mover_count - MAX_BALLS, world.mover_count):
        withdraw(world, ball)


@compiled
def _introduce(world: World, body: Body) -> None:
    body.rotation = complex(ONE, ZERO) if body.round else rotation_by(body.angle)
    body.placed_angle = body.angle
    if body.dynamic and body.round:
        weigh_ball(body, world.shapes[body.first_shape].radius)
    body.center = to_world(frame_of(body), body.local_center)
    for index in range(body.first_shape, body.end_shape):
        shape = world.shapes[index]
        for vertex in range(shape.count):
            body.reach = greater(body.reach, length(shape.vertices[vertex] - body.local_center))
    start_sweep(body)
    body.rest_time = body.odometer = ZERO
    enclose(world, body)


@compiled
def withdraw(world: World, mover: int) -> None:
    """Takes a mover that has no contacts out of the simulation."""
    body = world.bodies[mover]
    world.awake &= ~(1 << mover)
    for index in range(body.first_shape, body.end_shape):
        empty(world.boxes[index])
        empty(world.trails[index])


@compiled
def begin(world: World, balls: np.ndarray) -> None:
    """Adds balls, given as rows of x, y and radius in pixels, to a world that has not run."""
    for slot in range(MAX_BALLS):
        mover = world.mover_count - MAX_BALLS + slot
        if slot >= len(balls):
            withdraw(world, mover)
            continue
        body = world.bodies[mover]
        world.awake |= 1 << mover
        x, y, radius = balls[slot, 0], balls[slot, 1], balls[slot, 2]
        body.origin = complex(x / PIXELS_PER_METRE, y / PIXELS_PER_METRE)
        body.velocity, body.angle, body.spin = null(), ZERO, ZERO
        world.shapes[body.first_shape].radius = radius / PIXELS_PER_METRE
        _introduce(world, body)
    world.step = world.streak = world.longest_streak = world.contact_count = 0
