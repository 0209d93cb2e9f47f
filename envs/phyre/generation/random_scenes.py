"""Scenes from no template: a green body on some support, a goal, and a few obstacles.

The parts are those that PHYRE's own scenes are made of, so these scenes are not independent of it.
"""

import math
from collections.abc import Callable

import numpy as np

from envs.phyre.body import Body
from envs.phyre.overlaps import overlap
from envs.phyre.rules import SCENE_SIZE
from envs.phyre.shapes import BAR_THICKNESS
from envs.phyre.task import Task

_UPRIGHT = math.pi / 2
_MAX_OBSTACLES = 4
_CLEARANCE = 2.0  # pixels, between one group of bodies and another
_PLACEMENTS = 6  # that are tried for a group

Random = np.random.Generator
# Bodies that belong together. The first is the one that may be in the goal.
Group = list[Body]


def random_scene(task_id: str, random: Random) -> Task | None:
    """None if the green body found no room. The scene may have no solution, or need no ball."""
    goal = _GOALS[random.integers(len(_GOALS))](random)
    target = goal[0].bounds
    floor = BAR_THICKNESS if target.right - target.left >= SCENE_SIZE else 0.0
    if not (subject := _clear_of(goal, lambda: _subject(random, goal[0], floor))):
        return None
    bodies = subject + goal
    if random.random() < 0.5:
        bodies += _clear_of(bodies, lambda: _mover(random, _anywhere(random), floor))
    for _ in range(random.integers(_MAX_OBSTACLES + 1)):
        bodies += _clear_of(bodies, lambda: _obstacle(random, floor))
    return Task(task_id, bodies, (0, len(subject)))


def _clear_of(others: list[Body], draw: Callable[[], Group]) -> Group:
    """A group that touches none of the other bodies, unless to stand on one. It may be empty."""
    for _ in range(_PLACEMENTS):
        group = draw()
        inside = all(0 <= b.bounds.left < b.bounds.right <= SCENE_SIZE for b in group if b.dynamic)
        if group and inside and not any(_collide(a, b) for a in group for b in others):
            return group
    return []


def _collide(body: Body, other: Body) -> bool:
    a, b = body.bounds, other.bounds
    apart = max(a.left - b.right, b.left - a.right, a.bottom - b.top, b.bottom - a.top)
    stands_on_it = not other.dynamic and math.isclose(a.bottom, b.top)
    return apart < _CLEARANCE and not stands_on_it and overlap(body, other) > -_CLEARANCE


def _ball(random: Random, largest: int = 16, dynamic: bool = True) -> Body:
    return Body.ball(0, 0, random.integers(4, largest + 1) + 0.5, dynamic=dynamic)


def _bar(random: Random, shortest: float, longest: float, dynamic: bool = False) -> Body:
    return Body.bar(0, 0, random.uniform(shortest, longest), dynamic=dynamic)


def _on(support: Body, body: Body, offset: float = 0.0) -> Body:
    return body.placed(center_x=support.bounds.center_x + offset, bottom=support.bounds.top)


# What can move. Each function stands its bodies at x, on the level y.


def _resting_ball(random: Random, x: float, y: float) -> Group:
    return [_ball(random).placed(center_x=x, bottom=y)]


def _ball_in_jar(random: Random, x: float, y: float) -> Group:
    jar = Body.jar(0, 0, height := random.uniform(30, 70), dynamic=True).placed(
        center_x=x, bottom=y
    )
    inside = jar.y + (jar.y - y)  # the top of its base
    return [_ball(random, int(height / 6)).placed(center_x=x, bottom=inside), jar]


def _ball_on_jar(random: Random, x: float, y: float) -> Group:
    jar = Body.jar(0, 0, random.uniform(25, 60), dynamic=True)
    jar = jar.placed(angle=math.pi, center_x=x, bottom=y)
    return [_on(jar, _ball(random, 12)), jar]


def _plank(random: Random, x: float, y: float) -> Group:
    pivot = _ball(random, dynamic=False).placed(center_x=x, bottom=y)
    return [_on(pivot, _bar(random, 50, 120, dynamic=True)), pivot]


def _ball_on_see_saw(random: Random, x: float, y: float) -> Group:
    plank, pivot = _plank(random, x, y)
    reach = random.choice([-0.8, 0.8]) * (plank.bounds.right - x)
    return [_on(plank, _ball(random, 8), reach), plank, pivot]


def _post(random: Random, x: float, y: float) -> Group:
    return [_bar(random, 30, 110, dynamic=True).placed(angle=_UPRIGHT, center_x=x, bottom=y)]


def _sticks(random: Random, x: float, y: float) -> Group:
    return [Body.sticks(0, 0, random.uniform(60, 160), dynamic=True).placed(center_x=x, bottom=y)]


def _jar(random: Random, x: float, y: float) -> Group:
    return [Body.jar(0, 0, random.uniform(25, 70), dynamic=True).placed(center_x=x, bottom=y)]


