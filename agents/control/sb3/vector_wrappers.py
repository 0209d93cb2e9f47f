"""Does to an observation what SB3's vector wrappers did in training, which a zip does not record.

The env's space, that of the `VecNormalize` file and the model's show where images were transposed
and where frames were stacked.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from agents.control.images import joined, parts_of


class _Change(NamedTuple):
    """How one entry of an observation is reshaped."""

    transposed: bool
    stack_axis: int


class Reshaping(NamedTuple):
    """`VecTransposeImage` and `VecFrameStack`, which give the same result in either order."""

    changes: dict[str, _Change]
    frames: int

    @classmethod
    def between(
        cls, source: gymnasium.Space, target: gymnasium.Space, frames: int
    ) -> "Reshaping | None":
        """Finds the reshaping with that many frames from `source` to `target`, or returns None."""
        sources, targets = parts_of(source), parts_of(target)
        if sources.keys() != targets.keys():
            return None
        found = {key: _change(sources[key], targets[key], frames) for key in sources}
        changes = {key: change for key, change in found.items() if change}
        return cls(changes, frames) if len(changes) == len(found) else None

    def apply(self, observation: Any, before: Any) -> Any:
        """Reshapes an observation. `before` is the previous step's result, or None at the start."""
        parts = parts_of(observation)
        for key, (transposed, axis) in self.changes.items():
            if transposed:
                parts[key] = np.transpose(parts[key], (2, 0, 1))
            if self.frames > 1:
                if before is None:
                    older = [np.zeros_like(parts[key])] * (self.frames - 1)
                else:
                    older = np.split(parts_of(before)[key], self.frames, axis)[1:]
                parts[key] = np.concatenate([*older, parts[key]], axis)
        return joined(parts)


class VectorWrappers(NamedTuple):
    """One reshaping, or two with a `VecNormalize` between them."""

    reshapings: Sequence[Reshaping]
    statistics: Any

    @classmethod
    def between(
        cls, source: gymnasium.Space, statistics: Any, target: gymnasium.Space, frames: int
    ) -> "VectorWrappers | None":
        """Finds the wrappers that lead from `source` to `target`, or returns None."""
        stops = [source, *([statistics.observation_space] if statistics else []), target]
        for counts in ((frames, 1), (1, frames)) if statistics else ((frames,),):
            found = list(map(Reshaping.between, stops, stops[1:], counts))
            if len(reshapings := [each for each in found if each]) == len(found):
                return cls(reshapings, statistics)
        return None

    def apply(self, observation: Any, before: Sequence[Any] | None) -> list[Any]:
        """Returns each reshaping's result, for the next step's `before`. The model reads the last."""
        results: list[Any] = []
        for index, reshaping in enumerate(self.reshapings):
            given = self.statistics.normalize_obs(results[-1]) if index else observation
            results.append(reshaping.apply(given, before[index] if before else None))
        return results


def _change(source: gymnasium.Space, target: gymnasium.Space, frames: int) -> _Change | None:
    if not isinstance(source, spaces.Box) or not isinstance(target, spaces.Box):
        return _Change(False, 0) if frames == 1 and source == target else None
    if not source.shape:
        return _Change(False, 0) if frames == 1 and not target.shape else None
    for transposed in (False, True) if is_image_space(source) else (False,):
        for axis in (0,) if transposed else (-1, 0):
            shape = list(np.roll(source.shape, int(transposed)))
            shape[axis] *= frames
            if tuple(shape) == target.shape:
                return _Change(transposed, axis)
    return None
