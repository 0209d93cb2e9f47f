"""A sampler that reuses the solutions of training tasks."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import numpy as np

from agents.base import OnProgress, TrainingData
from agents.puzzle.base import PuzzleAgent, look_valid
from agents.puzzle.landmarks import landmarks_of
from agents.puzzle.path_filter import could_meet
from agents.puzzle.proposals import Proposals
from agents.puzzle.solutions import SolutionBank, gather_solutions
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.core.errors import UserError
from envs.phyre.actions import to_pixels
from envs.phyre.observations import Scene

_OFF_PATH = 0.05  # what is left of the value of a ball that can meet nothing


class KDE(PuzzleAgent):
    """Tries actions near the published solutions of the training tasks.

    It builds a kernel density estimate over those solutions, tries its modes, and lowers the
    density around every failed attempt. If the task's template occurs in the training split, it
    uses the solutions of the 16 most similar training scenes. Otherwise it uses solutions from all
    templates, placed relative to the green body, and prefers balls that can meet a moving body.

    An evaluation fits it by itself, in seconds. It reads the scene's geometry and the task's
    template, so it cannot play under `protocol=paper`.
    """

    env_kwargs: ClassVar = {"paths": True}
    needs_objects = True
    _solution_bank: SolutionBank | None = None

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        self._solution_bank = SolutionBank(
            gather_solutions(data.make_env(obs_mode="objects").unwrapped)
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder / WEIGHTS, self._fitted().arrays)

    def load(self, folder: Path) -> None:
        self._solution_bank = SolutionBank(load_arrays(folder / WEIGHTS))

    def attempts(self) -> Iterator[np.ndarray]:
        scene = self.scene()
        own, known = landmarks_of(scene), self.knows_template()
        if known:
            density = self._fitted().from_template(own, self.template)
        else:
            density = self._fitted().from_any_template(own, self.random)
        candidates = density.draw(self.random)
        self.proposals = Proposals(density, candidates[look_valid(scene, candidates)])
        filtered = known
        while (action := self.proposals.take_best()) is not None:
            yield action
            self.proposals.avoid(action)
            if not filtered and self.last["attempts"] and "paths" in self.last:
                self._filter_by_paths(scene, self.last["paths"])
                filtered = True
        yield from self.uniform()

    def knows_template(self) -> bool:
        return self._fitted().has_template(self.template)

    def _fitted(self) -> SolutionBank:
        if self._solution_bank is None:
            raise UserError("This agent is not fitted. Call its `fit`, or evaluate it by name.")
        return self._solution_bank

    def _filter_by_paths(self, scene: Scene, paths: np.ndarray) -> None:
        meets = could_meet(scene, paths, to_pixels(self.proposals.actions)).any(1)
        self.proposals.values[~meets] *= _OFF_PATH