_STANDING = (
    *(_resting_ball,) * 3,
    *(_ball_in_jar, _ball_on_jar, _ball_on_see_saw, _plank, _post, _sticks, _jar),
)


def _anywhere(random: Random) -> float:
    return random.uniform(25, SCENE_SIZE - 25)


def _subject(random: Random, target: Body, floor: float) -> Group:
    """Empty if it is below its target, or further off than a body of its kind can be sent."""
    group = _mover(random, _anywhere(random), floor)
    own, other = group[0].bounds, target.bounds
    gap = max(own.left - other.right, other.left - own.right)
    reach = 100 + own.bottom / 2 if group[0].radius else own.top / 2
    return group if gap < reach and (target.dynamic or own.top > other.bottom) else []


def _mover(random: Random, x: float, floor: float) -> Group:
    """A ball in the air, or a group that stands on the floor or on a shelf of its own."""
    if random.random() < 0.3:
        return [_ball(random).placed(center_x=x, center_y=random.uniform(90, 235))]
    return _standing(random, _STANDING[random.integers(len(_STANDING))], x, floor)


def _standing(
    random: Random, make: Callable[[Random, float, float], Group], x: float, floor: float
) -> Group:
    if random.random() < 0.35:
        return make(random, x, floor)
    shelf, level = _bar(random, 45, 150), random.uniform(30, 170)
    offset = random.uniform(-1, 1) * (shelf.bounds.right - 20)
    return [*make(random, x, level), shelf.placed(center_x=x + offset, top=level)]


def _obstacle(random: Random, floor: float) -> Group:
    x, kind = random.uniform(15, SCENE_SIZE - 15), random.random()
    if kind < 0.2:
        return [_bar(random, 15, 90).placed(angle=_UPRIGHT, center_x=x, bottom=floor)]
    angle = random.uniform(-1, 1) if kind < 0.65 else 0.0
    return [_bar(random, 30, 140).placed(angle=angle, center_x=x, center_y=random.uniform(25, 210))]


# What the green body must come to touch.


def _whole_floor(random: Random) -> Group:
    return [Body.bar(0, 0, SCENE_SIZE).placed(left=0, bottom=0)]


def _strip(random: Random) -> Group:
    strip = _bar(random, 35, 130)
    room = SCENE_SIZE - 2 * strip.bounds.right
    strip = strip.placed(left=float(np.clip(random.uniform(-50, room + 50), 0, room)), bottom=0)
    if random.random() < 0.5:
        return [strip]
    rim = _bar(random, 8, 25).placed(angle=_UPRIGHT, bottom=strip.bounds.top)
    return [strip, rim.placed(left=strip.bounds.left), rim.placed(right=strip.bounds.right)]


def _wall(random: Random) -> Group:
    """With a slope at its foot, against which a body can come to rest."""
    wall = _bar(random, 100, SCENE_SIZE - 1).placed(angle=_UPRIGHT, bottom=0)
    slope, tilt = _bar(random, 30, 90), random.uniform(0.03, 0.15)
    if random.random() < 0.5:
        return [wall.placed(left=0), slope.placed(angle=tilt, left=0, bottom=-BAR_THICKNESS)]
    slope = slope.placed(angle=-tilt, right=SCENE_SIZE, bottom=-BAR_THICKNESS)
    return [wall.placed(right=SCENE_SIZE), slope]


def _ledge(random: Random) -> Group:
    """Level, or a ramp that runs down to the nearest side."""
    ledge, tilt = _bar(random, 50, 130), random.choice([0, random.uniform(0.1, 0.6)])
    bottom = random.uniform(0, 90)
    if random.random() < 0.5:
        return [ledge.placed(angle=tilt, left=0, bottom=bottom)]
    return [ledge.placed(angle=-tilt, right=SCENE_SIZE, bottom=bottom)]


def _other_ball(random: Random) -> Group:
    return _standing(random, _resting_ball, _anywhere(random), 0)


def _open_jar(random: Random) -> Group:
    jar = Body.jar(0, 0, random.uniform(35, 85), dynamic=bool(random.random() < 0.5))
    return [jar.placed(center_x=random.uniform(40, SCENE_SIZE - 40), bottom=0)]


def _over_valley(random: Random) -> Group:
    """Two slopes bring together whatever falls on them."""
    middle, slopes = random.uniform(70, SCENE_SIZE - 70), []
    for side, width in ((-1, middle), (1, SCENE_SIZE - middle)):
        tilt = random.uniform(0.08, 0.35)
        slope = Body.bar(0, 0, width / math.cos(tilt)).placed(angle=side * tilt, bottom=-2)
        slopes.append(slope.placed(center_x=middle + side * width / 2))
    return _clear_of(slopes, lambda: _mover(random, _anywhere(random), 0)) + slopes


_GOALS = (_whole_floor, _strip, _wall, _ledge, _other_ball, _open_jar, _over_valley)
