"""Plays cases, here or in workers, and stores each episode as it ends."""

import contextlib
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Self

from envs.errors import UserError, check_integer
from runners.cases import Case
from runners.job import Job
from runners.pool import Pool
from runners.recording import Episode
from runners.run_store import RunWriter, key_of

MAX_EPISODES = 1_000_000
MAX_WORKERS = 256
_ERRORS_TO_STOP = 10  # at the start of a run, with no episode that worked


class AllEpisodesFailed(RuntimeError):
    pass


class Stage:
    """Without `workers` or `timeout`, episodes run in this process."""

    def __init__(self, writer: RunWriter, workers: int | None, timeout: float | None) -> None:
        self._writer, self._pool = (
            writer,
            Pool(workers or 1, timeout) if workers or timeout else None,
        )
        self.done = {key_of(episode): episode for episode in writer.run.episodes}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.close()

    def missing(self, cases: Iterable[Case]) -> list[Case]:
        return [case for case in cases if case.key not in self.done]

    def forget(self, is_void: Callable[[Episode], bool]) -> None:
        self.done = {key: episode for key, episode in self.done.items() if not is_void(episode)}

    def play(self, job: Job, cases: Sequence[Case]) -> Generator[Episode, None, None]:
        """Errors are held back until an episode works, so that a broken agent's run can resume."""
        if not cases:
            return
        held: list[Episode] = []
        episodes = self._pool.run(job, cases) if self._pool else job.run(cases)
        with contextlib.closing(episodes):  # type: ignore[type-var]
            for episode in episodes:
                if key_of(episode) not in self.done:
                    held.append(episode)
                if self.done or episode["outcome"] != "error":
                    while held:
                        self.done[key_of(held[0])] = self._writer.append(held[0])
                        del held[0]
                elif len(held) == min(_ERRORS_TO_STOP, len(cases)):
                    raise AllEpisodesFailed(
                        f"The first {len(held)} episodes failed: {episode['error']}"
                    )
                yield episode


def check_options(
    episodes: int | None, seed: int, workers: int | None, timeout: float | None
) -> None:
    check_integer("seed", seed, 0)
    if episodes is not None:
        check_integer("episodes", episodes, 1, MAX_EPISODES)
    if workers is not None:
        check_integer("workers", workers, 1, MAX_WORKERS)
    if timeout is not None and not timeout > 0:
        raise UserError(f"timeout must be a positive number of seconds, not {timeout!r}.")
