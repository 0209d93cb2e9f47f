"""Outcome tables: the status of each action of the standard list on official tasks, kept on disk."""

import gzip
import json
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import numpy as np

from envs.core.errors import UserError, check_choice, check_integer, unknown
from envs.core.progress import counted, duration, notify, progress
from envs.core.storage import atomic_path, home, remove_scratch, user_path, write_text
from envs.core.threads import thread_count
from envs.phyre.actions import MAX_STANDARD_ACTIONS, standard_actions
from envs.phyre.data import ball_table, catalog, pickles
from envs.phyre.engines import ENGINES, get_engine
from envs.phyre.rules import BALLS_PER_TIER
from envs.phyre.simulation import outcomes

FORMAT_VERSION = 1
IMPORTED = "imported"
_SAVE_EVERY = 5_000  # actions: the most that an interruption loses of a row, and waits for
_WORTH_ANNOUNCING = 50_000  # actions
_SAMPLED_TASKS, _SAMPLED_ACTIONS = 25, 2_000  # in all, for an estimate of the time


class OutcomeTable:
    """A cache on disk of which standard actions solve each official task.

    The table has a row for each task, which holds the `Status` of the first so many actions of
    `standard_actions`. A row is computed when it is first asked for, and grows when more actions
    are asked for. Tables are kept under `$PHYSZOO_HOME`, and processes can share them.

    Args:
        tier: The kind of action: `ball` for one ball, or `two_balls`.
        engine: The simulator whose table to open: `fast`, `plain` or `official`. Two other kinds of
            name open a read-only table: `imported`, for the one that `physzoo cache import` stored,
            and an engine version that `physzoo cache info` lists.

    Attributes:
        tier: The kind of action.
        engine: The simulator that computes missing rows, or None if the table is read-only.
        version: The engine version that the statuses come from, or `imported`.
        folder: The folder that holds the table's files.
    """

    def __init__(self, tier: str = "ball", engine: str = "fast") -> None:
        check_choice("tier", tier, BALLS_PER_TIER)
        self.tier = tier
        self.engine = engine if engine in ENGINES else None
        self.version = get_engine(engine).version if self.engine else engine
        self.folder = _root() / self.version / tier
        if self.engine:
            _create(self.folder)
        elif engine == IMPORTED and not self.folder.exists():
            raise UserError(f"No {tier} table is imported. Run `physzoo cache import FILE`.")
        elif engine not in (
            stored := [version for version, kept in stored_tables() if kept == tier]
        ):
            raise unknown("engine", engine, [*ENGINES, *stored])
        _check_format(self.folder)

    def task_ids(self) -> list[str]:
        """Lists the tasks that have a row so far.

        Returns:
            Their ids, sorted.
        """
        return sorted(path.stem.replace("_", ":") for path in self.folder.glob("[0-9]*.npy"))

    def stored(self, task_id: str) -> np.ndarray:
        """Reads as much of a task's row as is on disk, and simulates nothing.

        Args:
            task_id: An official task's id, such as `00004:139`.

        Returns:
            An int8 array of statuses, which is read-only. It is empty if the task has no row.
        """
        try:
            # Not memory-mapped, since Windows could then not replace the file with a longer row.
            row: np.ndarray = np.load(_row_path(self.folder, task_id))
        except (FileNotFoundError, EOFError, ValueError):  # a damaged row is computed again
            return np.empty(0, np.int8)
        row.flags.writeable = False
        return row

    def statuses(self, task_id: str, count: int, *, threads: int | None = None) -> np.ndarray:
        """Gives the start of a task's row, and first computes and stores whatever is missing.

        Args:
            task_id: An official task's id, such as `00004:139`.
            count: Number of standard actions, up to 1,000,000.
            threads: Number of threads that simulate. None uses one per core.

        Returns:
            An int8 array of shape (count,), with 1 for solved, -1 for not solved and 0 for invalid.
        """
        actions = standard_actions(count, BALLS_PER_TIER[self.tier])
        while len(row := np.array(self.stored(task_id)[:count])) < count:
            if self.engine is None:
                raise UserError(
                    f"The {self.version} table has {len(row):,} actions for task {task_id}, not "
                    f"{count:,}, and is read-only. Ask for fewer, or use the `fast` engine's table."
                )
            if len(row) < shipped_actions(self, task_id):
                added = ball_table.row_of(task_id)[len(row) : count]
            else:
                batch = actions[len(row) : len(row) + _SAVE_EVERY]
                added = outcomes(task_id, batch, threads=threads, engine=self.engine)
            extend_row(self, task_id, len(row), added)
        return row

    def build(self, task_ids: Sequence[str], count: int, *, threads: int | None = None) -> None:
        """Computes the rows of many tasks ahead of time, and shows its progress.

        If that takes 50,000 simulations or more, it first prints an estimate of the time. Rows are
        stored as they grow, so an interrupted call can be repeated to continue.

        Args:
            task_ids: Ids of official tasks.
            count: Number of standard actions that each row is to hold, up to 1,000,000.
            threads: Number of threads that simulate. None uses one per core.
        """
        check_integer("The number of actions", count, 1, MAX_STANDARD_ACTIONS)
        threads = thread_count(threads)
        tasks = dict.fromkeys(task_ids)
        missing = [task_id for task_id in tasks if len(self.stored(task_id)) < count]
        if not missing:
            return
        self._announce(missing, count, threads)
        with filelock.FileLock(self.folder / ".lock"):
            remove_scratch(self.folder)
        interrupted = False

        def fill(task_id: str) -> None:
            first = shipped_actions(self, task_id) or _SAVE_EVERY
            for size in (*range(first, count, _SAVE_EVERY), count):
                if not interrupted:
                    self.statuses(task_id, size, threads=max(1, threads // len(missing)))

        label = f"Tabulating {count:,} actions on each task"
        with (
            progress(label, len(tasks), len(tasks) - len(missing)) as advance,
            ThreadPoolExecutor(threads) as pool,
        ):
            try:
                for _ in pool.map(fill, missing):
                    advance()
            finally:
                interrupted = True

    def _announce(self, task_ids: Sequence[str], count: int, threads: int) -> None:
        """Says how long a large request will take, from the time of a small sample."""
        known = {key: max(len(self.stored(key)), shipped_actions(self, key)) for key in task_ids}
        missing = {key: count - size for key, size in known.items() if size < count}
        if self.engine is None or (total := sum(missing.values())) < _WORTH_ANNOUNCING:
            return
        sample = sorted(missing)[:: -(-len(missing) // _SAMPLED_TASKS)]
        actions = standard_actions(_SAMPLED_ACTIONS // len(sample), BALLS_PER_TIER[self.tier])
        outcomes(sample[0], actions[:20], threads=1, engine=self.engine)  # which may compile
        started = time.perf_counter()
        for task_id in sample:
            outcomes(task_id, actions, threads=1, engine=self.engine)
        cores = 1 if self.engine == "official" else min(threads, thread_count(None))
        seconds = (time.perf_counter() - started) * total / (len(sample) * len(actions) * cores)
        notify(
            f"Simulating {total:,} actions on {counted(len(missing), 'task')} will take about "
            f"{duration(seconds)} on {counted(cores, 'core')}. The results are stored as they come."
        )


def shipped_actions(table: OutcomeTable, task_id: str) -> int:
    """How much of a row is unpacked from the verdicts that come with physzoo, and not simulated."""
    return ball_table.ACTIONS if ball_table.holds(table.version, table.tier, task_id) else 0


def extend_row(table: OutcomeTable, task_id: str, start: int, statuses: np.ndarray) -> None:
    """Stores the statuses of the actions from `start` on, unless another process already has."""
    with filelock.FileLock(table.folder / ".lock"):
        if start <= len(row := table.stored(task_id)) < start + len(statuses):
            _write_row(table.folder, task_id, np.concatenate([row[:start], statuses]))


def stored_tables() -> Iterator[tuple[str, str]]:
    """The engine version and tier of each table on disk."""
    for header in sorted(_root().glob("*/*/table.json")):
        yield header.parent.parent.name, header.parent.name


def describe_tables() -> str:
    lines = []
    for version, tier in stored_tables():
        table = OutcomeTable(tier, version)
        if sizes := [len(table.stored(task_id)) for task_id in table.task_ids()]:
            actions = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
            lines.append(
                f"{version}, {tier}: {len(sizes):,} tasks, {actions} actions, "
                f"{sum(sizes) / 1e6:,.1f} MB, in {table.folder}"
            )
    return "\n".join(lines) or "No tables yet. Make one with `physzoo cache build`."


def import_official(path: str | os.PathLike[str]) -> OutcomeTable:
    """Stores the official `simulation_cache.gz` as the `imported` table. Rows are never shortened."""
    actions, rows = _read_official(user_path(path))
    tier = next(tier for tier, balls in BALLS_PER_TIER.items() if 3 * balls == actions.shape[1])
    _create(_root() / IMPORTED / tier)
    table = OutcomeTable(tier, IMPORTED)
    with progress("Importing", len(rows)) as advance:
        for task_id, row in rows.items():
            if len(table.stored(task_id)) < len(row):
                _write_row(table.folder, task_id, row)
            advance()
    return table


def _read_official(path: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    known = {task_id for tier in catalog.TIERS for task_id in catalog.task_ids(tier)}
    try:
        with path.open("rb") as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")  # browsers sometimes unpack it
            cache = pickles.load(gzip.GzipFile(fileobj=file) if zipped else file)  # type: ignore[arg-type]
        actions = cache["actions"].values
        rows = {
            task_id: row.values.astype(np.int8, copy=False)
            for task_id, row in cache["statuses_per_task"].items()
            if task_id in known
        }
        if not np.allclose(actions, standard_actions(len(actions), actions.shape[1] // 3)):
            raise ValueError("its actions are not the standard list")
        if not rows or any(
            row.shape != (len(actions),) or abs(row).max() > 1 for row in rows.values()
        ):
            raise ValueError("it does not hold a status for each action on official tasks")
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(
            f"Cannot read {path}: {error.strerror}. Name the simulation_cache.gz."
        ) from None
    except Exception as error:  # foreign bytes can fail in any way
        raise UserError(
            f"{path} is not a whole official PHYRE cache ({error}). Download simulation_cache.gz again."
        ) from None
    return actions, rows


def _root() -> Path:
    return home("phyre", "outcomes")


def _create(folder: Path) -> None:
    if not (folder / "table.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        header = {
            "format_version": FORMAT_VERSION,
            "engine": folder.parent.name,
            "tier": folder.name,
        }
        write_text(folder / "table.json", json.dumps(header))


def _check_format(folder: Path) -> None:
    try:
        version = json.loads((folder / "table.json").read_bytes())["format_version"]
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{folder / 'table.json'} is damaged. Delete that file.") from None
    if version != FORMAT_VERSION:
        raise UserError(f"The table in {folder} has the newer format {version}. Upgrade physzoo.")


def _row_path(folder: Path, task_id: str) -> Path:
    catalog.tier_of(task_id)  # only an official id may become a file name
    return folder / f"{task_id.replace(':', '_')}.npy"


def _write_row(folder: Path, task_id: str, row: np.ndarray) -> None:
    with atomic_path(_row_path(folder, task_id)) as scratch:
        np.save(scratch, row)
