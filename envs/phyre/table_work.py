"""An outcome table's missing rows, as work that a cluster's workers can share."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from envs.core.errors import RunFailed, UserError
from envs.core.progress import progress
from envs.phyre.actions import standard_actions
from envs.phyre.engines import get_engine
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.simulation import outcomes
from envs.phyre.tables import OutcomeTable, extend_row, shipped_actions

_CHUNK_SIZE = 20_000  # actions that a worker simulates at a time


class _Chunk(NamedTuple):
    key: str  # a task's id
    start: int
    stop: int


@dataclass(frozen=True)
class _Simulation:
    tier: str
    engine: str
    version: str
    width = 1

    def run(self, items: Iterable[_Chunk]) -> Generator[tuple[_Chunk, np.ndarray], None, None]:
        if (version := get_engine(self.engine).version) != self.version:
            raise UserError(
                f"A node has the engine {version}, not {self.version}. Install one physzoo."
            )
        for chunk in items:
            actions = standard_actions(chunk.stop, BALLS_PER_TIER[self.tier])[chunk.start :]
            yield chunk, outcomes(chunk.key, actions, threads=1, engine=self.engine)

    def key_of(self, result: tuple[_Chunk, np.ndarray]) -> str:
        return result[0].key

    def lost(self, item: _Chunk, reason: str) -> None:
        raise RunFailed(f"Task {item.key} failed: {reason}. To go on, run the same command again.")

    def ran_out_of_memory(self, result: tuple[_Chunk, np.ndarray]) -> bool:
        return False

    def before_replacing_a_worker(self) -> None:
        pass


def build_in_chunks(
    run: Callable, table: OutcomeTable, engine: str, task_ids: Sequence[str], count: int
) -> None:
    """Fills the rows through `run(work, items)`, which yields the result of each item.

    Each round takes one chunk of every unfinished row, so that rows grow without gaps.
    """
    work = _Simulation(table.tier, engine, table.version)
    for task_id in task_ids:
        table.statuses(task_id, min(shipped_actions(table, task_id), count))
    sizes = {task_id: min(len(table.stored(task_id)), count) for task_id in task_ids}
    with progress("Actions simulated", count * len(sizes), sum(sizes.values())) as advance:
        while chunks := [
            _Chunk(key, size, min(size + _CHUNK_SIZE, count))
            for key, size in sizes.items()
            if size < count
        ]:
            for chunk, statuses in run(work, chunks):
                extend_row(table, chunk.key, chunk.start, statuses)
                sizes[chunk.key] = chunk.stop
                advance(len(statuses))
