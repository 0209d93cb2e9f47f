"""Scripts for the water tasks. Each is a feedback rule on the true state."""

import math

import numpy as np

from envs.soft.tasks import pass_water, pour_water
from envs.soft.tasks.pass_water import PassWater
from envs.soft.tasks.pour_water import PourWater
from envs.soft.tasks.pour_water_amount import PourWaterAmount

_UPSIDE_DOWN = 2.3  # radians, at which all has run out
_OVER_THE_RIM = 0.025  # m


def carry(task: PassWater) -> np.ndarray:
    """Sets the cup's speed from its position, so that it starts and stops gently."""
    x, gentle = task.cup.pose[0], 0.3  # m/s²
    left = pass_water.GOAL - x
    speed = min(0.04 + math.sqrt(2 * gentle * max(x, 0)), math.sqrt(2 * gentle * abs(left)), 0.4)
    per_tick = math.copysign(min(speed / 100, abs(left) / task.rig.repeat), left)
    return np.array([per_tick / pass_water.STRIDE])


def pour(task: PourWater) -> np.ndarray:
    tilt = task.cup.pose[2]
    return _tilt_to(task, min(tilt + (0.1 if tilt < _brim(task, 1) - 0.25 else 0.07), _UPSIDE_DOWN))


def pour_amount(task: PourWaterAmount) -> np.ndarray:
    """Tilts until the wanted amount has left the cup, and then tilts back."""
    tilt, kept = task.cup.pose[2], 1 - task.config["target_amount"]
    extra = _left_in_cup(task) - kept
    if extra < 0.03:
        return _tilt_to(task, max(tilt - 0.06, min(tilt, _brim(task, kept) - 0.35)))
    pace = 0.1 if tilt < _brim(task, 1) - 0.25 else np.interp(extra, (0.03, 0.3), (0.008, 0.03))
    return _tilt_to(task, min(tilt + pace, _UPSIDE_DOWN))


def _left_in_cup(task: PourWater) -> float:
    x, y, tilt = task.cup.pose
    points = task.world.positions
    own = (points[:, 0] - x + 1j * (points[:, 1] - y)) * np.exp(1j * tilt)
    return float(((own.imag < task.cup.rim) & (abs(own.real) < task.cup.length / 2)).mean())


def _brim(task: PourWater, share: float) -> float:
    """The approximate tilt at which that share of the water reaches the cup's lip."""
    cup, world = task.cup, task.world
    level = share * len(world.positions) * world.spacing**3 / (cup.length * cup.width)
    if level > cup.height / 2:
        return math.atan2(2 * (cup.height - level), cup.length)
    return math.atan2(cup.height**2, 2 * level * cup.length)


def _tilt_to(task: PourWater, tilt: float) -> np.ndarray:
    """An action toward that tilt, with the lip over the target. The cup rises before it tilts."""
    cup, target, pose = task.cup, task.target, task.cup.pose
    near_wall = target.pose[0] - target.length / 2
    corners = cup.outline(np.array([0, 0, tilt]))
    lip = corners[2]
    x = near_wall + 0.15 * target.length - lip.real
    edge = np.linspace(corners, np.roll(corners, 1), 30).ravel()
    over = edge[x + edge.real > near_wall - target.border - _OVER_THE_RIM]
    y = max(target.rim + _OVER_THE_RIM - over.imag.min(), 0.01 - corners.imag.min())
    away = np.array([x - pose[0], y - pose[1]])
    if pose[1] < y - 0.05:
        away[0] = min(away[0], 0)
    in_place = np.hypot(*away) < 0.06 or tilt < pose[2]
    # Slowly at first, since a jerk would throw water out.
    fastest = np.interp(pose[1], (0, 0.06), (0.012, 0.03))
    shift = away * min(1, fastest / max(np.hypot(*away), 1e-9)) * (0.6, 1)
    turn = (tilt - pose[2]) * in_place
    shift += task.pivot * turn * np.array([math.cos(pose[2]), -math.sin(pose[2])])
    return np.append(shift, turn) / task.rig.repeat / pour_water.STRIDES
