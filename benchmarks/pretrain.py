"""Trains the rankers, and ships some folds in `agents/pretrained`. Run it again to resume."""

import subprocess
import sys
from pathlib import Path

import tyro

from agents.checkpoints import pretrained_path
from agents.puzzle.rankers.generalist import shipped
from benchmarks.commands import run_command, ship
from envs.core.errors import check_choice

# The first so many folds are measured, and the first so many are shipped.
FOLDS = {
    "ranker-BallWithin": (10, 3),
    "ranker-BallCross": (10, 10),
    "ranker-TwoBallsWithin": (3, 1),
    "ranker-TwoBallsCross": (10, 1),
    "ranker-Tools": (10, 1),
    "dqn-BallWithin": (1, 1),
    "forward-BallWithin": (1, 1),
    "rpin-BallWithin": (1, 1),
    "path-map-BallWithin": (1, 1),
}
OUT = Path("runs/pretrain")

_GENERALIST = "agents.puzzle.rankers.generalist.agent:Generalist"
_PICKER = "--steps 1500 --agent-kwargs recall=0 mining=0 labels=120 width=96 batch_scenes=64"


def main(only: tuple[str, ...] = (), workers: int = 1, out: Path = OUT) -> None:
    """`only` takes names such as ranker-BallCross, so that several processes can share the work."""
    for name in only:
        check_choice("name", name, FOLDS)
    if not shipped.PATH.exists():
        _train_generalist(out, workers)
    for name in only or FOLDS:
        for fold in range(FOLDS[name][0]):
            checkpoint_of(name, fold, workers, out)


def agent_and_env(name: str) -> tuple[str, str]:
    agent, _, setup = name.rpartition("-")
    return agent, f"phyre/{setup}-v0"


def checkpoint_of(name: str, fold: int, workers: int = 1, out: Path = OUT) -> Path:
    """The shipped one, or else one that is trained now or was earlier."""
    agent, env = agent_and_env(name)
    if (target := pretrained_path(agent, env, fold)).exists():
        return target
    run, flags = out / f"{name}-{fold}", f"--env {env} --agent {agent} --fold {fold}"
    run_command("train", f"{flags} --split trainval --workers {workers}", run)
    if fold < FOLDS[name][1]:
        ship(run / "checkpoints" / "last", target)
    return run / "checkpoints" / "last"


def _train_generalist(out: Path, workers: int) -> None:
    """A small ranker learns from `random` tasks, and then picks the actions to label on new scenes."""
    tasks, picker, run = out / "random-tasks", out / "scout", out / "generalist"
    generate = ["generate", "--template", "random", "--count", "2000", "--out", str(tasks)]
    subprocess.run([sys.executable, "-m", "runners.tasks", *generate], check=True)
    env = f"--env phyre/BallWithin-v0 --env-kwargs tasks={tasks} --workers {workers}"
    run_command("train", f"{env} --agent ranker {_PICKER}", picker)
    run_command("train", f"{env} --agent {_GENERALIST} --base {picker} --steps 4000", run)
    ship(run / "checkpoints" / "last", shipped.PATH)


if __name__ == "__main__":
    tyro.cli(main)
