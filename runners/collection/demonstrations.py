"""Records an episode as a demonstration, in a file of its own."""

import copy
import io
from typing import Any

import gymnasium
import h5py
import numpy as np
import psutil

from agents.base import Step
from agents.demonstrations import Demonstration
from agents.demonstrations.checks import check_episode, leaves
from agents.demonstrations.episode import INTENDED_ACTION
from agents.demonstrations.layout import write_episode
from envs.core.errors import UserError
from runners.collection.actions import storable_action
from runners.datasets.writer import demonstration_of
from runners.plan.cases import Case
from runners.rollout.recorders import attach
from runners.rollout.step_recorder import StepRecorder
from runners.store.reader import Episode

PARTS = "parts"  # the folder of those files, until they are joined
_MOST_INFO = psutil.virtual_memory().total // 3  # bytes; storing an episode makes a copy of it


class DemonstrationRecorder(StepRecorder):
    def __init__(
        self, noise: float, keep_failed: bool, case: Case, env: gymnasium.Env, start: Any
    ) -> None:
        self._noise, self._keep_failed, self._case = noise, keep_failed, case
        self._observation_space, self._action_space = env.observation_space, env.action_space
        self._random = np.random.default_rng([case.seed, 1 + case.repeat])
        self._start = copy.deepcopy((start[0], _apart(start[1])))
        self._bytes = 0
        self._steps, self._noted = list[Step](), dict[str, Any]()

    def to_play(self, action: Any) -> Any:
        intended = storable_action(action, space := self._action_space)
        if self._noise and isinstance(space, gymnasium.spaces.Box):
            self._noted = {INTENDED_ACTION: intended}
            noisy = self._random.normal(intended, self._noise * (space.high - space.low) / 2)
            self._played = np.clip(noisy, space.low, space.high).astype(space.dtype)
        else:
            self._played = intended
        return copy.deepcopy(self._played)  # some envs clip or scale it in place

    def add(self, step: Step) -> None:
        step = step._replace(action=self._played, info=_apart(step.info) | self._noted)
        self._steps.append(copy.deepcopy(step))
        self._bytes += sum(getattr(value, "nbytes", 0) for value in step.info.values())
        if self._bytes > _MOST_INFO:
            raise UserError(
                f"After {len(self._steps)} steps, the infos of case {self._case.name} take "
                f"{self._bytes / 1e9:.1f} GB, a third of this machine's memory. Have the env put fewer "
                "or smaller arrays into its info, or end its episodes sooner."
            )

    def store_in(self, episode: Episode) -> None:
        episode["kept"] = episode["success"] is not False or bool(self._keep_failed)
        if episode["kept"]:
            case = self._case
            demo = self._demonstration()
            demo.attributes.update({"case": case.name} if case.options else {})
            with h5py.File(content := io.BytesIO(), "w") as file:
                write_episode(file.create_group("episode"), demo)
            attach(episode, "part", f"{PARTS}/{case.file_stem}.hdf5", content.getvalue())

    def _demonstration(self) -> Demonstration:
        """Refuses an episode that would fail the checks when its dataset is opened."""
        case, space = self._case, self._observation_space
        try:
            for seen in (self._start[0], *(step.observation for step in self._steps)):
                list(leaves("observations", seen, space))
            demo = demonstration_of(self._start, self._steps, case.seed, case.options)
            check_episode(demo, space, self._action_space)
        except ValueError as error:
            raise UserError(
                f"Cannot store the episode of case {case.name}: {error}. Make the env's "
                "observations fit its observation_space."
            ) from None
        return demo


def _apart(info: dict[str, Any]) -> dict[str, Any]:
    """Renames an env's own `intended_action`, which must not be learned as the agent's."""
    return {f"info.{key}" if key == INTENDED_ACTION else key: info[key] for key in info}
