"""The evaluator's own speed and memory. Run it on a quiet machine with two cores or more."""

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

_ROUNDS = 3
_COMMANDS = ("eval", "train", "collect", "demos", "report", "cache")
_FOLDS = (
    "--env phyre/BallCross-v0 --agent finite-diff",
    "--env phyre/BallWithin-v0 --agent ranker --pretrained",
    "--env phyre/TwoBallsCross-v0 --agent finite-diff",
    "--env phyre/TwoBallsWithin-v0 --agent ranker --pretrained",
)


def main(only: tuple[str, ...] = ("start", "pendulum", "workers", "scale")) -> None:
    parts = {"start": _start, "pendulum": _pendulum, "workers": _workers, "scale": _scale}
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
    helps = {
        n: statistics.median(_measured("-m", f"runners.{n}", "--help")[0] for _ in range(5))
        for n in _COMMANDS
    }
    print(f"--help: {min(helps.values()):.2f} to {max(helps.values()):.2f} s")
    script = "import gymnasium; from time import time; t = time(); import envs; print(time() - t)"
    added = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)
    )
    print(f"import envs adds {1000 * added:.1f} ms")


def _pendulum(folder: Path, episodes: int = 96) -> None:
    """Each side loads the zip and makes its envs, and ours also writes its run."""
    import torch
    from stable_baselines3 import SAC
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    from runners import Run, evaluate

    torch.set_num_threads(1)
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
    print(
        f"One episode's return: {episode['return']:.6f}, and SB3's {theirs(1, 1, episode['seed'])}"
    )
    for envs in (1, 8):
        times = [(_timed(ours, envs), _timed(theirs, envs)) for _ in range(_ROUNDS)]
        rate, ratio = (
            statistics.median(each)
            for each in zip(*((200 * episodes / a, b / a) for a, b in times), strict=True)
        )
        print(f"{envs} envs: {rate:,.0f} steps a second, {ratio:.2f} times evaluate_policy")


def _timed(work: Callable[[int], object], envs: int) -> float:
    started = time.perf_counter()
    work(envs)
    return time.perf_counter() - started


def _workers(folder: Path) -> None:
    """Whole commands, from start to end."""
    for job in _FOLDS:
        flags = ["-m", "runners.eval", *job.split(), "--fold", "0"]
        _measured(*flags, "--episodes", 1, "--out", tempfile.mkdtemp(dir=folder))  # compiles
        start, one, two = (
            _measured(*flags, *more, "--out", tempfile.mkdtemp(dir=folder))[0]
            for more in (("--episodes", 1), ("--workers", 1), ("--workers", 2))
        )
        print(f"| `{job}` | {start:.1f} | {one:.1f} | {two:.1f} | {one / two:.2f} |")


def _scale(folder: Path) -> None:
    """The time of a run of 1,000, with its start and its pictures, is taken off."""
    flags = ["-m", "runners.eval", "--env", "CartPole-v1", "--agent", "random"]
    rounds = [
        {
            count: _measured(*flags, "--episodes", count, "--out", folder / f"{count}-{number}")
            for count in (1000, 10_000, 100_000)
        }
        for number in range(_ROUNDS)
    ]
    for count in (10_000, 100_000):
        seconds = statistics.median(each[count][0] - each[1000][0] for each in rounds)
        memory = max(each[count][1] for each in rounds)
        print(f"{count:,} episodes: {1000 * seconds / (count - 1000):.2f} ms, {memory:.0f} MB")
    seconds, _ = _measured("-m", "runners.report", folder / "100000-0", "--out", folder / "report")
    print(f"The report on the larger, with its page: {seconds:.1f} s")


if __name__ == "__main__":
    tyro.cli(main)
