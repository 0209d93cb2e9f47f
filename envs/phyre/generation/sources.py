"""Where the scenes of new tasks come from, and how hard their solutions are looked for.

A search simulates `batch` actions at a time, and gives up after `tries` for each ball.
"""

import hashlib
import os
import random as python_random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from envs.phyre.data import catalog
from envs.phyre.generation.goals import with_reachable_goal
from envs.phyre.generation.random_scenes import random_scene
from envs.phyre.scripts import Draft, Template, find_script
from envs.phyre.task import Task

# Raise this when a seed would give other scenes, so that a folder does not mix the two kinds.
_RANDOM_VERSION = "1"
_MAX_RANDOM_SHARE = 0.2  # of uniform actions, that may solve a random scene


class RandomSource:
    """Its scenes come with solutions, and are cheap, so each gets only short checks."""

    name, version = "random", _RANDOM_VERSION
    batch, tries, uses_hints = 24, 24, False
    official: Sequence[Task] = ()

    def __init__(self, balls: int) -> None:
        self._balls = balls

    def draw(self, task_id: str, random: np.random.Generator) -> Draft | None:
        scene = random_scene(task_id, random)
        task = scene and with_reachable_goal(scene, self._balls, random)
        return Draft(task, self._balls, self._balls > 1, _MAX_RANDOM_SHARE) if task else None


class ScriptSource:
    """A template's scenes are alike, so the solutions of some are hints for the others."""

    batch, tries, uses_hints = 256, 2560, True

    def __init__(self, template: str | os.PathLike[str], listed_values: bool) -> None:
        self._script, self._listed_values = find_script(template), listed_values
        self.name = self._script.name
        self.version = hashlib.sha256(self._script.source).hexdigest()[:12]
        with _global_seed(0):
            self._template: Template = self._script.run().build_task
        in_wheel = not os.path.isabs(self._script.path)
        ids = catalog.templates().get(self.name, ()) if in_wheel else ()
        self.official: Sequence[Task] = [catalog.load_task(task_id) for task_id in ids]

    def draw(self, task_id: str, random: np.random.Generator) -> Draft | None:
        params = self._template.params
        values = {name: self._value(name, params[name], random) for name in sorted(params)}
        advice = f" The values were {', '.join(f'{k}={v}' for k, v in values.items()) or 'none'}."
        if not self._listed_values:
            advice += " To draw only values that the script lists, give --listed-values."
        with self._script.explaining_errors(advice), _global_seed(int(random.integers(2**32))):
            return self._template.draft(task_id, values)

    def _value(self, name: str, listed: Sequence[Any], random: np.random.Generator) -> Any:
        """Any seed, or any number between a list's floats. Other values are choices."""
        if not self._listed_values:
            if name == "seed" and isinstance(listed[0], Integral):
                return int(random.integers(2**31))
            numbers = not isinstance(listed, range) and all(isinstance(v, Real) for v in listed)
            if numbers and not all(isinstance(value, Integral) for value in listed):
                return random.uniform(min(listed), max(listed))
        return listed[int(random.integers(len(listed)))]


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """For scripts that draw from the global generators."""
    states = python_random.getstate(), np.random.get_state()  # noqa: NPY002
    python_random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        python_random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
