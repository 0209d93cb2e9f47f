"""Keeps the actions of a run's first failures, and films those failures by replaying them."""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agents.base import CallsModel
from envs.core.progress import counted, notify
from runners.plan.cases import Case
from runners.plan.planner import Plan
from runners.rollout.actions import Replay, actions_file
from runners.rollout.loop import Job
from runners.store.episode_log import EpisodeLog, store_files
from runners.store.figures import outcome_of
from runners.store.reader import FILES, Episode, key_of
from runners.workers.executor import Executor

_ALWAYS_KEPT = 20  # so that a finished run can still be filmed
_RESULT = ("success", "outcome", "steps", "return")


class Failures:
    """A run's first failures, in the order of the cases and not of time. It films `wanted` of them."""

    def __init__(self, plans: Sequence[Plan], log: EpisodeLog, wanted: int) -> None:
        self._plans, self._log, self._wanted = plans, log, wanted
        self._kept = max(wanted, _ALWAYS_KEPT)
        self._folds = {plan.fold: (index, plan.cases) for index, plan in enumerate(plans)}
        self._first = [self._place(e) for _, _, e in itertools.islice(self._all(), self._kept)]

    def without_spare_actions(self, episode: Episode) -> Episode:
        """Removes the stored actions from an episode that cannot be among the first failures."""
        if _is_failure(episode):
            bisect.insort(self._first, place := self._place(episode))
            if len(self._first) > self._kept and self._first.pop() == place:
                files = episode.get(FILES, {}).items()
                episode[FILES] = {k: v for k, v in files if not k.startswith("actions/")}
        return episode

    def drop_spare_actions(self) -> None:
        """Deletes the actions that were kept only because they arrived before an earlier failure."""
        for _, case, _ in itertools.islice(self._all(), self._kept, None):
            (self._log.folder / actions_file(case)).unlink(missing_ok=True)

    def film(self, executor: Executor, job: Job) -> None:
        chosen = list(itertools.islice(self._all(), self._wanted))
        if chosen:
            notify(f"Filming {counted(len(chosen), 'failure')}")
        elif self._wanted:
            notify("No failure was filmed, as the env reported none by is_success or success.")
        for plan, own in itertools.groupby(chosen, lambda failure: failure[0]):
            failures = [failure[1:] for failure in own]
            filming = Job(
                plan.env,
                None,
                stop_if_stuck=job.stop_if_stuck,
                filmed=frozenset(case.key for case, _ in failures),
                video_format=job.video_format,
                keeps_failures=True,
            )
            paths = {c.agent_seed: self._log.folder / actions_file(c) for c, _ in failures}
            stored = {seed: path.read_bytes() for seed, path in paths.items() if path.exists()}
            replayable = [failure for failure in failures if failure[0].agent_seed in stored]
            left = [failure for failure in failures if failure[0].agent_seed not in stored]
            left += self._play(executor, filming, Replay(stored), replayable)
            # It has no stored actions, or its env draws from a generator that the agent shares.
            if left and _can_play_again(agent := plan.fitted_agent()):
                notify(f"The agent plays {len(left):,} of them again, as they cannot be replayed.")
                left = self._play(executor, filming, agent, left)
            for case, _ in left:
                notify(
                    f"Warning: case {case.name} is not filmed, since it did not end as recorded."
                )

    def _play(
        self, executor: Executor, job: Job, agent: Any, failures: Sequence[tuple[Case, Episode]]
    ) -> list[tuple[Case, Episode]]:
        """Stores the films that show what was recorded. Returns the other failures."""
        left = {case.key: (case, episode) for case, episode in failures}
        job = dataclasses.replace(job, agent=agent)
        for again in executor.run(job, (case for case, _ in failures)):
            case, recorded = left[key_of(again)]
            files, stored = again.get(FILES, {}), self._log.folder / actions_file(case)
            same_actions = not stored.exists() or stored.read_bytes() == files.get(
                actions_file(case)
            )
            if same_actions and all(again[key] == recorded[key] for key in _RESULT):
                name = f"failures/{Path(again['video']).name}"
                store_files(self._log.folder, {name: files[again["video"]]})
                del left[case.key]
        return list(left.values())

    def _all(self) -> Iterator[tuple[Plan, Case, Episode]]:
        for plan in self._plans:
            done = (case for case in plan.cases if case.key in self._log)
            for episode, case in zip(self._log.read(plan.cases), done, strict=True):
                if _is_failure(episode):
                    yield plan, case, episode

    def _place(self, episode: Episode) -> tuple[int, int]:
        index, cases = self._folds[episode["fold"]]
        return index, cases.position(episode["case"], episode["repeat"])


def _can_play_again(agent: Any) -> bool:
    return not (getattr(agent, "online", False) or isinstance(agent, CallsModel))


def _is_failure(episode: Episode) -> bool:
    return episode["success"] is False and outcome_of(episode) != "error"
