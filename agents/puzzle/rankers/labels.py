"""Simulated verdicts on training tasks, kept on disk.

What is stored for a task derives from that task alone, so every fold can share it and none leaks.
"""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.puzzle.rankers.search import into_scene, mutate, unseen
from envs.core.progress import progress
from envs.core.storage import atomic_path, home
from envs.phyre import Status, Task, outcomes
from envs.phyre.actions import are_valid, to_pixels
from envs.phyre.data.catalog import is_official
from envs.phyre.engines import get_engine
from envs.phyre.geometry import obstacles_of
from envs.phyre.observations import body_boxes, scene_of

Arrays = dict[str, np.ndarray]

_RECIPE = 1  # raise it with any change to what is stored
_ROUNDS = 4
_DRAWN_PER_KEPT = 8  # most draws are invalid


class Labels(NamedTuple):
    actions: np.ndarray
    solved: np.ndarray


def label(task: Task, actions: np.ndarray) -> Labels:
    return Labels(actions, outcomes(task, actions, threads=1) == Status.SOLVED)


def explore(task: Task, hints: np.ndarray, count: int, random: np.random.Generator) -> Labels:
    """Labels up to `count` valid actions: the hints, two fifths at random, the rest near solutions."""

    def playable(actions: np.ndarray, known: np.ndarray) -> np.ndarray:
        return unseen(actions[are_valid(obstacles_of(task), actions)], known)

    hints, blind = hints.astype(np.float32), count // 5
    actions = playable(hints, hints[:0])
    for draws in _blind_draws(task, _DRAWN_PER_KEPT * blind, hints.shape[1], random):
        actions = np.vstack([actions, playable(draws, actions)[:blind]])
    solved = label(task, actions).solved
    per_round = max(0, count - len(actions)) // _ROUNDS
    for _ in range(_ROUNDS if solved.any() else 0):
        near = playable(mutate(actions[solved], 4 * per_round, random), actions)[:per_round]
        actions, solved = np.vstack([actions, near]), np.append(solved, label(task, near).solved)
    return Labels(actions, solved)


def _blind_draws(
    task: Task, count: int, size: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Uniform actions, and ones whose balls are in line with a dynamic body."""
    uniform, aimed = random.random((2, count, size), np.float32)
    centers, half_sizes, _ = body_boxes(scene_of(task))
    balls = to_pixels(aimed)
    movers = random.choice(np.flatnonzero([body.dynamic for body in task.bodies]), balls.shape[:2])
    reach = half_sizes[movers, 0] + balls[..., 2]
    balls[..., 0] = centers[movers, 0] + reach * random.uniform(-1, 1, reach.shape)
    return uniform, into_scene(balls)


def stored(
    kind: str,
    tasks: Sequence[Task],
    compute: Callable[[Task, np.random.Generator], Arrays],
    threads: int,
) -> list[Arrays]:
    """Runs `compute` on each task, or reads its cached result. `kind` must name all its settings."""

    def fetch(task: Task) -> Arrays:
        digest = task.digest()
        # Labels start from a task's solutions, and a user's own task has its own, or none.
        solutions = zlib.crc32(repr(task.solutions).encode())
        name = digest if is_official(task) else f"{digest}-{solutions:08x}"
        return cached(kind, name, lambda: compute(task, np.random.default_rng(int(digest, 16))))

    pool, results = ThreadPoolExecutor(threads), []
    try:
        with progress(f"Labelling ({kind})", len(tasks)) as advance:
            for arrays in pool.map(fetch, tasks):
                results.append(arrays)
                advance()
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def cached(kind: str, name: str, compute: Callable[[], Arrays]) -> Arrays:
    path = home("phyre", "labels", f"{get_engine('fast').version}-{_RECIPE}", kind) / f"{name}.npz"
    if (arrays := _read(path)) is None:
        arrays = compute()
        with atomic_path(path) as scratch:
            np.savez_compressed(scratch, allow_pickle=False, **arrays)
    return arrays


def _read(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as stream:
            return dict(np.load(stream))
    except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
        return None
