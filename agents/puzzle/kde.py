"""A sampler that reuses the solutions of training tasks."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from agents.base import OnProgress, TrainingData
from agents.puzzle.base import PuzzleAgent, look_valid
from agents.puzzle.landmarks import SUBJECT, TARGET, Landmarks, landmarks_of
from agents.puzzle.path_filter import could_meet
from agents.puzzle.proposals import Density, Proposals
from agents.tensors import WEIGHTS, load_arrays, save_arrays
from envs.errors import UserError
from envs.phyre.actions import to_pixels
from envs.phyre.observations import Scene, decode_objects

# Tuned on the dev splits.
_NEIGHBOURS = 16  # training scenes of a known template
_NEIGHBOUR_DECAY = 3.0  # ranks over which their weight falls by e
_KNOWN: dict[str, Any] = {"bandwidth": (3, 24, 5), "floor": 0.001, "uniform_draws": 300}
_STRANGERS = 120  # training scenes of any template
_FROM_EACH_STRANGER = 3  # solutions
_UNKNOWN: dict[str, Any] = {"bandwidth": (5, 80, 12), "floor": 0.03, "uniform_draws": 1200}
_OFF_PATH = 0.05  # what is left of the value of a ball that can meet nothing


class KDE(PuzzleAgent):
    """Tries the modes of a density over the training tasks' solutions, and avoids what has failed.

    In a template that it knows, it takes the solutions of the most similar scenes. In any other, it
    takes solutions relative to the green body, and keeps balls that can meet a moving body.
    """

    env_kwargs: ClassVar = {"paths": True}
    needs_objects = True
    _templates: np.ndarray = np.empty(0, str)

    def fit(self, data: TrainingData, on_progress: OnProgress) -> None:
        env: Any = data.make_env(obs_mode="objects").unwrapped
        landmarks, templates, self._solutions = [], [], []
        for task_id in env.task_ids:
            observation, info = env.reset(options={"task_id": task_id})
            landmarks.append(landmarks_of(decode_objects(observation["objects"])))
            templates.append(info["template"])
            self._solutions.append(to_pixels(env.solutions(task_id)))
        self._landmarks = Landmarks(*map(np.array, zip(*landmarks, strict=True)))
        self._templates = np.array(templates)

    def save(self, folder: Path) -> None:
        arrays = {
            "templates": np.frombuffer(json.dumps(self._templates.tolist()).encode(), np.uint8),
            "solutions": np.concatenate(self._solutions),
            "solution_counts": np.array([len(own) for own in self._solutions]),
        }
        save_arrays(folder / WEIGHTS, arrays | self._landmarks._asdict())

    def load(self, folder: Path) -> None:
        arrays = load_arrays(folder / WEIGHTS)
        self._templates = np.array(json.loads(arrays["templates"].tobytes()))
        self._solutions = np.split(arrays["solutions"], arrays["solution_counts"].cumsum()[:-1])
        self._landmarks = Landmarks(*(arrays[name] for name in Landmarks._fields))

    def attempts(self) -> Iterator[np.ndarray]:
        if not len(self._templates):
            raise UserError("This agent is not fitted. Call its `fit`, or evaluate it by name.")
        scene = self.scene()
        own, known = landmarks_of(scene), self.knows_template()
        density = self._from_neighbours(own) if known else self._from_strangers(own)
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
        return self.template in self._templates

    def _filter_by_paths(self, scene: Scene, paths: np.ndarray) -> None:
        meets = could_meet(scene, paths, to_pixels(self.proposals.actions)).any(1)
        self.proposals.values[~meets] *= _OFF_PATH

    def _from_neighbours(self, own: Landmarks) -> Density:
        """Each solution counts twice: where it was, and moved along with the green body."""
        rows = np.flatnonzero(self._templates == self.template)
        shifts = own.centers - self._landmarks.centers[rows]
        resized = ((own.half_sizes - self._landmarks.half_sizes[rows]) ** 2).sum((1, 2))
        moved = (shifts**2).sum(2)
        points, weights = [], []
        for carried in (np.zeros_like(shifts[:, SUBJECT]), shifts[:, SUBJECT]):
            # A body that moved along with the solution makes the scenes half as different.
            unexplained = np.minimum(moved, ((shifts - carried[:, None]) ** 2).sum(2))
            nearest = np.argsort((moved + unexplained).sum(1) / 2 + resized, kind="stable")
            for rank, index in enumerate(nearest[:_NEIGHBOURS]):
                points.append(self._solutions[rows[index]] + (*carried[index], 0))
                weights += [np.exp(-rank / _NEIGHBOUR_DECAY)] * len(points[-1])
        return Density(np.concatenate(points), np.array(weights), **_KNOWN)

    def _from_strangers(self, own: Landmarks) -> Density:
        """Solutions are mirrored so that the goal lies the same way, and scaled to the green body."""
        points = []
        for row in self.random.permutation(len(self._solutions))[:_STRANGERS]:
            centers, half_sizes = self._landmarks.centers[row], self._landmarks.half_sizes[row]
            balls = self._solutions[row][:_FROM_EACH_STRANGER] - (*centers[SUBJECT], 0)
            ways = [each[TARGET, 0] - each[SUBJECT, 0] for each in (centers, own.centers)]
            radii = balls[..., 2]
            stretch = (radii + own.half_sizes[SUBJECT, 0]) / (radii + half_sizes[SUBJECT, 0])
            balls[..., 0] *= -stretch if ways[0] * ways[1] < 0 else stretch
            points.append(balls + (*own.centers[SUBJECT], 0))  # noqa: RUF005
        stacked = np.concatenate(points)
        return Density(stacked, np.ones(len(stacked)), **_UNKNOWN)
