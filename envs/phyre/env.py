"""PHYRE as a Gymnasium env."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from envs.benchmark import ListedCase
from envs.core.errors import BadAction, UserError, check_choice
from envs.phyre import diagnostics, grid, observations, video
from envs.phyre.actions import NO_BALL
from envs.phyre.attempt_log import from_text, to_text
from envs.phyre.data.folds import ACTION_TIERS
from envs.phyre.engines import get_engine
from envs.phyre.episode import Episode, Observation
from envs.phyre.rules import BALLS_PER_TIER, MAX_STEPS, SCENE_SIZE, Status
from envs.phyre.settings import (
    DEFAULT_FRAME_STRIDE,
    DEFAULT_MAX_ATTEMPTS,
    DEFAULT_OBS_MODE,
    Settings,
)
from envs.phyre.simulation import known_solutions, rollout
from envs.phyre.splits import SplitTasks, Tasks
from envs.phyre.task import Task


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
        obs_mode: str = DEFAULT_OBS_MODE,
        image_size: int = SCENE_SIZE,
        engine: str = "fast",
        max_attempts: int = DEFAULT_MAX_ATTEMPTS,
        max_invalid: int = 2000,
        charge_invalid: bool | None = None,
        verdict_only: bool = False,
        paths: bool = False,
        describe: bool = False,
        frame_stride: int = DEFAULT_FRAME_STRIDE,
        frame_keys: Sequence[str] = observations.DEFAULT_FRAME_KEYS,
        tasks: Tasks | Mapping[str, Tasks] | None = None,
        render_mode: str | None = None,
    ) -> None:
        check_choice("eval setup", setup, ACTION_TIERS)
        self.tier, self.engine, self.render_mode = ACTION_TIERS[setup], engine, render_mode
        self._settings = settings = Settings(
            balls=BALLS_PER_TIER[self.tier],
            protocol=protocol,
            obs_mode=obs_mode,
            image_size=image_size,
            engine=engine,
            max_attempts=max_attempts,
            max_invalid=max_invalid,
            charge_invalid=charge_invalid,
            verdict_only=verdict_only,
            paths=paths,
            describe=describe,
            frame_stride=frame_stride,
            frame_keys=frame_keys,
        )
        self.metadata = self.metadata | settings.metadata()
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self._engine_version = get_engine(engine).version
        self._tasks = SplitTasks(setup, fold, split, tasks)
        self.task_ids = self._tasks.ids
        self._started: Episode | None = None

        self._rows = max(observations.OBJECT_ROWS, self._tasks.most_own_shapes)
        anywhere = spaces.Box(0, 1, (3 * settings.balls,), np.float32)
        self.action_space = grid.GridSpace() if settings.on_grid else anywhere
        scene_space = observations.objects_space(self._rows)
        if settings.obs_mode == "pixels":
            scene_space = spaces.Box(0, 255, (image_size, image_size, 3), np.uint8)
        self.observation_space = spaces.Dict(  # type: ignore[assignment]
            {
                settings.obs_mode: scene_space,
                "attempts": observations.attempts_space(settings.balls),
            }
        )
        # Compiles or loads the simulator now, and not in every worker's first episode.
        first = self._tasks.open(self.task_ids[0])
        rollout(first, NO_BALL, stride=0, contacts=False, engine=engine)

    @property
    def task(self) -> Task:
        """The `Task` of the current episode."""
        return self._episode.task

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
        self._started = episode = Episode(self._tasks.open(task_id), self._settings, self._rows)
        return episode.observation(), episode.info()

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Makes one attempt: adds the balls to the task's initial scene, and simulates it.

        Args:
            action: Each ball's x, y and radius, scaled to [0, 1], or `NO_BALL`.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`. `info["status"]` is 1
            if the action solved the task, -1 if it did not, and 0 if it was invalid.
        """
        episode, action = self._episode, self._checked(action)
        if episode.solved or episode.truncated:
            raise gymnasium.error.ResetNeeded("The episode is over. Call reset().")
        info = episode.play(action)
        return episode.observation(), float(episode.solved), episode.solved, episode.truncated, info

    def render(self) -> np.ndarray | None:
        """Draws the scene, with the balls of the last valid attempt where they were placed.

        Returns:
            An RGB image of shape (256, 256, 3), or None if the env has no `render_mode`.
        """
        if self.render_mode is None:
            return None
        image: np.ndarray = self._episode.replay(MAX_STEPS).images()[0]
        return image

    def render_motion(self) -> list[np.ndarray]:
        """Draws the last step's attempt as the frames of a captioned video.

        A failed attempt after the third is shown only as a still picture, to keep videos short.

        Returns:
            A list of RGB images, to be played at 25 a second. It is empty before the first step,
            and after an invalid action.
        """
        if (episode := self._episode).last_status in (None, Status.INVALID):
            return []
        return video.attempt_frames(episode.replay(video.STRIDE), len(episode.attempts))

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
            raise UserError(f"Task {task_id!r} is not in this env's {self._tasks.split} split.")
        return known_solutions(self._tasks.open(task_id), self._settings.balls)

    # `TextWrapper` uses the next two.

    def check_describable(self) -> None:
        self._settings.check_describable()

    def description(self) -> str:
        return self._episode.description()

    # The runners use the rest, which the protocols in `envs.benchmark` describe.

    def list_cases(self) -> list[ListedCase]:
        return self._tasks.cases()

    def opened_cases(self) -> set[str]:
        return self._tasks.opened

    def training_kwargs(self) -> dict[str, Any]:
        split = "trainval" if self._tasks.split == "test" else "train"
        official = {} if self._tasks.has_own_splits else {"tasks": None}
        return {"split": split, "engine": "fast"} | official

    def provenance(self) -> dict[str, Any]:
        return {"engine": self._engine_version} | self._tasks.provenance()

    def attempt_log(self) -> str:
        return to_text(self._episode.attempts)

    def draw_episode(self, attempt_log: str, agent: Any) -> bytes:
        from envs.phyre.drawing import draw_task  # Matplotlib is slow to import

        settings, score = self._settings, diagnostics.scorer_of(agent, self._episode.observation())
        return draw_task(self.task, settings.balls, settings.on_grid, from_text(attempt_log), score)

    def diagnose(self, agent: Any, picture: Path | None) -> dict[str, float]:
        if self._settings.on_grid:  # the figures are about the standard list of actions
            return {}
        at_start = self._episode.observation()
        at_start["attempts"][:] = 0
        return diagnostics.diagnose(
            agent, at_start, self.task, self._settings.balls, self.engine, picture
        )

    @property
    def _episode(self) -> Episode:
        if self._started is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._started

    def _checked(self, action: np.ndarray) -> np.ndarray:
        balls = self._settings.balls
        try:
            numbers = np.array(action, np.float64)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape == self.action_space.shape:
            return grid.snapped(numbers).astype(np.float64) if self._settings.on_grid else numbers
        if np.array_equal(numbers, NO_BALL):
            return np.tile(numbers, balls)
        raise BadAction(
            f"An action here is {3 * balls} numbers (x, y and radius per ball), not {action!r}."
        )
