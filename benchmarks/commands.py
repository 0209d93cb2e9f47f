"""Runs the real commands, so that what a benchmark stores names one that a user can repeat."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from runners import Run, evaluate


class Cost(NamedTuple):
    """The CPU time of a command, and the peak memory of its largest process."""

    minutes: float
    gigabytes: float


def run_command(name: str, flags: str, out: Path) -> None:
    """Runs or resumes `physzoo NAME` in the folder `out`, unless the run there has ended."""
    if has_ended(out):
        return
    resumed = out.exists()
    command = [sys.executable, "-m", f"runners.{name}", *shlex.split(flags), "--out", str(out)]
    _, status, usage = os.wait4(subprocess.Popen([*command, "--resume"]).pid, 0)
    if status:
        raise RuntimeError(f"The run in {out} failed.")
    if not resumed:
        cost = Cost((usage.ru_utime + usage.ru_stime) / 60, usage.ru_maxrss / 1e6)
        _cost_file(out).write_text(json.dumps(cost))


def has_ended(run: Path) -> bool:
    return (run / "summary.json").exists()


def cost_of(run: Path) -> Cost | None:
    """None unless `run_command` ran it from start to end without a break."""
    path = _cost_file(run)
    return Cost(*json.loads(path.read_text())) if path.exists() and has_ended(run) else None


def _cost_file(run: Path) -> Path:
    return run.with_name(f"{run.name}.cost.json")


def evaluated(env: str, agent: Any, out: Path, **options: Any) -> Run:
    """Runs or resumes an evaluation in this process."""
    return checked(evaluate(env, agent, out=out, resume=True, **options))


def checked(run: Run) -> Run:
    """Refuses an evaluation in which an episode crashed, since that would lower its score."""
    if "error" in run.summary["outcomes"]:
        raise RuntimeError(
            f"Episodes failed in {run.path}. Mend the cause, and delete that folder."
        )
    return run


def ship(checkpoint: Path, target: Path) -> None:
    """Copies a checkpoint into the package. One that is already shipped is never replaced."""
    if not target.exists():
        scratch = shutil.copytree(checkpoint, checkpoint.with_name("copy"), dirs_exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(scratch, target)
