"""The trainer's side of `on_progress`: it logs, evaluates and checkpoints."""

import contextlib
import itertools
import json
import math
import shutil
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.base import RESUME_PREFIX
from agents.checkpoints import CONFIG, Checkpoint, find_checkpoint, write_checkpoint
from envs.core.progress import notify, progress
from envs.core.storage import atomic_path
from runners.media.tensorboard import ScalarLog
from runners.plan.exposure import Exposure
from runners.store.figures import names_to_show
from runners.store.reader import EPISODES, PROGRESS, Episode, read_rows
from runners.store.writer import write_summary
from runners.training.validation import Validation

_SAVE_EVERY = 60.0  # seconds: the most that an interruption loses
_LOGGED_POINTS = 200  # in a run of known length
_AT_THE_START: dict[str, Any] = {"step": 0, "seconds": 0.0, "finished": False, "fitted": False}
_AT_THE_START |= {"held_out": {}, "trained_on": {}, "log_rows": {PROGRESS: 0, EPISODES: 0}}


@dataclass(frozen=True)
class _Copy:
    """Saves what the learner saved in `source`, but for the files that only resuming needs."""

    source: Path

    def save(self, folder: Path) -> None:
        def left_out(within: str, names: list[str]) -> list[str]:
            own = [name for name in names if name == CONFIG or name.startswith(RESUME_PREFIX)]
            return own if Path(within) == self.source else []

        shutil.copytree(self.source, folder, ignore=left_out, dirs_exist_ok=True)


