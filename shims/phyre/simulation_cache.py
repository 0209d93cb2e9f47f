"""The statuses of the standard 100,000 actions, from an outcome table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from envs.core.errors import check_integer
from envs.phyre import OutcomeTable, Status, standard_actions
from envs.phyre.actions import STANDARD_SEED
from envs.phyre.data import catalog
from envs.phyre.lazy_row import LazyRow
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.tables import IMPORTED, import_official
from phyre.simulator import _engine_name

__all__ = [
    "ACTION_SEED",
    "CACHE_FILE_NAME",
    "DEFAULT_NUM_ACTIONS",
    "INVALID",
    "NOT_SOLVED",
    "SOLVED",
    "SimulationCache",
    "get_default_100k_cache",
]

ACTION_SEED = STANDARD_SEED
CACHE_FILE_NAME = "simulation_cache.gz"
DEFAULT_NUM_ACTIONS = 100_000
SOLVED, INVALID, NOT_SOLVED = int(Status.SOLVED), int(Status.INVALID), int(Status.NOT_SOLVED)


def get_default_100k_cache(tier: str, *, imported: bool = False) -> "SimulationCache":
    """The table that `$PHYSZOO_PHYRE_TABLE` names, or else the active engine's.

    With `imported`, it is the one from `physzoo cache import`.
    """
    name = IMPORTED if imported else os.environ.get("PHYSZOO_PHYRE_TABLE") or _engine_name()
    return SimulationCache(OutcomeTable(tier, name))


class SimulationCache:
    """Given a folder with the official `simulation_cache.gz`, it imports and uses that."""

    def __init__(self, cache_dir: str | os.PathLike[str] | OutcomeTable) -> None:
        if not isinstance(cache_dir, OutcomeTable):
            cache_dir = import_official(Path(cache_dir, CACHE_FILE_NAME))
        self._table = table = cache_dir
        if table.engine is None:
            self.task_ids = frozenset(table.task_ids())
            size = min(len(table.stored(task_id)) for task_id in self.task_ids)
        else:
            tiers = ("ball", "tools") if table.tier == "ball" else (table.tier,)
            self.task_ids = frozenset().union(*map(catalog.task_ids, tiers))
            size = DEFAULT_NUM_ACTIONS
        self.action_array = standard_actions(size, BALLS_PER_TIER[table.tier]).copy()

    def __len__(self) -> int:
        return len(self.action_array)

    def load_simulation_states(self, task_id: str) -> np.ndarray:
        """A two-ball row that is not stored yet is a stand-in, which simulates only what is read."""
        table = self._table
        if table.tier == "two_balls" and table.engine and len(table.stored(task_id)) < len(self):
            return cast(np.ndarray, LazyRow(table, task_id, len(self)))
        return np.asarray(self._rows([task_id], len(self))[0])

    def get_sample(
        self, task_ids: Sequence[str] | None = None, num_actions: int | None = None
    ) -> dict[str, Any]:
        task_ids = sorted(self.task_ids) if task_ids is None else task_ids
        num_actions = len(self) if num_actions is None else num_actions
        check_integer("num_actions", num_actions, 1, len(self))
        return {
            "task_ids": task_ids,
            "actions": self.action_array[:num_actions],
            "simulation_statuses": self._rows(task_ids, num_actions),
        }

    def _rows(self, task_ids: Sequence[str], count: int) -> np.ndarray:
        self._table.build(task_ids, count)
        return np.array([self._table.statuses(task_id, count) for task_id in task_ids])
