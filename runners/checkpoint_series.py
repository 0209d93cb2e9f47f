"""Evaluates every checkpoint in a folder, perhaps as a training writes them, and plots the scores."""

import csv
import io
import json
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from agents.checkpoints import Checkpoint
from agents.foreign_files import checkpoints_in
from agents.registry import name_of
from envs.errors import UserError, check_number
from envs.progress import notify
from envs.storage import write_bytes, write_text
from runners.agent_recipe import class_of
from runners.run import PROGRESS, SUMMARY, Run
from runners.run_store import new_folder, open_run, write_summary
from runners.tensorboard_log import write_series

_POLL = 1.0  # seconds
_SETTLED = (
    2.0  # seconds since its last change, after which a model.zip and its statistics are whole
)
# What may differ in a resumed run. Each checkpoint's own run checks the rest more closely.
_FREE = ("workers", "ray", "videos", "failure_videos", "video_format", "out", "resume")
_SERIES = ("all_checkpoints", "follow", "patience", "checkpoint")


def evaluate_each(evaluate: Callable[..., Run], options: Mapping[str, Any]) -> Run:
    """`options` are the keywords of `evaluate`. Each checkpoint gets a run inside this one."""
    if options["checkpoint"] is None or "{fold}" in str(options["checkpoint"]):
        raise UserError(
            "Name one folder of checkpoints with --checkpoint, such as a training's --out."
        )
    check_number("patience", options["patience"], 0, 1e9)
    folder, agent_class = Path(options["checkpoint"]).expanduser(), class_of(options["agent"])
    config = {key: value for key, value in options.items() if key not in (*_FREE, *_SERIES)}
    config |= {"kind": "checkpoints", "agent": name_of(agent_class)}
    if not options["follow"] and not checkpoints_in(folder, options["allow_pickle"]):
        raise _none_in(folder)
    out = options["out"]
    path = new_folder(options["env"], config["agent"]) if out is None else Path(out).expanduser()
    runs: dict[int, tuple[Checkpoint, Run]] = {}
    with open_run(path, config, resume=options["resume"]) as run:
        (path / SUMMARY).unlink(missing_ok=True)
        for saved in _arrivals(folder, options):
            own = {"checkpoint": saved.path, "out": path / f"step-{saved.step:09}", "resume": True}
            runs[saved.step] = (
                saved,
                evaluate(**{**options, "all_checkpoints": False, "follow": False, **own}),
            )
            rows = _publish(path, [runs[step] for step in sorted(runs)])
        if not runs:
            raise _none_in(folder)
        errors = sum(each.summary["outcomes"].get("error", 0) for _, each in runs.values())
        write_summary(
            path, {"checkpoints": rows, "errors": errors, **runs[max(runs)][1].config["marks"]}
        )
    return run


def _arrivals(folder: Path, options: Mapping[str, Any]) -> Iterator[Checkpoint]:
    """In the order of their steps, one for each step."""
    seen: set[int] = set()
    active_at, newest = time.monotonic(), 0.0
    while True:
        last_look = not options["follow"] or (folder / SUMMARY).exists()
        if (changed := _last_change(folder)) != newest:
            active_at, newest = time.monotonic(), changed
        if not last_look and time.monotonic() - active_at > options["patience"]:
            notify(f"Nothing has changed in {folder} for {options['patience']:g} s, so this ends.")
            last_look = True
        for saved in checkpoints_in(
            folder, options["allow_pickle"], None if last_look else _SETTLED
        ):
            if saved.step not in seen:
                seen.add(saved.step)
                yield saved
        if last_look:
            return
        time.sleep(_POLL)


def _last_change(folder: Path) -> float:
    try:
        return max(entry.stat().st_mtime for entry in (folder, *folder.iterdir()))
    except OSError:  # it is yet to be made, or a file has just been replaced
        return 0.0


def _publish(path: Path, runs: list[tuple[Checkpoint, Run]]) -> list[dict[str, Any]]:
    from runners.plots import Line, line_chart  # Matplotlib is slow to import

    rows = [_row(saved, run.summary) for saved, run in runs]
    write_text(path / PROGRESS, "".join(json.dumps(row) + "\n" for row in rows))
    writer = csv.DictWriter(table := io.StringIO(), list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    write_bytes(path / "curve.csv", table.getvalue().encode())
    write_series(path / "tensorboard", rows)
    panels = {}
    for name in runs[-1][1].summary["intervals"]:
        if known := [row for row in rows if name in row]:
            low, high = (
                [row.get(f"{name}_{end}", row[name]) for row in known] for end in ("low", "high")
            )
            line = Line([row["step"] for row in known], [row[name] for row in known], (low, high))
            panels[name] = {"Mean, and 95% interval": line}
    write_bytes(path / "curve.png", line_chart(panels, "training step"))
    return rows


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
