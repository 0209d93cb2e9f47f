"""A row of an outcome table that is simulated as it is read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from envs.phyre.actions import standard_actions
from envs.phyre.data import catalog
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.simulation import outcomes
from envs.phyre.tables import OutcomeTable

_UNKNOWN = np.int8(-128)
_LOOK_AHEAD = 250  # actions that a loop over the row simulates at a time


class LazyRow(NDArrayOperatorsMixin):
    """Stands for the int8 array of a task's first `count` statuses.

    Indexing it simulates only those actions. Any other use makes it the whole array first. Statuses
    are stored in the table as far as they are known without a gap.
    """

    dtype, ndim = np.dtype(np.int8), 1

    def __init__(self, table: OutcomeTable, task_id: str, count: int) -> None:
        self._table, self._task = table, catalog.load_task(task_id)
        self.shape, self.size = (count,), count
        self._places = np.arange(count, dtype=np.int32)
        stored = table.stored(task_id)[:count]
        self._statuses = np.pad(stored, (0, count - len(stored)), constant_values=_UNKNOWN)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, key: Any) -> Any:
        if (unknown := self._statuses[key] == _UNKNOWN).any():
            places = np.unique(self._places[key][unknown])
            if np.isscalar(unknown) and self._statuses[places[0] - 1] != _UNKNOWN:  # as in a loop
                places = self._places[places[0] :][:_LOOK_AHEAD]
            self._simulate(places)
        return self._statuses[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._statuses[key] = value

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self.size, _LOOK_AHEAD):
            yield from self[start : start + _LOOK_AHEAD]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self[:], dtype) if copy else np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            kwargs["out"] = tuple(map(_whole, kwargs["out"]))
        return getattr(ufunc, method)(*map(_whole, inputs), **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)

    def __reduce__(self) -> Any:
        return np.array, (self[:],)

    def __repr__(self) -> str:
        return f"<{self.size:,} statuses of task {self._task.id}, simulated as they are read>"

    def _simulate(self, places: np.ndarray) -> None:
        table, task_id, end = self._table, self._task.id, int(places[-1]) + 1
        if end - len(table.stored(task_id)) <= 2 * len(places):  # worth closing the gap to store
            table.build([task_id], end)
            self._statuses[places] = table.statuses(task_id, end)[places]
        else:
            actions = standard_actions(self.size, BALLS_PER_TIER[table.tier])[places]
            self._statuses[places] = outcomes(self._task, actions, engine=str(table.engine))


def _whole(value: Any) -> Any:
    return value[:] if isinstance(value, LazyRow) else value
