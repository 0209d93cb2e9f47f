"""Records an episode as a demonstration, in a file of its own."""

import copy
import io
from typing import Any

import gymnasium
import h5py
import numpy as np

from agents.base import Step
from agents.demonstrations import INTENDED_ACTION
from runners.datasets.writer import demonstration_of, write_episode
from runners.plan.cases import Case
from runners.rollout.recorders import attach
from runners.rollout.step_recorder import StepRecorder
from runners.store.reader import Episode

PARTS = "parts"  # the folder of those files, until they are joined


class DemonstrationRecorder(StepRecorder):
    def __init__(
        self, noise: float, keep_failed: bool, case: Case, env: gymnasium.Env, start: Any
    ) -> None:
        self._noise, self._keep_failed, self._case = noise, keep_failed, case
        self._space, self._random = (
            env.action_space,
            np.random.default_rng([case.seed, 1 + case.repeat]),
        )
        self._start, self._steps, self._noted = copy.deepcopy(start), list[Step](), dict[str, Any]()

    def to_play(self, action: Any) -> Any:
        """It is played in the type that it is stored in, so that a replay is exact."""
        if not isinstance(space := self._space, gymnasium.spaces.Box):
            return action
        intended = np.asarray(action, space.dtype)
        if not self._noise:
            return intended
        self._noted = {INTENDED_ACTION: intended}
        noisy = self._random.normal(intended, self._noise * (space.high - space.low) / 2)
        return np.clip(noisy, space.low, space.high).astype(space.dtype)

    def add(self, step: Step) -> None:
        self._steps.append(copy.deepcopy(step._replace(info=step.info | self._noted)))

    def store_in(self, episode: Episode) -> None:
        episode["kept"] = episode["success"] is not False or bool(self._keep_failed)
        if episode["kept"]:
            case = self._case
            demo = demonstration_of(self._start, self._steps, case.seed, case.options)
            demo.attributes.update({"case": case.name} if case.options else {})
            with h5py.File(content := io.BytesIO(), "w") as file:
                write_episode(file.create_group("episode"), demo)
            attach(episode, "part", f"{PARTS}/{case.file_stem}.hdf5", content.getvalue())
