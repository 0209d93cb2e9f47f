"""Trains the shipped checkpoints that are missing from `agents/pretrained`. Run it again to resume."""

import shutil
import subprocess
import sys
from pathlib import Path

import tyro

from agents.checkpoints import pretrained_path

SHIPPED = {
    ("ranker", "BallWithin"): range(3),
    ("ranker", "BallCross"): range(10),
    ("ranker", "TwoBallsWithin"): range(1),
    ("dqn", "BallWithin"): range(1),
    ("forward", "BallWithin"): range(1),
}


def main(only: tuple[str, ...] = (), workers: int = 1, out: Path = Path("runs/pretrain")) -> None:
    """`only` takes names such as ranker-BallCross, so that several processes can share the work."""
    for (agent, setup), folds in SHIPPED.items():
        for fold in folds if not only or f"{agent}-{setup}" in only else ():
            env, run = f"phyre/{setup}-v0", out / f"{agent}-{setup}-{fold}"
            if (target := pretrained_path(agent, env, fold)).exists():
                continue
            flags = (
                f"--env {env} --agent {agent} --fold {fold} --split trainval --workers {workers}"
            )
            command = [sys.executable, "-m", "runners.train", *flags.split(), "--out", str(run)]
            subprocess.run([*command, "--resume"], check=True)
            scratch = shutil.copytree(
                run / "checkpoints" / "last", run / "copy", dirs_exist_ok=True
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(scratch, target)


if __name__ == "__main__":
    tyro.cli(main)
