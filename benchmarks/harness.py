"""The evaluator's own speed and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tyro

from benchmarks.results import Table, span
from envs.core.errors import check_choice

START = Table("evaluator-start", ("What is timed", "Time"))
PENDULUM = Table("evaluator-sb3", ("Envs", "Steps a second", "Relative to `evaluate_policy`"))
RETURNS = Table(
    "evaluator-return", ("Return from `physzoo eval`", "From `evaluate_policy`"), keys=0
)
SCALE = Table("evaluator-scale", ("Episodes", "ms an episode", "Peak MB", "Seconds for the report"))
WORKERS = Table(
    "evaluator-workers",
    ("Setup", "Agent", "Start", "One worker", "Two workers", "Speed-up"),
    keys=2,
)

_ROUNDS = 3
_COMMANDS = ("eval", "train", "collect", "demos", "report", "cache")
_FOLDS = (  # a setup, and an agent with its flags
    ("BallCross", "finite-diff"),
    ("BallWithin", "ranker --pretrained"),
    ("TwoBallsCross", "finite-diff"),
    ("TwoBallsWithin", "ranker --pretrained"),
)
_PENDULUM_EPISODES = 96
_BASELINE, _COUNTS = 1000, (10_000, 100_000)  # episodes of CartPole


def main(only: tuple[str, ...] = ("start", "pendulum", "workers", "scale")) -> None:
    """Writes the tables on the evaluator. Run it on a quiet machine with two cores or more.

    Args:
        only: The parts to measure: the time to start, the speed beside Stable-Baselines3 on
            Pendulum, the gain from a second worker, and the cost of many episodes.
    """
    parts = {"start": _start, "pendulum": _pendulum, "workers": _workers, "scale": _scale}
    for name in only:
        check_choice("part", name, parts)
    for name in only:
        # Each in a process of its own, since a command's peak memory starts from its parent's.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as process:
            process.submit(parts[name], Path(folder)).result()


def _measured(*arguments: object) -> tuple[float, float]:
    """The seconds of a Python command, and the most MB that one of its processes held."""
    started, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    said = process.stderr.read().decode() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} ended with {os.waitstatus_to_exitcode(status)}:\n{said}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def _start(folder: Path) -> None:
    helps = [
        statistics.median(_measured("-m", f"runners.{name}", "--help")[0] for _ in range(5))
        for name in _COMMANDS
    ]
    START.write("`--help` of a command", f"{span(helps, '.2f')} s")
    script = "import gymnasium; from time import time; t = time(); import envs; print(time() - t)"
    added = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)
    )
    START.write("`import envs`, after Gymnasium", f"{1000 * added:.1f} ms")


def _pendulum(folder: Path) -> None:
    """Each side loads the zip and makes its envs, and ours also writes its run."""
    import torch
    from stable_baselines3 import SAC
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    from runners import Run, evaluate

    torch.set_num_threads(1)
    episodes = _PENDULUM_EPISODES
    SAC("MlpPolicy", "Pendulum-v1", buffer_size=300, seed=0).learn(300).save(
        path := folder / "model.zip"
    )

    def ours(envs: int, count: int = episodes) -> Run:
        out = tempfile.mkdtemp(dir=folder)
        return evaluate(
            "Pendulum-v1",
            "sb3",
            checkpoint=path,
            allow_pickle=True,
            episodes=count,
            num_envs=envs,
            out=out,
        )

    def theirs(envs: int, count: int = episodes, seed: int = 0) -> object:
        return evaluate_policy(SAC.load(path), make_vec_env("Pendulum-v1", envs, seed), count)[0]

    (episode,) = ours(1, 1).episodes
    RETURNS.write(f"{episode['return']:.6f}", f"{theirs(1, 1, episode['seed']):.6f}")
    for envs in (1, 8):
        times = [(_timed(ours, envs), _timed(theirs, envs)) for _ in range(_ROUNDS)]
        rate, ratio = (
            statistics.median(each)
            for each in zip(*((200 * episodes / a, b / a) for a, b in times), strict=True)
        )
        PENDULUM.write(envs, f"{rate:,.0f}", f"{ratio:.2f}")


def _timed(work: Callable[[int], object], envs: int) -> float:
    started = time.perf_counter()
    work(envs)
    return time.perf_counter() - started


def _workers(folder: Path) -> None:
    """Whole commands, from start to end."""
    for setup, agent in _FOLDS:
        flags = f"-m runners.eval --env phyre/{setup}-v0 --agent {agent} --fold 0".split()
        _measured(*flags, "--episodes", 1, "--out", tempfile.mkdtemp(dir=folder))  # compiles
        start, one, two = (
            _measured(*flags, *more, "--out", tempfile.mkdtemp(dir=folder))[0]
            for more in (("--episodes", 1), ("--workers", 1), ("--workers", 2))
        )
        cells = f"{start:.1f}", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"
        WORKERS.write(f"`{setup}`", f"`{agent.split()[0]}`", *cells)


def _scale(folder: Path) -> None:
    """The time of a short run is subtracted, which leaves out the start and the pictures."""
    flags = ["-m", "runners.eval", "--env", "CartPole-v1", "--agent", "random"]
    rounds = [
        {
            count: _measured(*flags, "--episodes", count, "--out", folder / f"{count}-{number}")
            for count in (_BASELINE, *_COUNTS)
        }
        for number in range(_ROUNDS)
    ]
    largest = max(_COUNTS)
    report, _ = _measured(
        "-m", "runners.report", folder / f"{largest}-0", "--out", folder / "report"
    )
    for count in _COUNTS:
        seconds = statistics.median(each[count][0] - each[_BASELINE][0] for each in rounds)
        memory = max(each[count][1] for each in rounds)
        cells = f"{1000 * seconds / (count - _BASELINE):.2f}", f"{memory:.0f}"
        SCALE.write(f"{count:,}", *cells, f"{report:.1f}" if count == largest else "")


if __name__ == "__main__":
    tyro.cli(main)
