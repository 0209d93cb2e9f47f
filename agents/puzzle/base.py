"""What the PHYRE agents have in common."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from agents.base import Agent, Step
from envs.core.errors import UserError, check_integer
from envs.phyre.actions import MAX_STANDARD_ACTIONS, are_valid
from envs.phyre.geometry import WALL_OUTLINES
from envs.phyre.grid import listed_actions
from envs.phyre.observations import Scene, decode_objects
from envs.phyre.rules import SCENE_SIZE, Color
from envs.phyre.task import Task

_PICTURE = (SCENE_SIZE, SCENE_SIZE, 3)


class PuzzleAgent(Agent):
    """The base class for a PHYRE agent that is written as a generator of attempts.

    An attempt is one action, which places one or two balls, and the simulation that follows. A
    subclass writes `attempts`. Alternatively it writes `score_actions(observation, actions)`, which
    returns a number for each action. The agent then tries the actions of PHYRE's standard list, the
    fixed list of random actions that the papers rank, from the highest score down.

    Attributes:
        needs_objects: Set it to True in a subclass that needs the `objects` observation. The agent
            then refuses an env that shows only pixels.
        candidates: The number of actions from the start of the standard list that `score_actions`
            is asked to score. It is 10,000 unless a subclass changes it. Under `protocol=deepphy`,
            the 512 actions of the grid are scored instead.
        balls: The number of balls that an action places, 1 or 2. An action has three numbers from 0
            to 1 for each ball, which are its x, y and radius.
        random: A NumPy generator that is seeded for the current episode.
        template: The id of the current task's template, such as `00004`. A template is a family of
            tasks that are variations of one puzzle. `protocol=paper` hides it, and reading it there
            is an error.
        last: The `info` dict of the latest attempt. Its `status` is 1 if the attempt solved the
            task, -1 if it failed, and 0 if the action was invalid.
    """

    ignores: ClassVar[tuple[str, ...]] = ("demos", "base")
    needs_objects: ClassVar[bool] = False
    candidates: int = 10_000

    def __init__(self, observation_space: gymnasium.Space, action_space: gymnasium.Space) -> None:
        super().__init__(observation_space, action_space)
        keys = observation_space.keys() if isinstance(observation_space, spaces.Dict) else ()
        if "attempts" not in keys or action_space.shape not in ((3,), (6,)):
            raise UserError("This agent plays PHYRE only. Use a phyre/ env, or the agent `random`.")
        if self.needs_objects and "objects" not in keys:
            raise UserError(
                "This agent reads the scene's geometry. Use obs_mode=objects, with protocol=full."
            )
        self.balls = action_space.shape[0] // 3

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        self.random = np.random.default_rng(seed)
        self._first_info = info
        vars(self).pop("template", None)
        self._attempts: Iterator[np.ndarray] | None = None

    @functools.cached_property
    def template(self) -> str:
        return str(self._first_info["template"])

    def act(self, observation: dict[str, np.ndarray]) -> np.ndarray:
        if self._attempts is None:
            self._first_observation, self._attempts = observation, self.attempts()
        return next(self._attempts).astype(np.float32)

    def observe(self, step: Step) -> None:
        self.last = step.info

    def attempts(self) -> Iterator[np.ndarray]:
        """Generates the actions of one episode, in the order in which they are to be tried.

        When the generator continues after a `yield`, `self.last` holds the result of that attempt.
        The generator must not end before the episode does, so finish a finite one with
        `yield from self.uniform()`.

        Returns:
            An iterator of actions, each a NumPy array with three numbers for each ball.
        """
        if not (score := getattr(self, "score_actions", None)):
            raise NotImplementedError
        check_integer("candidates", self.candidates, 1, MAX_STANDARD_ACTIONS)
        actions = listed_actions(self.action_space, self.candidates)
        scores = np.asarray(score(self._first_observation, actions.copy()), np.float64)
        if scores.shape != (len(actions),) or np.isnan(scores).any():
            raise ValueError(
                f"score_actions must give a number, and no NaN, for each of {len(actions):,} actions. "
                f"It gave an array of shape {scores.shape}."
            )
        yield from actions[np.argsort(-scores, kind="stable")]
        yield from self.uniform()

    def scene(self) -> Scene:
        """Gives the shapes of the current task. Call it from `attempts`.

        The shapes come from the `objects` observation. If the env shows only pixels, they are
        fitted to the picture, which must then have its full size of 256 pixels.

        Returns:
            A named tuple of three arrays with a row for each convex shape. `outlines` holds the x
            and y of four corners and then a radius, all in pixels. A circle has its centre as every
            corner, and a polygon has the radius 0. `colors` holds the shape's colour code, and
            `owners` the index of the body that it belongs to.
        """
        return scene_in(self._first_observation)

    def uniform(self) -> Iterator[np.ndarray]:
        """Generates uniformly random actions without end, for an agent with nothing better to try.

        Returns:
            An endless iterator of actions. Some of them may be invalid.
        """
        while True:
            yield self.random.random(3 * self.balls)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_attempts": None}  # a generator cannot be pickled


def scene_in(observation: Mapping[str, np.ndarray]) -> Scene:
    if "objects" in observation:
        return decode_objects(observation["objects"])
    if (picture := observation["pixels"]).shape != _PICTURE or picture.dtype != np.uint8:
        raise UserError(
            "Shapes are fitted to the full picture. Use image_size=256, and no wrapper."
        )
    return _perceived(picture.tobytes())


@functools.lru_cache(1)
def _perceived(picture: bytes) -> Scene:
    from agents.puzzle.perception.scene import perceive  # SciPy is slow to import

    scene = perceive(np.frombuffer(picture, np.uint8).reshape(_PICTURE))
    if (
        Color.GREEN not in scene.colors
        or not np.isin(scene.colors, (Color.BLUE, Color.PURPLE)).any()
    ):
        raise ValueError(
            "The picture shows no green body, or no blue or purple one. "
            "A task whose goal is hidden or outside the scene needs obs_mode=objects, "
            "and an agent that reads those, such as ranker."
        )
    return scene


def observed_tasks(env: Any) -> Iterator[tuple[Task, dict[str, np.ndarray]]]:
    for task_id in env.task_ids:
        observation, _ = env.reset(options={"task_id": task_id})
        yield env.task, observation


def look_valid(scene: Scene, actions: ArrayLike) -> np.ndarray:
    """Which actions place their balls clear of the observed shapes and the walls."""
    return are_valid(np.concatenate([scene.outlines, WALL_OUTLINES]), actions)
