"""A scene and an attempt in words. Positions are in whole pixels, and y points up."""

import math
from collections import Counter

import numpy as np

from envs.phyre.body import Body
from envs.phyre.motion import Rollout
from envs.phyre.rules import STEPS_PER_SECOND, Color, Status
from envs.phyre.task import Task

_WALLS = ("the right wall", "the ceiling", "the left wall", "the floor")  # bodies -4 to -1
_MAX_CONTACTS = 12
_MOVED = 2  # pixels


def describe_scene(task: Task) -> str:
    names = _names(task, 0)
    lines = [
        f"- {name} ({'movable' if body.dynamic else 'fixed'}): {_shape(body)}."
        for name, body in zip(names, task.bodies, strict=True)
    ]
    return "\n".join([*lines, f"The goal bodies are {' and '.join(names[i] for i in task.goal)}."])


def describe_attempt(motion: Rollout) -> str:
    """Tells when each pair of bodies first touched, where they ended, and how near the goal came."""
    task, names = motion.task, [*_names(motion.task, len(motion.balls)), *_WALLS]
    starts = np.vstack([[(body.x, body.y) for body in task.bodies], motion.balls[:, :2]])
    moved = np.linalg.norm(motion.final_poses[:, :2] - starts, axis=1) > _MOVED
    touches: dict[frozenset[int], str] = {}
    for (step, body, other, began), place in zip(
        np.asarray(motion.contacts).tolist(), np.asarray(motion.contact_positions), strict=True
    ):
        text = f"{names[body]} touched {names[other]} at {_point(*place)}"
        if began:
            touches.setdefault(frozenset((body, other)), f"At {_seconds(step)}, {text}.")
    lines = list(touches.values())[:_MAX_CONTACTS]
    if more := len(touches) - len(lines):
        lines.append(f"Pairs that first touched after that: {more}.")
    ends = [f"{names[i]} at {_point(*motion.final_poses[i, :2])}" for i in np.flatnonzero(moved)]
    lines.append(f"What moved ended here: {'; '.join(ends)}." if ends else "Nothing moved.")
    if motion.status != Status.SOLVED:
        touch = f"touched for at most {_seconds(motion.longest_touch)}"
        lines.append(
            f"The goal bodies {touch if motion.longest_touch else 'never touched'}, and ended "
            f"{motion.goal_distance:.0f} pixels apart."
        )
    return "\n".join(f"- {line}" for line in lines)


def _names(task: Task, balls: int) -> list[str]:
    """Such as `green ball`, or `black bar 2` where there are several."""
    plain = [f"{c.name.lower()} {_kind(b)}" for c, b in zip(task.colors, task.bodies, strict=True)]
    plain += [f"{Color.RED.name.lower()} ball"] * balls
    counts = Counter(plain)
    return [
        f"{name} {plain[: index + 1].count(name)}" if counts[name] > 1 else name
        for index, name in enumerate(plain)
    ]


def _kind(body: Body) -> str:
    return body.kind or ("ball" if body.radius else "shape")


def _shape(body: Body) -> str:
    place = _point(body.x, body.y)
    if body.radius:
        return f"centre {place}, radius {body.radius:.0f}"
    if body.kind == "bar":
        return _bar(body.corners()[0])
    outlines = "; ".join(" ".join(_point(*corner) for corner in own) for own in body.corners())
    opening = f", opening toward {math.degrees(body.angle + math.pi / 2) % 360:.0f} degrees"
    return f"at {place}{opening * (body.kind == 'jar')}, with polygons {outlines}"


def _bar(corners: list[tuple[float, float]]) -> str:
    sides = [(corners[index - 1], corners[index]) for index in range(len(corners))]
    sides.sort(key=lambda side: math.dist(*side))
    first, last = sorted(np.mean(sides[:2], axis=1).tolist())
    return f"from {_point(*first)} to {_point(*last)}, {math.dist(*sides[0]):.0f} thick"


def _point(x: float, y: float) -> str:
    return f"({x:z.0f}, {y:z.0f})"


def _seconds(steps: int) -> str:
    return f"{steps / STEPS_PER_SECOND:.1f} s"
