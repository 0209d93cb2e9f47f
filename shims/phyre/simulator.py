"""Simulation of structs, with what the player adds given in pixels.

A `user_input` is a `UserInput`, or the triple that `build_user_input` takes. What overlaps a body is
left out. `keep_space_around_bodies` has no effect, here or in the original.
"""

import copy
import dataclasses
import os
import time
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from envs.core.errors import check_integer
from envs.phyre.engines import Engine, get_engine
from envs.phyre.features import FEATURE_SIZE, object_features
from envs.phyre.general.additions import Additions
from envs.phyre.general.goals import GeneralTask
from envs.phyre.general.play import play, play_step_by_step
from envs.phyre.geometry import geometry_of
from envs.phyre.motion import Rollout
from envs.phyre.raster import rasterize
from envs.phyre.rules import (
    MAX_STEPS,
    SCENE_SIZE,
    STEPS_PER_SECOND,
    STEPS_TO_SOLVE,
    WALL_COUNT,
    Color,
)
from phyre import _structs, _translation
from phyre._serialization import deserialize, serialize
from phyre._structs import Scene, TaskSimulation, UserInput, UserInputStatus
from phyre._translation import AnyTask, read_scene, read_still_scene, read_task, read_user_input
from phyre.simulation import FeaturizedObjects

__all__ = [
    "DEFAULT_MAX_STEPS",
    "DEFAULT_STRIDE",
    "OBJECT_FEATURE_SIZE",
    "STEPS_FOR_SOLUTION",
    "add_user_input_to_scene",
    "batched_magic_ponies",
    "build_user_input",
    "check_for_occlusions",
    "deserialize",
    "magic_ponies",
    "scene_if",
    "scene_to_featurized_objects",
    "scene_to_raster",
    "serialize",
    "simulate_scene",
    "simulate_task",
    "simulate_task_with_input",
    "task_if",
]

DEFAULT_MAX_STEPS = MAX_STEPS
DEFAULT_STRIDE = STEPS_PER_SECOND
OBJECT_FEATURE_SIZE = FEATURE_SIZE
STEPS_FOR_SOLUTION = STEPS_TO_SOLVE
scene_if = task_if = _structs

_LONGEST_RUN = 100_000  # steps


def build_user_input(points: Any = None, rectangulars: Any = None, balls: Any = None) -> UserInput:
    """From points (x, y), rectangles of four corners each, and balls (x, y, radius)."""
    rectangles = _translation.rows_of(rectangulars, "rectangle", 4, 2).tolist()
    additions = Additions(_translation.rows_of(balls, "ball", 3), tuple(rectangles))
    user_input = _translation.user_input_struct(additions)
    user_input.flattened_point_list = list(map(int, _translation.rows_of(points, "point", 2).flat))
    return user_input


def check_for_occlusions(
    task: AnyTask, user_input: Any, keep_space_around_bodies: bool = True
) -> bool:
    wanted = read_user_input(user_input)
    return wanted.that_fit(read_task(task)).size < wanted.size


def add_user_input_to_scene(
    scene: Scene,
    user_input: Any,
    keep_space_around_bodies: bool = True,
    allow_occlusions: bool = False,
) -> Scene:
    """A copy of the scene, with these `user_input_bodies` in place of any that it had."""
    wanted = read_user_input(user_input)
    fitting = wanted.that_fit(read_scene(scene, with_user_input=False))
    scene, added = copy.deepcopy(scene), (wanted if allow_occlusions else fitting).bodies()
    scene.user_input_bodies = [_translation.body_struct(body, Color.RED) for body in added]
    clear = fitting.size == wanted.size
    scene.user_input_status = (
        UserInputStatus.NO_OCCLUSIONS if clear else UserInputStatus.HAD_OCCLUSIONS
    )
    return scene


def simulate_scene(scene: Scene, steps: int = DEFAULT_MAX_STEPS) -> list[Scene]:
    """The scene after each step."""
    return _scenes(
        scene, play(_engine(), read_scene(scene), Additions(), *_schedule(steps, 1)).motion
    )


