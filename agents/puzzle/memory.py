"""MEM of the PHYRE paper."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np

from agents.base import OnProgress, TrainingData
from agents.puzzle.base import PuzzleAgent, observed_tasks
from agents.puzzle.rankers.labels import Arrays, label, stored
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.core.errors import check_integer
from envs.core.progress import progress, warn_once
from envs.core.threads import thread_count
from envs.phyre import OutcomeTable, Status, Task, outcomes, standard_actions
from envs.phyre.actions import MAX_STANDARD_ACTIONS
from envs.phyre.data.catalog import is_official
from envs.phyre.grid import GRID_ACTIONS, GridSpace, listed_actions

_ACTIONS = 1000


class Memory(PuzzleAgent):
    """Tries first the actions that solved the most training tasks, whatever the scene.

    This is the baseline that the PHYRE paper calls MEM. It ranks the start of PHYRE's standard list
    of random actions by solved / (valid + 1), counted over the training tasks. It keeps one ranking
    for all tasks, whereas the paper keeps one for each template in the within-template setups.

    An evaluation fits it by itself. For one ball it reads the shipped table of outcomes. For two
    balls it simulates that table, which takes a few minutes the first time.

    Args:
        actions: The number of actions to rank, from the start of the standard list. It is at most
            1,000,000. In the runners, `paper` selects the paper's number, which is 100,000 for two
            balls within templates and takes hours to simulate, and otherwise 1,000. Under
            `protocol=deepphy`, the 512 actions of the grid are ranked instead.
    """

    env_kwargs: ClassVar = {"verdict_only": True}

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        *,
        actions: int = _ACTIONS,
    ) -> None:
        super().__init__(observation_space, action_space)
        check_integer("actions", actions, 1, MAX_STANDARD_ACTIONS)
        if isinstance(action_space, GridSpace) and actions != _ACTIONS:
            warn_once("memory ranks the whole grid under protocol=deepphy, whatever `actions` is.")
        self._ranked = listed_actions(action_space, actions)

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        env: Any = data.make_env().unwrapped
        if isinstance(self.action_space, GridSpace):
            self._ranked = _ranked_grid(env)
            return
        count = len(self._ranked)
        solved, valid = np.zeros(count), np.zeros(count)
        for statuses in _statuses(env, standard_actions(count, self.balls)):
            solved += statuses == Status.SOLVED
            valid += statuses != Status.INVALID
        order = np.argsort(-solved / (valid + 1), kind="stable")
        self._ranked = standard_actions(count, self.balls)[order]

    def save(self, folder: Path) -> None:
        save_arrays(folder / WEIGHTS, {"ranked": self._ranked})

    def load(self, folder: Path) -> None:
        self._ranked = load_arrays(folder / WEIGHTS)["ranked"]

    def attempts(self) -> Iterator[np.ndarray]:
        yield from self._ranked
        yield from self.uniform()


def _ranked_grid(env: Any) -> np.ndarray:
    """Ranks DeepPHY's grid by the plain count of solved tasks, as invalid actions cost attempts."""

    def judge(task: Task, _: np.random.Generator) -> Arrays:
        return {"solved": label(task, GRID_ACTIONS).solved}

    tasks = [task for task, _ in observed_tasks(env)]
    solved = [own["solved"] for own in stored("grid", tasks, judge, thread_count(None))]
    return GRID_ACTIONS[np.argsort(-np.sum(solved, 0), kind="stable")]


def _statuses(env: Any, actions: np.ndarray) -> Iterator[np.ndarray]:
    """The actions' statuses on each task of the split. The outcome table holds only official tasks."""
    tasks, table = [task for task, _ in observed_tasks(env)], OutcomeTable(env.tier)
    table.build([task.id for task in tasks if is_official(task)], len(actions))
    with progress("Training tasks", len(tasks)) as advance:
        for task in tasks:
            held = is_official(task)
            yield table.statuses(task.id, len(actions)) if held else outcomes(task, actions)
            advance()
