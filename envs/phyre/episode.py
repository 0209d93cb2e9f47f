"""Simulates and counts an agent's attempts at one task, and says what the agent sees of them."""

import functools
from typing import Any

import numpy as np

from envs.benchmark import WITHIN
from envs.phyre import observations, protocols
from envs.phyre.geometry import geometry_of
from envs.phyre.language.descriptions import describe_attempt, describe_scene
from envs.phyre.motion import Rollout
from envs.phyre.rules import SCENE_SIZE, STEPS_TO_SOLVE, Status
from envs.phyre.scoring import auccess
from envs.phyre.settings import Settings
from envs.phyre.simulation import outcomes, rollout
from envs.phyre.task import Task

Observation = dict[str, np.ndarray]


class Episode:
    """Arrays are padded to `rows` shapes or bodies. `attempts` has the actions that used an attempt."""

    def __init__(self, task: Task, settings: Settings, rows: int) -> None:
        self.task, self._settings, self._rows = task, settings, rows
        self.attempts: list[tuple[np.ndarray, Status]] = []
        self.last_status: Status | None = None
        self._last_valid_action: np.ndarray | None = None
        self._invalid_actions = 0
        if settings.obs_mode == "objects":
            self._scene = observations.encode_objects(task, rows)
        else:
            self._scene = observations.encode_pixels(task, settings.image_size)
        self._recent = np.zeros(observations.attempts_shape(settings.balls), np.float32)
        poses = geometry_of(task).poses
        self._unmoved = Rollout(task, np.empty((0, 3)), 0, 0, poses[None], poses)

    @property
    def solved(self) -> bool:
        return self.last_status == Status.SOLVED

    @property
    def truncated(self) -> bool:
        return not self.solved and (
            len(self.attempts) >= self._settings.max_attempts
            or self._invalid_actions >= self._settings.max_invalid
        )

    def play(self, action: np.ndarray) -> dict[str, Any]:
        """Simulates and counts an action, and returns the step's `info`."""
        status, details = self._simulate(action)
        if status == Status.INVALID:
            self._invalid_actions += 1
        else:
            self._last_valid_action = action
        if status != Status.INVALID or self._settings.charge_invalid:
            self.attempts.append((action, status))
        self.last_status = status

        info = self.info(status=int(status), **details)
        self._recent[1:] = self._recent[:-1]
        self._recent[0, : len(action)] = np.fmin(np.fmax(action, 0), 1)
        self._recent[0, len(action) :] = (
            status,
            min(info.get("goal_distance", 0) / SCENE_SIZE, 1),
            info.get("longest_touch", 0) / STEPS_TO_SOLVE,
            len(self.attempts) / self._settings.max_attempts,
        )
        return info

    def observation(self) -> Observation:
        observation = {self._settings.obs_mode: self._scene.copy(), "attempts": self._recent.copy()}
        return protocols.PaperView(observation) if self._settings.only_pictures else observation

    def info(self, **details: Any) -> dict[str, Any]:
        """The episode so far and the `details` of a step, less what the protocol hides."""
        settings, attempts, solved = self._settings, len(self.attempts), self.solved
        if settings.on_grid:
            budgets = range(1, settings.max_attempts + 1)
            scores: dict[str, float] = {WITHIN.format(k): solved and attempts <= k for k in budgets}
        else:
            scores = {"auccess": auccess(attempts if solved else None)}
        info = {
            "task_id": self.task.id,
            "template": self.task.template,
            "attempts": attempts,
            "is_success": solved,
            **scores,
        }
        if settings.describe:
            info["description"] = self.description()
        if self._invalid_actions >= settings.max_invalid:
            info["outcome"] = "invalid_actions"
        info |= details
        return protocols.paper_info(info, [*scores]) if settings.only_pictures else info

    def description(self) -> str:
        """The scene in words at first, and then the last action's motion. An invalid one has none."""
        if self.last_status is None:
            return describe_scene(self.task)
        if self.last_status == Status.INVALID:
            return ""
        return describe_attempt(self.replay(0, contacts=True))

    def replay(self, stride: int, contacts: bool = False) -> Rollout:
        """The motion of the last valid action, or if there was none, the scene standing still."""
        action, engine = self._last_valid_action, self._settings.engine
        if action is None:
            return self._unmoved
        motion = rollout(self.task, action, stride=stride, contacts=contacts, engine=engine)
        return motion or self._unmoved

    def _simulate(self, action: np.ndarray) -> tuple[Status, dict[str, Any]]:
        """The action's status, and the keys of `info` that describe its motion."""
        settings = self._settings
        if not settings.needs_motion:
            return Status(outcomes(self.task, [action], threads=1, engine=settings.engine)[0]), {}
        run = functools.partial(rollout, self.task, action, contacts=False, engine=settings.engine)
        stride = observations.PATH_STRIDE if settings.paths else settings.frame_stride
        valid = run(stride=stride)
        motion = valid or self._unmoved
        details: dict[str, Any] = {
            "goal_distance": motion.goal_distance,
            "longest_touch": motion.longest_touch,
        }
        if settings.paths:
            details["paths"] = observations.encode_paths(motion, self._rows, settings.balls)
        if settings.frame_stride:
            filmed = valid if stride == settings.frame_stride else run(stride=settings.frame_stride)
            details |= observations.encode_motion(
                filmed or motion,
                settings.frame_keys,
                settings.frames_shown,
                settings.image_size,
                self._rows,
                settings.balls,
            )
        return motion.status if valid else Status.INVALID, details
