"""Evaluates every checkpoint in a folder, perhaps as a training writes them, and plots the scores."""

import csv
import io
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.checkpoints import Checkpoint
from agents.foreign_files import checkpoints_in
from agents.registry import name_of
from envs.core.errors import UserError
from envs.core.progress import notify
from envs.core.storage import user_path, write_bytes, write_text
from runners.media.tensorboard import write_series
from runners.plan.checks import check
from runners.plan.recipes import class_of
from runners.plan.request import EvalRequest
from runners.store.code_guard import CodeGuard
from runners.store.figures import names_to_show
from runners.store.reader import PROGRESS, SUMMARY, Run, read_rows
from runners.store.writer import amend, open_run, write_summary

_POLL = 1.0  # seconds
_SETTLED = 2.0  # seconds after which a model.zip and its statistics are whole
# What may differ in a resumed run. Each checkpoint's own run checks the rest more closely.
_FREE = ("workers", "ray", "videos", "failure_videos", "video_format", "out")
_RESUMING = ("resume", "retry_errors", "allow_code_change")
_SERIES = ("all_checkpoints", "follow", "patience", "checkpoint")


def evaluate_each(evaluate: Callable[[EvalRequest], Run], request: EvalRequest) -> Run:
    """Makes a run that holds an evaluation of each checkpoint."""
    check(request)
    if request.checkpoint is None or "{fold}" in str(request.checkpoint):
        raise UserError(
            "Name one folder of checkpoints with --checkpoint, such as a training's --out."
        )
    folder = user_path(request.checkpoint)
    left_out = *_FREE, *_RESUMING, *_SERIES
    config = {key: value for key, value in vars(request).items() if key not in left_out}
    config |= {"kind": "checkpoints", "agent": name_of(class_of(request.agent))}
    if not request.follow and not checkpoints_in(folder, request.allow_pickle):
        raise _none_in(folder)
    single = replace(request, all_checkpoints=False, follow=False, resume=True)
    resume, free = request.resume or request.retry_errors, ["timeout"] * request.retry_errors
    # New workers import the user's code again for each checkpoint.
    reloads = request.workers or request.timeout or request.ray
    with open_run(request.out, config, {}, resume=resume, may_change=free) as run:
        path, guard = run.path, CodeGuard(run, request)
        if request.retry_errors:
            amend(run, {"timeout": request.timeout})
        rows = {row["step"]: row for _, row in read_rows(path / PROGRESS, ["step"])}
        _check_same_training(path, rows, checkpoints_in(folder, request.allow_pickle, 0))
        (path / SUMMARY).unlink(missing_ok=True)
        for saved in _arrivals(folder, request):
            out = _folder_of(path, saved.step)
            if (reloads or not guard.has_looked) and not (out / SUMMARY).exists():
                guard()
            summary = evaluate(replace(single, checkpoint=saved.path, out=out)).summary
            rows = dict(sorted((rows | {saved.step: _row(saved, summary)}).items()))
            _publish(path, list(rows.values()), summary["intervals"])
        if not (runs := [Run(_folder_of(path, step)) for step in rows]):
            raise _none_in(folder)
        errors = sum(each.summary["outcomes"].get("error", 0) for each in runs)
        marks = dict(runs[-1].config["marks"])
        for each in (run, *runs):
            marks |= {name: True for name, value in each.config.get("marks", {}).items() if value}
        write_summary(path, {"checkpoints": list(rows.values()), "errors": errors, **marks})
    return run


def _folder_of(path: Path, step: int) -> Path:
    return path / f"step-{step:09}"


def _check_same_training(path: Path, steps: Iterable[int], found: Sequence[Checkpoint]) -> None:
    """Refuses to resume with other checkpoints. Some evaluated ones may be gone, but not all."""
    stored = {
        step: Run(_folder_of(path, step)).config["checkpoints"][0]["digest"] for step in steps
    }
    shared = {saved.step for saved in found} & stored.keys()
    same = {saved.step for saved in found if stored.get(saved.step) == saved.digest}
    if stored and (not shared or same != shared):
        raise UserError(f"Cannot resume {path}: it is of other checkpoints. Use another --out.")


def _arrivals(folder: Path, request: EvalRequest) -> Iterator[Checkpoint]:
    """Yields the folder's checkpoints in the order of their steps, and waits for more to `follow`."""
    seen: dict[int, list[Path]] = {}
    active_at, newest = time.monotonic(), 0.0
    while True:
        last_look = not request.follow or (folder / SUMMARY).exists()
        if (changed := _last_change(folder)) != newest:
            active_at, newest = time.monotonic(), changed
        if not last_look and time.monotonic() - active_at > request.patience:
            notify(f"Nothing has changed in {folder} for {request.patience:g} s, so this ends.")
            last_look = True
        for saved in checkpoints_in(folder, request.allow_pickle, None if last_look else _SETTLED):
            if saved.path not in (at_step := seen.setdefault(saved.step, [])):
                at_step.append(saved.path)
                if len(at_step) > 1:
                    notify(f"Warning: {saved.path} is left out, as {at_step[0].name} has its step.")
                else:
                    yield saved
        if last_look:
            return
        time.sleep(_POLL)


def _last_change(folder: Path) -> float:
    try:
        return max(entry.stat().st_mtime for entry in (folder, *folder.iterdir()))
    except OSError:  # it is yet to be made, or a file has just been replaced
        return 0.0


def _publish(path: Path, rows: Sequence[Mapping[str, Any]], names: Iterable[str]) -> None:
    from runners.media.plots import Line, line_chart  # Matplotlib is slow to import

    write_text(path / PROGRESS, "".join(json.dumps(row) + "\n" for row in rows))
    writer = csv.DictWriter(table := io.StringIO(), list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    write_bytes(path / "curve.csv", table.getvalue().encode())
    write_series(path / "tensorboard", rows)
    panels = {}
    for name in names_to_show(names):
        if known := [row for row in rows if name in row]:
            low, high = (
                [row.get(f"{name}_{end}", row[name]) for row in known] for end in ("low", "high")
            )
            line = Line([row["step"] for row in known], [row[name] for row in known], (low, high))
            panels[name] = {"Mean, and 95% interval": line}
    write_bytes(path / "curve.png", line_chart(panels, "training step"))


def _row(saved: Checkpoint, summary: Mapping[str, Any]) -> dict[str, Any]:
    row = {"step": saved.step, "episodes": summary["episodes"]}
    for name, interval in summary["intervals"].items():
        row |= {} if summary[name] is None else {name: summary[name]}
        row |= {f"{name}_low": interval[0], f"{name}_high": interval[1]} if interval else {}
    return row | saved.config.get("held_out", {})


def _none_in(folder: Path) -> UserError:
    return UserError(
        f"{folder} holds no checkpoints. Name the --out of a training, or a folder of zips."
    )
