"""The solutions of training tasks, and densities over them for a new scene."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.puzzle.landmarks import SUBJECT, TARGET, Landmarks, landmarks_of, match
from agents.puzzle.proposals import Density
from envs.core.progress import progress
from envs.phyre.actions import to_pixels
from envs.phyre.observations import Scene, decode_objects, encode_objects

# Tuned on the dev splits.
_NEIGHBOURS = 16  # training scenes of a known template
_NEIGHBOUR_DECAY = 3.0  # ranks over which their weight falls by e
_KNOWN: dict[str, Any] = {"bandwidth": (3, 24, 5), "floor": 0.001, "uniform_draws": 300}
_FAMILIAR = 100.0**2  # squared pixels, summed over the bodies
_ANY_SCENES = 120  # training scenes of any template
_FROM_EACH_SCENE = 3  # solutions
_UNKNOWN: dict[str, Any] = {"bandwidth": (5, 80, 12), "floor": 0.03, "uniform_draws": 1200}


def gather_solutions(env: Any) -> dict[str, np.ndarray]:
    """What `SolutionBank` is made from, for the env's split, as arrays that can be stored."""
    landmarks, templates, solutions = [], [], []
    with progress("Reading solutions", len(env.task_ids)) as advance:
        for task_id in env.task_ids:
            env.reset(options={"task_id": task_id})
            objects = encode_objects(env.task, env.task.shape_count)
            landmarks.append(landmarks_of(decode_objects(objects)))
            templates.append(env.task.template)
            solutions.append(to_pixels(env.solutions(task_id)))
            advance()
    return {
        **Landmarks(*map(np.array, zip(*landmarks, strict=True)))._asdict(),
        "templates": np.frombuffer(json.dumps(templates).encode(), np.uint8),
        "solutions": np.concatenate(solutions),
        "solution_counts": np.array([len(own) for own in solutions]),
    }


class SolutionBank:
    """The training tasks' solutions, with the landmarks and the template of each task."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = arrays
        self._landmarks = Landmarks(*(arrays[name] for name in Landmarks._fields))
        self._templates = np.array(json.loads(arrays["templates"].tobytes()))
        self._solutions = np.split(arrays["solutions"], arrays["solution_counts"].cumsum()[:-1])

    def has_template(self, template: str) -> bool:
        return template in self._templates

    def from_template(self, own: Landmarks, template: str) -> Density:
        """A density over the solutions of the template's most similar scenes."""
        rows = np.flatnonzero(self._templates == template)
        shifts = own.centers - self._landmarks.centers[rows]
        resized = ((own.half_sizes - self._landmarks.half_sizes[rows]) ** 2).sum((1, 2))
        return self._around(rows, shifts, resized)

    def from_similar_scenes(self, scene: Scene) -> Density | None:
        """As `from_template`, for the template of the nearest scene. None if no scene is near."""
        shifts, resized, unexplained = match(scene, self._landmarks)
        distances = (shifts**2).sum((1, 2)) + resized + unexplained
        if distances[nearest := distances.argmin()] > _FAMILIAR:
            return None
        rows = np.flatnonzero(self._templates == self._templates[nearest])
        return self._around(rows, shifts[rows], (resized + unexplained)[rows])

    def _around(self, rows: np.ndarray, shifts: np.ndarray, resized: np.ndarray) -> Density:
        """Each solution counts twice: where it was, and moved along with the green body."""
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

    def from_any_template(self, own: Landmarks, random: np.random.Generator) -> Density:
        """A density over random tasks' solutions, mirrored and scaled to fit this scene."""
        points = []
        for row in random.permutation(len(self._solutions))[:_ANY_SCENES]:
            centers, half_sizes = self._landmarks.centers[row], self._landmarks.half_sizes[row]
            balls = self._solutions[row][:_FROM_EACH_SCENE] - (*centers[SUBJECT], 0)
            ways = [each[TARGET, 0] - each[SUBJECT, 0] for each in (centers, own.centers)]
            radii = balls[..., 2]
            stretch = (radii + own.half_sizes[SUBJECT, 0]) / (radii + half_sizes[SUBJECT, 0])
            balls[..., 0] *= -stretch if ways[0] * ways[1] < 0 else stretch
            points.append(balls + (*own.centers[SUBJECT], 0))  # noqa: RUF005
        stacked = np.concatenate(points)
        return Density(stacked, np.ones(len(stacked)), **_UNKNOWN)
