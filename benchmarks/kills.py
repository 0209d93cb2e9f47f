"""Interrupts eval, collect, cache and train at random moments, and checks that each resumes exactly."""

import contextlib
import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tyro

from agents.checkpoints import CONFIG, Checkpoint
from benchmarks.results import Table
from envs.core.errors import check_choice
from envs.core.storage import home
from runners import Run, collect_demos
from runners.store.reader import HEADER, PROGRESS, SUMMARY, key_of

_PICK = "--env manip/Pick-v0 --resume"
_COMMANDS = {
    "eval": f"{_PICK} --agent scripted --workers 2 --episodes 300 --videos 2 --log-steps action",
    "collect": f"{_PICK} --agent scripted --workers 2 --episodes 150 --noise 0.5",
    "cache": "build --tasks 00100 --actions 1000",
    # About half of its time goes to the evaluations on dev.
    "train": f"{_PICK} --agent bc --workers 1 --steps 600 --eval-every 60 --eval-episodes 10",
}
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
_PATIENCE = 60.0  # seconds for a command and its workers to end, after a signal
_INTERRUPTIONS = 200

_AFTER_WORK, _RUNS = "After new work was stored", "Runs, all equal to the unbroken one"
TALLY = Table(
    "kills", ("Interruptions", *(how.name for how in _SIGNALS), _AFTER_WORK, _RUNS), keys=0
)


def main(
    interruptions: int = _INTERRUPTIONS, seed: int = 0, commands: tuple[str, ...] = (*_COMMANDS,)
) -> None:
    """Writes the counts if every run resumes exactly, and stops with an error if one does not.

    Args:
        interruptions: Number of signals, which are shared out among the commands. The three kinds
            of signal take turns.
        seed: Seed of the moments at which the signals are sent.
        commands: The commands to interrupt.
    """
    for name in commands:
        check_choice("command", name, _COMMANDS)
    chance, tally = random.Random(seed), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        collect_demos("manip/Pick-v0", "scripted", episodes=20, out=Path(folder, "demos"))
        for number, name in enumerate(commands):
            share = len(range(number, interruptions, len(commands)))
            tally += _try_out(name, share, Path(folder, name), chance)
    full_size = interruptions == _INTERRUPTIONS and sorted(commands) == sorted(_COMMANDS)
    TALLY.write(
        interruptions, *(tally[column] for column in TALLY.columns[1:]), full_size=full_size
    )


def _try_out(name: str, interruptions: int, folder: Path, chance: random.Random) -> Counter[str]:
    """Returns one command's counts, by the columns of the table."""
    folder.mkdir()
    # The second time, it starts and finds nothing to do.
    seconds, start_up = (_seconds_for(name, folder / "whole") for _ in range(2))
    earliest, latest = 0.6 * start_up, start_up + 0.6 * (seconds - start_up)
    expected, sent = _contents(folder / "whole"), Counter[str]()
    runs = at_work = 0
    while sent.total() < interruptions:
        out, done, runs = folder / str(runs), dict[Any, Any](), runs + 1
        while True:
            process, more = _launch(name, out), sent.total() < interruptions
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(chance.uniform(earliest, latest) if more else None)
            how = _SIGNALS[sent.total() % len(_SIGNALS)]
            if process.returncode is not None or not _interrupt(process, how, chance):
                break
            now = _finished(name, out)
            _check(done.items() <= now.items(), "something finished was lost")
            at_work, done = at_work + (now != done), now
            sent[how.name] += 1
        _check(process.returncode == 0, f"a resumed run failed: {process.communicate()[1]}")
        found = _contents(out)
        unequal = [file for file in found | expected if found.get(file) != expected.get(file)]
        _check(not unequal, f"a resumed {name} differs from the unbroken one in {unequal}")
    print(f"{name}: all {runs} runs equal the unbroken one", flush=True)
    return sent + Counter({_AFTER_WORK: at_work, _RUNS: runs})


def _seconds_for(name: str, out: Path) -> float:
    started, process = time.monotonic(), _launch(name, out)
    _check(process.wait() == 0, f"the unbroken run failed: {process.communicate()[1]}")
    return time.monotonic() - started


def _interrupt(process: subprocess.Popen, how: signal.Signals, chance: random.Random) -> bool:
    """Returns whether the signal cut the command short. It does not if the command was about to end."""
    # Either the command alone, which leaves its workers orphans, or all at once.
    chance.choice([os.kill, os.killpg])(process.pid, how)
    said = process.communicate(timeout=_PATIENCE)[1]  # which waits for the workers too
    _check(process.returncode in (0, -how, 128 + how), f"{how.name} ended it with: {said}")
    return process.returncode != 0


def _launch(name: str, out: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", f"runners.{name}", *_COMMANDS[name].split()]
    variables = dict(os.environ)
    if name != "cache":
        command += ["--out", str(out)]
    else:
        variables["PHYSZOO_HOME"] = str(out)
        if not out.exists():
            (out / "phyre").mkdir(parents=True)
            for shared in ("compiled", "phyre/tasks-v1.npz"):
                (out / shared).symlink_to(home() / shared)
    if name == "train":
        command += ["--demos", str(out.parents[1] / "demos")]
    return subprocess.Popen(
        command,
        env=variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A benchmark that is started in the background ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def _finished(name: str, out: Path) -> dict[Any, Any]:
    if name == "cache":
        rows = {path.name: np.load(path) for path in out.rglob("[0-9]*.npy")}
        return {
            (key, at): row[at : at + 1000].tobytes()
            for key, row in rows.items()
            for at in range(0, len(row), 1000)
        }
    if name == "train":
        return {path.name: Checkpoint(path).digest for path in out.glob("checkpoints/step-*")}
    episodes = Run(out).episodes if (out / HEADER).exists() else []
    by_key = {key_of(episode): str(episode) for episode in episodes}
    _check(len(by_key) == len(episodes), "an episode is counted twice")
    return by_key


def _contents(out: Path) -> dict[str, Any]:
    """All but what holds a time, or an offset that depends on it."""
    found: dict[str, Any] = {}
    for path in (path for path in out.rglob("*") if path.is_file() and not path.is_symlink()):
        name = str(path.relative_to(out))
        if path.name == "episodes.jsonl":
            found[name] = [episode | {"seconds": 0} for episode in Run(out).episodes]
        elif path.name in (PROGRESS, CONFIG, SUMMARY):
            text = path.read_text()
            rows = map(json.loads, text.splitlines() if path.name == PROGRESS else [text])
            found[name] = [row | {"seconds": 0, "command": None} for row in rows]
        elif path.suffix == ".hdf5":
            with h5py.File(path) as file:
                file.visit((keys := list[str]()).append)
                found[name] = {
                    k: np.array(file[k]).tobytes()
                    for k in keys
                    if isinstance(file[k], h5py.Dataset)
                }
        elif path.name not in (HEADER, ".lock") and path.parent.name != "tensorboard":
            found[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return found


def _check(holds: bool, failure: str) -> None:
    if not holds:
        raise RuntimeError(failure)


if __name__ == "__main__":
    tyro.cli(main)
