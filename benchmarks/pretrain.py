"""Trains the shipped checkpoints that are missing from `agents/pretrained`. Run it again to resume."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import tyro

from agents.checkpoints import pretrained_path
from envs.errors import check_choice

SHIPPED = {
    ("ranker", "BallWithin"): range(3),
    ("ranker", "BallCross"): range(10),
    ("ranker", "TwoBallsWithin"): range(1),
    ("dqn", "BallWithin"): range(1),
    ("forward", "BallWithin"): range(1),
}
NAMES = [f"{agent}-{setup}" for agent, setup in SHIPPED]


def main(only: tuple[str, ...] = (), workers: int = 1, out: Path = Path("runs/pretrain")) -> None:
    """`only` takes names such as ranker-BallCross, so that several processes can share the work."""
    for name in only:
        check_choice("name", name, NAMES)
    for (agent, setup), folds in SHIPPED.items():
        for fold in folds if not only or f"{agent}-{setup}" in only else ():
            env, run = f"phyre/{setup}-v0", out / f"{agent}-{setup}-{fold}"
            if (target := pretrained_path(agent, env, fold)).exists():
                continue
            flags = (
                f"--env {env} --agent {agent} --fold {fold} --split trainval --workers {workers}"
            )
            command = [sys.executable, "-m", "runners.train", *flags.split(), "--out", str(run)]
            _, status, usage = os.wait4(subprocess.Popen([*command, "--resume"]).pid, 0)
            if status:
                raise RuntimeError(f"The training in {run} failed.")
            minutes, gigabytes = (usage.ru_utime + usage.ru_stime) / 60, usage.ru_maxrss / 1e6
            print(f"{run.name}: {minutes:.1f} CPU minutes, {gigabytes:.1f} GB at most", flush=True)
            scratch = shutil.copytree(
                run / "checkpoints" / "last", run / "copy", dirs_exist_ok=True
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch, target)


if __name__ == "__main__":
    tyro.cli(main)
