"""Runs the real commands, so that what a benchmark stores names one that a user can repeat."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path


def run_command(name: str, flags: str, out: Path) -> None:
    """It resumes, and does nothing if the run has ended."""
    if (out / "summary.json").exists():
        return
    command = [sys.executable, "-m", f"runners.{name}", *shlex.split(flags), "--out", str(out)]
    _, status, usage = os.wait4(subprocess.Popen([*command, "--resume"]).pid, 0)
    if status:
        raise RuntimeError(f"The run in {out} failed.")
    minutes, gigabytes = (usage.ru_utime + usage.ru_stime) / 60, usage.ru_maxrss / 1e6
    print(f"{out.name}: {minutes:.1f} CPU minutes, {gigabytes:.1f} GB at most", flush=True)


def ship(checkpoint: Path, target: Path) -> None:
    if not target.exists():
        scratch = shutil.copytree(checkpoint, checkpoint.with_name("copy"), dirs_exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(scratch, target)
