"""Runs under Python 3.9 beside the real `phyre`, and answers one JSON line with another.

It cannot import physzoo, so a request carries its whole task.
"""

from __future__ import annotations

import copy
import itertools
import json
import struct
import sys
from typing import Any

import phyre

simulator: Any = phyre.simulator  # the real one, which mypy does not see
scene_if, task_if = simulator.scene_if, simulator.task_if

# Byte counts in a serialized TaskSimulation: before its scenes, between them and its flags, and after.
_HEAD, _MIDDLE, _TAIL = 12, 8, 8


def _task(source: dict[str, Any]) -> Any:
    bodies = [
        scene_if.Body(
            position=scene_if.Vector(body["x"], body["y"]),
            bodyType=scene_if.BodyType.DYNAMIC if body["dynamic"] else scene_if.BodyType.STATIC,
            angle=body["angle"],
            color=0,
            shapes=[
                scene_if.Shape(polygon=scene_if.Polygon([scene_if.Vector(*v) for v in polygon]))
                for polygon in body["polygons"]
            ]
            or [scene_if.Shape(circle=scene_if.Circle(body["radius"]))],
        )
        for body in source["bodies"]
    ]
    return task_if.Task(
        scene=scene_if.Scene(bodies=bodies, width=256, height=256),
        bodyId1=source["goal"][0],
        bodyId2=source["goal"][1],
        relationships=[task_if.SpatialRelationship.TOUCHING],
    )


def _user_input(balls: list[list[float]]) -> Any:
    circles = [scene_if.CircleWithPosition(scene_if.Vector(x, y), r) for x, y, r in balls]
    return scene_if.UserInput(polygons=[], balls=circles, flattened_point_list=[])


def _status(task: bytes, balls: list[list[float]]) -> int:
    if simulator.check_for_occlusions(task, _user_input(balls), False):
        return 0
    solved = simulator.magic_ponies(task, _user_input(balls), keep_space_around_bodies=False)[0]
    return 1 if solved else -1


def _rollout(task: Any, balls: list[list[float]], steps: int, stride: int) -> dict[str, Any] | None:
    if simulator.check_for_occlusions(task, _user_input(balls), False):
        return None
    played = copy.copy(task)
    played.scene = simulator.add_user_input_to_scene(task.scene, _user_input(balls), False)
    # Touches are reported only along with a scene for every step. Decoding all of those would take
    # ten times as long as the rest, so the scenes, which are of one size, are cut out as needed.
    raw = simulator.simulator_bindings.simulate_task(simulator.serialize(played), steps, 1)
    (count,) = struct.unpack_from(">i", raw, _HEAD - 4)
    size = (len(raw) - _HEAD - _MIDDLE - _TAIL) // count - 1
    touches = raw[-_TAIL - count : -_TAIL]

    def poses(index: int) -> list[list[float]]:
        start = _HEAD + index * size
        scene = simulator.deserialize(scene_if.Scene(), raw[start : start + size])
        bodies = scene.bodies + (scene.user_input_bodies or [])
        return [[body.position.x, body.position.y, body.angle] for body in bodies]

    streaks = [len(list(run)) for touching, run in itertools.groupby(touches) if touching]
    frames = [*(range(0, count, stride) if stride else ()), count - 1]
    return {
        "steps": count,
        "longest_touch": max(streaks, default=0),
        "poses": [*map(poses, frames)],
    }


def main() -> None:
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        task = _task(request["task"])
        if "steps" in request:
            reply: Any = _rollout(task, request["balls"], request["steps"], request["stride"])
        else:
            serialized = simulator.serialize(task)
            reply = [_status(serialized, balls) for balls in request["balls"]]
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