class Monitor(contextlib.ExitStack):
    def __init__(
        self,
        path: Path,
        learner: Any,
        description: Mapping[str, Any],
        exposure: Exposure,
        validation: Validation | None,
        steps: int | None,
        eval_every: int | None,
    ) -> None:
        super().__init__()
        self._path, self._learner, self._description = path, learner, description
        self._validation, self._steps, self._eval_every = validation, steps, eval_every
        self._best, self._last = (path / "checkpoints" / name for name in ("best", "last"))
        self._held_out: dict[str, float] = {}
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._exposure, self._rows = exposure, Counter[str]()  # of each log
        self._advance: Any = None
        self.step = 0

    def restore(self) -> bool:
        """Goes back to the last checkpoint, if there is one. Returns whether the fit had ended there."""
        last = _opened(self._last)
        state = self._inferred(last.config) | last.config if last else _AT_THE_START
        self.step, self._held_out = state["step"], dict(state["held_out"])
        self._exposure.recall(state["trained_on"])
        self._start_is_due = not last and getattr(self._learner, "starts_from_base", False)
        self._saved_at, self._began = time.monotonic(), time.monotonic() - state["seconds"]
        for name in (PROGRESS, EPISODES):
            self._rows[name] = _cut_back(self._path / name, self.step, state["log_rows"][name])
        self._scalars = ScalarLog(self._path / "tensorboard", self.step)
        self.callback(self._scalars.close)
        if last and not state["finished"]:
            if state["to_evaluate"]:
                self._evaluate(last.path, fitted=state["fitted"])
            if not state["fitted"]:
                self._learner.load(last.path)
        return bool(state["finished"] or state["fitted"])

    def _inferred(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """Works out the state that the checkpoints of release 0.1.0 do not record."""
        step, due = config["step"], self._folder_of(config["step"]).exists()
        ended = step >= self._steps if self._steps else not self._eval_every

        def before_its_evaluation(row: Mapping[str, Any]) -> bool:
            on_dev = row.get("phase") == "dev" or any(key.startswith("dev/") for key in row)
            return config["finished"] or not (due and on_dev and row["step"] == step)

        rows = {
            name: sum(
                1 for _ in itertools.takewhile(before_its_evaluation, _rows_of(self._path / name))
            )
            for name in (() if "log_rows" in config else (PROGRESS, EPISODES))
        }
        return {"to_evaluate": due, "fitted": due and ended, "log_rows": rows, "held_out": {}}

    def __call__(self, step: int, figures: Mapping[str, float]) -> None:
        before, self.step = self.step, int(step)
        if self._start_is_due and not self.step:
            self._start_is_due = False
            self.checkpoint(fitted=False)
            return
        # The bar starts only now, since the agent may first show progress of its own.
        self._advance = self._advance or self.enter_context(progress("Steps", self._steps, before))
        self._advance(self.step - before)
        for name, value in figures.items():
            self._pending[name].append(float(value))
            if name.startswith("held_out") and math.isfinite(value):
                self._held_out[name] = float(value)

        def passed(period: int | None) -> bool:
            return bool(period and self.step // period > before // period)

        if passed(max(1, (self._steps or 0) // _LOGGED_POINTS)):
            self._flush()
        if self.step < (self._steps or math.inf):
            if passed(self._eval_every):
                self.checkpoint(fitted=False)
            elif time.monotonic() - self._saved_at > _SAVE_EVERY:
                self._save_last(self._learner)

    def log_episode(self, phase: str, episode: Episode) -> None:
        when = {"phase": phase, "step": self.step}
        row = {f"info.{key}" if key in when else key: value for key, value in episode.items()}
        self._append(EPISODES, when | row)

    def checkpoint(self, *, fitted: bool) -> None:
        """Saves and evaluates a checkpoint. `last` comes first, and says that an evaluation is due."""
        self._flush()
        self._save_last(self._learner, to_evaluate=True, fitted=fitted)
        self._evaluate(self._last, fitted=fitted)

    def finish(self, marks: Mapping[str, bool]) -> None:
        summary: dict[str, Any] = {"steps": self.step, "seconds": self._seconds(), "best": None}
        if best := _opened(self._best):
            figure = best.config["chosen_by"]
            value = best.config["dev"][figure]
            summary["best"] = {"step": best.config["step"], "figure": figure, "value": value}
        write_summary(self._path, {**summary, **marks})

    def _evaluate(self, last: Path, *, fitted: bool) -> None:
        self._save(kept := self._folder_of(self.step), _Copy(last))
        if self._validation:
            self._validate(self._validation, kept)
        if fitted:
            self._save_last(_Copy(kept), fitted=True, finished=True)

    def _validate(self, validation: Validation, kept: Path) -> None:
        episodes = validation.play(kept)
        figures, best = validation.figures(episodes), _opened(self._best)
        for episode in episodes:
            self.log_episode("dev", episode)
        shown = ", ".join(f"{name} {figures[name]:.4g}" for name in names_to_show(figures))
        notify(f"Step {self.step:,}, on dev: {shown}")
        self._write("dev", figures)

        def merit(own: Mapping[str, float]) -> list[float]:
            """Errors count first, since a mean return leaves them out, and could gain by them."""
            return [-own.get("errors", 0), *(own[name] for name in figures if name in rival)]

        rival = best.config["dev"] if best else {}
        if not best or merit(figures) >= merit(rival):
            cases = [case.name for case in validation.cases if case.options]
            chosen = {"dev": figures, "chosen_by": next(iter(figures)), "chosen_on": cases}
            self._save(self._best, _Copy(kept), resumable=False, **chosen)

    def _folder_of(self, step: int) -> Path:
        return self._last.with_name(f"step-{step:09}")

    def _save_last(
        self,
        source: Any,
        *,
        to_evaluate: bool = False,
        fitted: bool = False,
        finished: bool = False,
    ) -> None:
        state = {"to_evaluate": to_evaluate, "fitted": fitted, "finished": finished}
        self._save(self._last, source, resumable=not fitted, log_rows=self._rows, **state)
        self._saved_at = time.monotonic()

    def _save(self, path: Path, source: Any, *, resumable: bool = False, **facts: Any) -> None:
        config = {"step": self.step, "seconds": self._seconds(), "held_out": self._held_out}
        config |= facts | dict(self._description)
        config["trained_on"] = self._exposure.added_to(self._description["trained_on"])
        write_checkpoint(path, source, config, resumable=resumable)

    def _flush(self) -> None:
        if self._pending:
            self._write("train", {k: statistics.fmean(v) for k, v in self._pending.items()})
            self._pending.clear()

    def _write(self, prefix: str, figures: Mapping[str, float]) -> None:
        named = {f"{prefix}/{name}": value for name, value in figures.items()}
        row = {name: value if math.isfinite(value) else None for name, value in named.items()}
        self._append(PROGRESS, {"step": self.step, "seconds": self._seconds(), **row})
        self._scalars.write(self.step, named)

    def _append(self, name: str, row: Mapping[str, Any]) -> None:
        with (self._path / name).open("a", encoding="utf-8") as log:
            log.write(json.dumps(row) + "\n")
        self._rows[name] += 1

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)


def _rows_of(log: Path) -> Iterable[dict[str, Any]]:
    return (row for _, row in read_rows(log, ["step"]))


def _cut_back(log: Path, step: int, most: int) -> int:
    """Drops the rows from after the checkpoint at which a training resumes. Returns how many stay."""
    kept = 0
    if log.exists():
        with atomic_path(log) as scratch, scratch.open("w", encoding="utf-8") as file:
            for row in itertools.islice(_rows_of(log), most):
                if row["step"] <= step:
                    file.write(json.dumps(row) + "\n")
                    kept += 1
    return kept


def _opened(path: Path) -> Checkpoint | None:
    found = find_checkpoint(path)
    return Checkpoint(found) if found else None