def simulate_task(
    task: _structs.Task, steps: int = DEFAULT_MAX_STEPS, stride: int = DEFAULT_STRIDE
) -> TaskSimulation:
    general = read_task(task, with_user_input=True)
    solved, motion, holds = play_step_by_step(
        _engine(), general, Additions(), *_schedule(steps, stride)
    )
    assert holds is not None
    # The original does not count the step that solves a task.
    counted = motion.steps - 1 if solved else motion.steps
    return TaskSimulation(solved, _scenes(task.scene, motion), holds.tolist(), counted)


def simulate_task_with_input(
    task: _structs.Task,
    user_input: Any,
    steps: int = DEFAULT_MAX_STEPS,
    stride: int = DEFAULT_STRIDE,
    keep_space_around_bodies: bool = True,
) -> TaskSimulation:
    scene = add_user_input_to_scene(task.scene, user_input)
    return simulate_task(dataclasses.replace(task, scene=scene), steps, stride)


def scene_to_raster(scene: Scene) -> np.ndarray:
    return _raster(read_still_scene(scene)).astype(np.int64)


def scene_to_featurized_objects(scene: Scene) -> FeaturizedObjects:
    return _featurized(read_still_scene(scene))


def magic_ponies(
    task: AnyTask,
    user_input: Any,
    steps: int = DEFAULT_MAX_STEPS,
    stride: int = DEFAULT_STRIDE,
    keep_space_around_bodies: bool = True,
    with_times: bool = False,
    need_images: bool = False,
    need_featurized_objects: bool = False,
) -> tuple[Any, ...]:
    """Returns (is_solved, had_occlusions, images, objects), then two times if `with_times`."""
    started, general, wanted = time.perf_counter(), read_task(task), read_user_input(user_input)
    fitting = wanted.that_fit(general)
    solved, motion, _ = play(_engine(), general, fitting, *_schedule(steps, stride))
    simulated = time.perf_counter()
    images = motion.rasters() if need_images else np.empty((0, SCENE_SIZE, SCENE_SIZE), np.uint8)
    poses = motion.poses if need_featurized_objects else motion.poses[:0]
    objects = object_features(motion.task, poses, motion.balls[:, 2])
    result = (solved, fitting.size < wanted.size, images, objects)
    return (*result, simulated - started, time.perf_counter() - simulated) if with_times else result


def batched_magic_ponies(
    tasks: Iterable[AnyTask],
    user_inputs: Iterable[Any],
    num_workers: int,
    *args: Any,
    **kwargs: Any,
) -> tuple[tuple[Any, ...], ...]:
    """A tuple for each result of `magic_ponies`, whose other arguments it takes. It uses one core."""
    pairs = zip(
        tasks, user_inputs, strict=isinstance(tasks, Sized) and isinstance(user_inputs, Sized)
    )
    return tuple(zip(*(magic_ponies(*pair, *args, **kwargs) for pair in pairs), strict=True))


def _engine_name() -> str:
    return os.environ.get("PHYSZOO_PHYRE_ENGINE", "fast")


def _engine() -> Engine:
    return get_engine(_engine_name())


def _schedule(steps: int, stride: int) -> tuple[int, int]:
    check_integer("steps", steps, 1, _LONGEST_RUN)
    return int(steps), max(int(stride), 0)


def _raster(task: GeneralTask) -> np.ndarray:
    return rasterize(geometry_of(task).outlines, geometry_of(task).colors)


def _featurized(task: GeneralTask) -> FeaturizedObjects:
    return FeaturizedObjects(object_features(task, geometry_of(task).poses[None], np.empty(0)))


def _scenes(scene: Scene, motion: Rollout) -> list[Scene]:
    """A scene for each frame. They share their shapes, which never change."""
    scene = copy.deepcopy(scene)
    bodies, count = [*scene.bodies, *(scene.user_input_bodies or ())], len(scene.bodies)
    walls = [(wall.position.x, wall.position.y, wall.angle) for wall in bodies[:WALL_COUNT]]
    scenes = []
    for poses in motion.poses.tolist():
        moved = [
            dataclasses.replace(body, position=_structs.Vector(x, y), angle=angle)
            for body, (x, y, angle) in zip(bodies, [*walls, *poses], strict=True)
        ]
        added = None if scene.user_input_bodies is None else moved[count:]
        scenes.append(dataclasses.replace(scene, bodies=moved[:count], user_input_bodies=added))
    return scenes
