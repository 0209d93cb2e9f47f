"""PHYRE as a Gymnasium env."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.benchmark import WITHIN, ListedCase
from envs.core.errors import BadAction, UserError, check_choice, check_integer, unknown
from envs.phyre import diagnostics, grid, observations, protocols, video
from envs.phyre.actions import NO_BALL
from envs.phyre.attempt_log import from_text, to_text
from envs.phyre.data import catalog
from envs.phyre.data.folds import ACTION_TIERS, FOLDS, SPLITS, load_fold
from envs.phyre.engines import get_engine
from envs.phyre.geometry import geometry_of
from envs.phyre.language.descriptions import describe_attempt, describe_scene
from envs.phyre.motion import Rollout
from envs.phyre.rules import (
    BALLS_PER_TIER,
    MAX_ATTEMPTS,
    MAX_STEPS,
    SCENE_SIZE,
    STEPS_TO_SOLVE,
    Status,
)
from envs.phyre.scoring import auccess
from envs.phyre.simulation import find_solutions, outcomes, rollout
from envs.phyre.splits import OwnTasks, Tasks
from envs.phyre.task import Task, template_of

PATH_STRIDE = 10  # steps between the points of a path
_MAX_IMAGE_SIZE = 1024

Observation = dict[str, np.ndarray]


class _Default(str):
    """A default that can be told from the same text when a user gives it."""


class _DefaultNumber(int):
    """The same for a number."""


_OBJECTS, _ALL_ATTEMPTS, _NO_FRAMES = (
    _Default("objects"),
    _DefaultNumber(MAX_ATTEMPTS),
    _DefaultNumber(0),
)


class PhyreEnv(gymnasium.Env[Observation, np.ndarray]):
    """A PHYRE benchmark, in which an episode is one task and a step is one attempt at solving it.

    Make it with `gymnasium.make` and an id such as `phyre/BallWithin-v0`. An action gives each
    ball's x, y and radius, scaled to [0, 1]. The reward is 1 for the attempt that solves the task,
    which terminates the episode, and 0 otherwise. The episode is truncated after `max_attempts`
    attempts or `max_invalid` invalid actions.

    Args:
        setup: The official name of the benchmark, such as `ball_within_template`. The env id sets it.
        fold: Which of the ten official divisions of the tasks into splits to use, from 0 to 9.
        split: The tasks to play: `train`, `dev`, `test`, or `trainval` for train and dev together.
        protocol: What the agent may see and do. `full` shows exact geometry, the task's id and how
            near each attempt came. `paper` shows only pictures and each attempt's status, which is
            what published agents see. `deepphy` shows the same under the rules of DeepPHY, a
            benchmark for vision-language models: ten attempts, and actions on a grid.
        obs_mode: How the scene is observed: `objects` is an array with a row for each shape, and
            `pixels` is an RGB image. Under `paper` and `deepphy` it is always `pixels`.
        image_size: Width and height of the `pixels` observation and of `info["images"]`, from 8 to
            1,024 pixels. Under `paper` and `deepphy` it is at most 256.
        engine: The simulator. `fast` is physzoo's own, `plain` is the same without its shortcuts,
            and `official` is the original package, which `physzoo official` installs.
        max_attempts: Number of attempts after which an episode is truncated. Each valid action uses
            one. Under `deepphy` the default and the maximum are 10.
        max_invalid: Number of invalid actions after which an episode is truncated. They normally use
            no attempt, so this limit keeps an episode finite.
        charge_invalid: Whether an invalid action uses an attempt too. None means true under
            `deepphy`, and otherwise false, as in PHYRE's papers.
        verdict_only: Whether to stop simulating an attempt as soon as its status is certain, which
            is faster. The attempt's `goal_distance` and `longest_touch` are then not reported. It
            has no effect together with `paths` or `frame_stride`.
        paths: Whether `info["paths"]` holds each body's position and angle during an attempt, at
            every tenth simulation step. It needs `protocol="full"`.
        describe: Whether `info["description"]` describes the scene in words after a reset, and the
            attempt after a step. It needs `protocol="full"`, and an engine other than `official`.
        frame_stride: Number of simulation steps between the frames of an attempt that `info` holds,
            from 1 to 1,000. There are 60 steps in a second. 0 gives no frames. Under `deepphy` the
            default is 60, only 0 and 60 are allowed, and `info` holds the first five frames.
        frame_keys: The forms in which `info` holds those frames: any of `images` (RGB), `frames`
            (PHYRE's colour codes), `boxes` and `masks`. At a stride of 1, all four take 330 MB an
            attempt. `paper` and `deepphy` allow only the first two forms, and default to `frames`
            and to `images` respectively.
        tasks: Tasks to play in place of the fold's. Give an official task's id, a template's id, a
            `Task`, a JSON task file or a dict in its form, a folder of such files, or a list of any
            of those. A dict with the keys `train`, `dev` and `test` gives each split its own tasks.
            None plays the official tasks of `fold` and `split`.
        render_mode: `rgb_array` makes `render` return an image. With None it returns nothing.

    Attributes:
        task_ids: The ids of the tasks in the env's split.
        tier: The kind of action: `ball` for one ball, or `two_balls`.
        engine: The name of the simulator.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": video.FRAMES_PER_SECOND,
        "scores": ["auccess"],
        "incidental": ["verdict_only", "paths", "frame_stride", "frame_keys", "describe"],
    }

    def __init__(
        self,
        setup: str,
        *,
        fold: int = 0,
        split: str = "train",
        protocol: str = "full",
        obs_mode: str = _OBJECTS,
        image_size: int = SCENE_SIZE,
        engine: str = "fast",
        max_attempts: int = _ALL_ATTEMPTS,
        max_invalid: int = 2000,
        charge_invalid: bool | None = None,
        verdict_only: bool = False,
        paths: bool = False,
        describe: bool = False,
        frame_stride: int = _NO_FRAMES,
        frame_keys: Sequence[str] = observations.DEFAULT_FRAME_KEYS,
        tasks: Tasks | Mapping[str, Tasks] | None = None,
        render_mode: str | None = None,
    ) -> None:
        check_choice("eval setup", setup, ACTION_TIERS)
        check_integer("fold", fold, 0, FOLDS - 1)
        check_choice("split", split, SPLITS)
        check_choice("protocol", protocol, protocols.PROTOCOLS)
        check_choice("obs_mode", obs_mode, ("objects", "pixels"))
        check_integer("image_size", image_size, 8, _MAX_IMAGE_SIZE)
        check_integer("max_attempts", max_attempts, 1)
        check_integer("max_invalid", max_invalid, 1)
        check_integer("frame_stride", frame_stride or 0, 0, MAX_STEPS)
        check_choice("value of charge_invalid", charge_invalid, (True, False, None))
        flags = {"paths": paths, "describe": describe}
        for name, value in (flags | {"verdict_only": verdict_only}).items():
            check_choice(f"value of {name}", value, (True, False))
        self._balls, self._protocol = BALLS_PER_TIER[ACTION_TIERS[setup]], protocol
        self._only_pictures, self._on_grid = protocol != "full", protocol == "deepphy"
        implied: dict[str, Any] = {}
        if self._on_grid:
            if max_attempts is _ALL_ATTEMPTS:
                max_attempts = implied["max_attempts"] = protocols.DEEPPHY_ATTEMPTS
            if frame_stride is _NO_FRAMES:
                frame_stride = implied["frame_stride"] = protocols.DEEPPHY_STRIDE
            if charge_invalid is None:
                charge_invalid = implied["charge_invalid"] = True
            protocols.check_deepphy(self._balls, max_attempts, charge_invalid, frame_stride or 0)
            scores = [WITHIN.format(budget) for budget in range(max_attempts, 0, -1)]
            self.metadata = self.metadata | {"scores": scores}
        self._frame_keys = observations.checked_frame_keys(frame_keys, frame_stride)
        if self._only_pictures:
            obs_mode = implied["obs_mode"] = "pixels" if obs_mode is _OBJECTS else obs_mode
            if frame_keys is observations.DEFAULT_FRAME_KEYS or not frame_stride:
                self._frame_keys = ["images" if self._on_grid else "frames"]
            protocols.check_only_pictures(protocol, obs_mode, image_size, self._frame_keys, **flags)
            implied |= {"frame_keys": self._frame_keys} if frame_stride else {}
            self.metadata = self.metadata | {
                "implied": implied,
                "unrestricted": {"protocol": "full"},
            }
        self._frame_stride, self._verdict_only = frame_stride, verdict_only or self._only_pictures
        self._charge_invalid, self._describe = bool(charge_invalid), describe
        if describe:
            self.check_describable(engine)
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self._engine_version = get_engine(engine).version
        self.tier, self.engine, self.render_mode = ACTION_TIERS[setup], engine, render_mode
        self._split, self._obs_mode, self._image_size = split, obs_mode, image_size
        self._max_attempts, self._max_invalid, self._paths = max_attempts, max_invalid, paths

        self._own = None if tasks is None else OwnTasks(tasks)
        self._own_tasks = self._own.of(split, setup, fold) if self._own else {}
        self.task_ids: tuple[str, ...] = tuple(self._own_tasks) or getattr(
            load_fold(setup, fold), split
        )
        every_task = self._own.all.values() if self._own else ()  # all splits have the same spaces
        self._rows = max([observations.OBJECT_ROWS, *(task.shape_count for task in every_task)])
        anywhere = spaces.Box(0, 1, (3 * self._balls,), np.float32)
        self.action_space = grid.GridSpace() if self._on_grid else anywhere
        scene_space = observations.objects_space(self._rows)
        if obs_mode == "pixels":
            scene_space = spaces.Box(0, 255, (image_size, image_size, 3), np.uint8)
        self._attempts_space = observations.attempts_space(3 * self._balls)
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {obs_mode: scene_space, "attempts": self._attempts_space}
        )
        self._task: Task | None = None
        self._opened: set[str] = set()
        # Compiles or loads the simulator now, and not in every worker's first episode.
        rollout(self._find(self.task_ids[0]), NO_BALL, stride=0, contacts=False, engine=engine)

    @property
    def task(self) -> Task:
        """The `Task` of the current episode."""
        if self._task is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts an episode on a random task of the split, or on the task that you name.

        Args:
            seed: Seeds the random choice of tasks. None continues the current random sequence.
            options: `{"task_id": ...}` names the task. It may be any official task, even from another
                split. If the env was given `tasks`, it must be one of those in the env's split.

        Returns:
            The observation and `info`.
        """
        super().reset(seed=seed)
        for key in options or {}:
            check_choice("reset option", key, ["task_id"])
        task_id = (options or {}).get("task_id")
        if task_id is None:
            task_id = self.task_ids[self.np_random.integers(len(self.task_ids))]
        self._task = self._find(task_id)
        if self._obs_mode == "objects":
            self._scene = observations.encode_objects(self._task, self._rows)
        else:
            self._scene = observations.encode_pixels(self._task, self._image_size)
        self._recent = np.zeros(self._attempts_space.shape, np.float32)
        self._attempts = self._invalid = 0
        self._charged: list[tuple[np.ndarray, Status]] = []
        self._last_valid_action: np.ndarray | None = None
        self._last_status: Status | None = None
        poses = geometry_of(self._task).poses
        self._unmoved = Rollout(self._task, np.empty((0, 3)), 0, 0, poses[None], poses)
        return self._observation(), self._shown(self._info(False))

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Makes one attempt: adds the balls to the task's initial scene, and simulates it.

        Args:
            action: Each ball's x, y and radius, scaled to [0, 1], or `NO_BALL`.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`. `info["status"]` is 1
            if the action solved the task, -1 if it did not, and 0 if it was invalid.
        """
        task, action = self.task, self._checked(action)
        if any(self._ending()):
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        shown: dict[str, Any] = {}
        if self._verdict_only and not (self._paths or self._frame_stride):
            status = Status(outcomes(task, [action], threads=1, engine=self.engine)[0])
        else:
            status, shown = self._watch(action)
        if status == Status.INVALID:
            self._invalid += 1
        else:
            self._last_valid_action = action
        if status != Status.INVALID or self._charge_invalid:
            self._attempts += 1
            self._charged.append((action, status))
        self._last_status = status

        solved, exhausted = self._ending()
        info = self._shown(self._info(solved) | {"status": int(status), **shown})
        self._recent[1:] = self._recent[:-1]
        self._recent[0, : len(action)] = np.fmin(np.fmax(action, 0), 1)
        self._recent[0, len(action) :] = (
            status,
            min(info.get("goal_distance", 0) / SCENE_SIZE, 1),
            info.get("longest_touch", 0) / STEPS_TO_SOLVE,
            self._attempts / self._max_attempts,
        )
        return self._observation(), float(solved), solved, exhausted, info

    def render(self) -> np.ndarray | None:
        """Draws the scene, with the balls of the last valid attempt where they were placed.

        Returns:
            An RGB image of shape (256, 256, 3), or None if the env has no `render_mode`.
        """
        if self.render_mode is None:
            return None
        image: np.ndarray = (self._replay(MAX_STEPS) or self._unmoved).images()[0]
        return image

    def render_motion(self) -> list[np.ndarray]:
        """Draws the last step's attempt as the frames of a captioned video.

        A failed attempt after the third is shown only as a still picture, to keep videos short.

        Returns:
            A list of RGB images, to be played at 25 a second. It is empty before the first step,
            and after an invalid action.
        """
        if self._last_status in (None, Status.INVALID) or not (
            motion := self._replay(video.STRIDE)
        ):
            return []
        return video.attempt_frames(motion, self._attempts)

    def solutions(self, task_id: str) -> np.ndarray:
        """Gives actions that are known to solve a task, for an agent to train on.

        For an official task, they are the solutions that PHYRE's authors published. For a task of
        your own, they are those in its `solutions` that still solve it, or else the first that are
        found among 10,000 standard actions.

        Args:
            task_id: One of `task_ids`. A task of another split is refused, so that a training env
                cannot reveal the answers to test tasks.

        Returns:
            An array with a row for each of up to ten actions. It may be empty.
        """
        if task_id not in self.task_ids:
            raise UserError(f"Task {task_id!r} is not in this env's {self._split} split.")
        if catalog.is_official(task := self._find(task_id)):
            return catalog.published_solutions(task, self._balls)
        stored = [action for action in task.solutions if len(action) == 3 * self._balls]
        # The scene may have been edited since they were stored.
        solving = np.array(stored)[outcomes(task, stored, threads=1) == Status.SOLVED]
        return solving[:10] if len(solving) else find_solutions(task, self._balls).copy()

    def check_describable(self, engine: str | None = None) -> None:
        if self._only_pictures:
            protocols.check_only_pictures(self._protocol, "pixels", 1, (), describe=True)
        if (engine or self.engine) == "official":
            raise UserError(
                "The official engine reports no contacts to describe. Use the fast one."
            )

    def description(self) -> str:
        """Of the scene after a reset, and of the motion after a step. An invalid action has none."""
        if self._last_status is None:
            return describe_scene(self.task)
        if self._last_status == Status.INVALID:
            return ""
        return describe_attempt(self._replay(0, contacts=True) or self._unmoved)

    def attempt_log(self) -> str:
        return to_text(self._charged)

    def draw_episode(self, attempt_log: str, agent: Any) -> bytes:
        from envs.phyre.drawing import draw_task  # Matplotlib is slow to import

        score = None
        if hasattr(agent, "score_actions"):
            score = functools.partial(diagnostics.checked_scores, agent, self._observation())
        return draw_task(self.task, self._balls, self._on_grid, from_text(attempt_log), score)

    def list_cases(self) -> list[ListedCase]:
        # Templates take turns, so that each round of cases has one task of each.
        seen: Counter[str] = Counter()
        turns = {}
        for task_id in self.task_ids:
            seen[template_of(task_id)] += 1
            turns[task_id] = seen[template_of(task_id)]
        return [
            ListedCase(task_id, {"task_id": task_id}, {"template": template_of(task_id)})
            for task_id in sorted(turns, key=turns.__getitem__)
        ]

    def opened_cases(self) -> set[str]:
        return self._opened

    def training_kwargs(self) -> dict[str, Any]:
        split = "trainval" if self._split == "test" else "train"
        own_training = self._own and self._own.by_split
        return {"split": split, "engine": "fast"} | ({} if own_training else {"tasks": None})

    def provenance(self) -> dict[str, Any]:
        digests = {"tasks": self._own.digests()} if self._own else {}
        return {"engine": self._engine_version, **digests}

    def diagnose(self, agent: Any, picture: Path | None) -> dict[str, float]:
        questioned = hasattr(agent, "score_actions") or hasattr(agent, "predict_motion")
        if self._on_grid or not questioned:  # the figures are those of the standard list
            return {}
        task, figures = self.task, dict[str, float]()
        seen = self._observation()
        seen["attempts"][:] = 0
        judged = diagnostics.judged_actions(task, self._balls, self.engine)
        if hasattr(agent, "score_actions"):
            score = functools.partial(diagnostics.checked_scores, agent, seen)
            figures |= diagnostics.ranking_figures(task, score, *judged, self.engine)
        if hasattr(agent, "predict_motion"):
            predict = functools.partial(agent.predict_motion, seen)
            figures |= diagnostics.prediction_figures(task, predict, *judged, self.engine, picture)
        return figures

    def _find(self, task_id: str) -> Task:
        if self._own_tasks and task_id not in self._own_tasks:
            raise unknown("task", task_id, self._own_tasks)
        task = self._own_tasks[task_id] if self._own_tasks else catalog.load_task(str(task_id))
        self._opened.add(task.id)
        return task

    def _checked(self, action: np.ndarray) -> np.ndarray:
        try:
            numbers = np.array(action, np.float64)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape == self.action_space.shape:
            return grid.snapped(numbers).astype(np.float64) if self._on_grid else numbers
        if np.array_equal(numbers, NO_BALL):
            return np.tile(numbers, self._balls)
        raise BadAction(
            f"An action here is {3 * self._balls} numbers (x, y and radius per ball), not {action!r}."
        )

    def _watch(self, action: np.ndarray) -> tuple[Status, dict[str, Any]]:
        """An attempt's status, and what else it showed."""
        played = functools.partial(rollout, self.task, action, contacts=False, engine=self.engine)
        stride = PATH_STRIDE if self._paths else self._frame_stride
        valid = played(stride=stride)
        motion = valid or self._unmoved
        shown: dict[str, Any] = {
            "goal_distance": motion.goal_distance,
            "longest_touch": motion.longest_touch,
        }
        if self._paths:
            shown["paths"] = self._padded_paths(motion)
        if self._frame_stride:
            filmed = valid if stride == self._frame_stride else played(stride=self._frame_stride)
            shown |= observations.encode_motion(
                filmed or motion,
                self._frame_keys,
                protocols.DEEPPHY_FRAMES if self._on_grid else -(-MAX_STEPS // self._frame_stride),
                self._image_size,
                self._rows,
                self._balls,
            )
        return motion.status if valid else Status.INVALID, shown

    def _ending(self) -> tuple[bool, bool]:
        solved = self._last_status == Status.SOLVED
        exhausted = self._attempts >= self._max_attempts or self._invalid >= self._max_invalid
        return solved, exhausted and not solved

    def _observation(self) -> Observation:
        observation = {self._obs_mode: self._scene.copy(), "attempts": self._recent.copy()}
        return protocols.PaperView(observation) if self._only_pictures else observation

    def _shown(self, info: dict[str, Any]) -> dict[str, Any]:
        return protocols.paper_info(info, self.metadata["scores"]) if self._only_pictures else info

    def _info(self, solved: bool) -> dict[str, Any]:
        info = {
            "task_id": self.task.id,
            "template": self.task.template,
            "attempts": self._attempts,
            "is_success": solved,
        }
        if self._on_grid:
            budgets = range(1, self._max_attempts + 1)
            info |= {WITHIN.format(most): solved and self._attempts <= most for most in budgets}
        else:
            info["auccess"] = auccess(self._attempts if solved else None)
        if self._describe:
            info["description"] = self.description()
        if self._invalid >= self._max_invalid:
            info["outcome"] = "invalid_actions"
        return info

    def _padded_paths(self, motion: Rollout) -> np.ndarray:
        """One shape for every task and attempt, which vector envs need."""
        paths = np.zeros((MAX_STEPS // PATH_STRIDE, self._rows + self._balls, 3), np.float32)
        bodies, frames = len(self.task.bodies), len(motion.poses)
        for columns, own in (
            (slice(bodies), slice(bodies)),
            (slice(self._rows, self._rows + len(motion.balls)), slice(bodies, None)),
        ):
            paths[:frames, columns] = motion.poses[:, own]
            paths[frames:, columns] = motion.final_poses[own]
        return paths

    def _replay(self, stride: int, contacts: bool = False) -> Rollout | None:
        task, action = self.task, self._last_valid_action
        if action is None:
            return None
        return rollout(task, action, stride=stride, contacts=contacts, engine=self.engine)
