"""Simulation with actions in [0, 1]."""

import enum
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from envs import phyre as ours
from envs.core.errors import check_integer
from envs.phyre.data import catalog
from envs.phyre.engines import get_engine
from envs.phyre.features import object_features
from envs.phyre.general.additions import Additions
from envs.phyre.general.goals import GeneralTask
from envs.phyre.general.play import play, solves
from envs.phyre.rules import MAX_STEPS, WALL_COUNT
from envs.phyre.simulation import STABILITY_SHIFTS
from phyre import _structs, loader, simulator
from phyre._translation import read_task, task_struct
from phyre.action_mappers import ActionMapper, get_action_mapper
from phyre.simulation import FeaturizedObjects, Simulation
from phyre.simulator import DEFAULT_STRIDE

__all__ = ["ActionSimulator", "SimulationStatus", "initialize_simulator"]


class SimulationStatus(enum.IntEnum):
    NOT_SOLVED = -1
    INVALID_INPUT = 0
    SOLVED = 1
    UNSTABLY_SOLVED = 2
    STABLY_SOLVED = 3

    __str__ = enum.Enum.__str__  # by name, as under Python 3.9

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    def is_solved(self) -> bool:
        return self >= SimulationStatus.SOLVED

    def is_stably_solved(self) -> bool:
        return self == SimulationStatus.STABLY_SOLVED

    def is_not_solved(self) -> bool:
        return self == SimulationStatus.NOT_SOLVED

    def is_invalid(self) -> bool:
        return self == SimulationStatus.INVALID_INPUT


class ActionSimulator:
    """Simulates one tier's actions on a list of tasks, which may include `envs.phyre.Task`s."""

    def __init__(
        self,
        tasks: Sequence[_structs.Task | ours.Task] | Mapping[str, _structs.Task | ours.Task],
        action_mapper: str | ActionMapper,
        no_goals: bool = True,
    ) -> None:
        self.tier = "unknown"
        if not isinstance(action_mapper, ActionMapper):
            self.tier, action_mapper = action_mapper, get_action_mapper(action_mapper)
        self._given = tuple(tasks.values() if isinstance(tasks, Mapping) else tasks)
        self._puzzles = [read_task(task) for task in self._given]
        self._action_mapper, self._no_goals = action_mapper, no_goals
        self._engine = simulator._engine_name()
        self.task_ids = tuple(task.id for task in self._puzzles)
        self.action_space_dim = len(action_mapper.DIMENSION_TYPES)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_action_mapper" in state:
            vars(self).update(state)
        else:  # pickled by release 0.1
            ActionSimulator.__init__(self, state["_puzzles"], state["tier"], state["_no_goals"])
            self._engine = state["_engine"]

    @functools.cached_property
    def initial_scenes(self) -> np.ndarray:
        return np.array([*map(simulator._raster, self._puzzles)], np.int64)

    @functools.cached_property
    def initial_featurized_objects(self) -> list[FeaturizedObjects]:
        return [*map(simulator._featurized, self._puzzles)]

    @property
    def goals(self) -> np.ndarray | None:
        """For each task: a body, the relation and a body. Any body but a wall has the code 4."""
        if self._no_goals:
            return None
        goals = np.array(
            [(t.bodyId1, t.relationships[0], t.bodyId2) for t in self._tasks], np.uint8
        )
        goals[:, ::2] = goals[:, ::2].clip(max=WALL_COUNT)
        return goals

    # Published code reads these three, and `_action_mapper`.
    @functools.cached_property
    def _tasks(self) -> tuple[_structs.Task, ...]:
        return tuple(task_struct(t) if isinstance(t, ours.Task) else t for t in self._given)

    @functools.cached_property
    def _serialized(self) -> tuple[bytes, ...]:
        return tuple(map(simulator.serialize, self._tasks))

    def _get_user_input(self, action: ArrayLike) -> tuple[_structs.UserInput, bool]:
        return self._action_mapper.action_to_user_input(action)

    def sample(
        self, valid_only: bool = True, rng: np.random.RandomState | None = None
    ) -> np.ndarray:
        return self._action_mapper.sample(valid_only=valid_only, rng=rng)

    def build_discrete_action_space(self, max_actions: int, seed: int = 1) -> list[np.ndarray]:
        return self._action_mapper._samples(max_actions, np.random.RandomState(seed))

    def simulate_single(
        self,
        task_index: int,
        action: ArrayLike,
        need_images: bool = True,
        stride: int = DEFAULT_STRIDE,
        stable: bool = False,
    ) -> tuple[SimulationStatus | None, np.ndarray | None]:
        result = self.simulate_action(
            task_index, action, need_images=need_images, stride=stride, stable=stable
        )
        return result.status, result.images

    def simulate_action(
        self,
        task_index: int,
        action: ArrayLike,
        *,
        need_images: bool = True,
        need_featurized_objects: bool = False,
        stride: int = DEFAULT_STRIDE,
        stable: bool = False,
    ) -> Simulation:
        task, engine = self._puzzles[task_index], get_engine(self._engine)
        wanted = self._action_mapper._additions(action)
        if not wanted or not (added := self._valid(task, wanted)):
            return Simulation(status=SimulationStatus.INVALID_INPUT)
        if need_featurized_objects:
            check_integer("stride", stride, 1)
        images = objects = None
        if need_images or need_featurized_objects:
            solved, motion, _ = play(engine, task, added, MAX_STEPS, max(int(stride), 0))
            if need_images:
                images = motion.rasters()
            if need_featurized_objects:
                objects = object_features(motion.task, motion.poses, motion.balls[:, 2])
        else:
            solved = solves(engine, task, added)
        status = SimulationStatus.SOLVED if solved else SimulationStatus.NOT_SOLVED
        if stable and solved:
            shifted = (self._valid(task, wanted.shifted(*shift)) for shift in STABILITY_SHIFTS)
            holds = all(solves(engine, task, each) for each in shifted if each)
            status = SimulationStatus.STABLY_SOLVED if holds else SimulationStatus.UNSTABLY_SOLVED
        return Simulation(status=status, images=images, featurized_objects=objects)

    def _valid(self, task: GeneralTask, wanted: Additions) -> Additions | None:
        fitting = wanted.that_fit(task)
        valid = fitting.size == wanted.size or self._action_mapper.OCCLUSIONS_ALLOWED
        return fitting if valid else None


def initialize_simulator(task_ids: Sequence[str], action_tier: str) -> ActionSimulator:
    names = [str(task_id) for task_id in task_ids]
    if all(map(catalog.has_task, names)):  # much quicker than making structs
        return ActionSimulator([*map(catalog.load_task, names)], action_tier)
    return ActionSimulator(loader.load_compiled_task_list(names), action_tier)
