"""Trains the rankers, and ships some folds in `agents/pretrained`. Run it again to resume."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import tyro

from agents.checkpoints import pretrained_path
from agents.puzzle.rankers.generalist import shipped
from benchmarks.commands import cost_of, run_command, ship
from benchmarks.phyre_agents import SETUPS
from benchmarks.results import Table, span
from envs.core.errors import check_choice


class Folds(NamedTuple):
    """Numbers of folds, counted from fold 0."""

    measured: int
    shipped: int


FOLDS = {
    "ranker-BallWithin": Folds(10, 3),
    "ranker-BallCross": Folds(10, 10),
    "ranker-TwoBallsWithin": Folds(3, 1),
    "ranker-TwoBallsCross": Folds(10, 1),
    "ranker-Tools": Folds(10, 1),
    "dqn-BallWithin": Folds(1, 1),
    "forward-BallWithin": Folds(1, 1),
    "rpin-BallWithin": Folds(1, 1),
    "path-map-BallWithin": Folds(1, 1),
}
OUT = Path("runs/pretrain")
COSTS = Table(
    "ranker-training",
    ("Agent", "Setup", "CPU minutes, first fold", "CPU minutes, a later fold", "Peak GB"),
    keys=2,
)

_GENERATED = "generated"  # the name of the network from generated scenes, for --only
_GENERALIST = "agents.puzzle.rankers.generalist.agent:Generalist"
_PICKER = "--steps 1500 --agent-kwargs recall=0 mining=0 labels=120 width=96 batch_scenes=64"


def main(
    only: tuple[str, ...] = (_GENERATED, *FOLDS),
    retrain: bool = False,
    workers: int = 1,
    out: Path = OUT,
) -> None:
    """Trains the checkpoints that are missing, and writes each cost that it measured in full.

    Args:
        only: The trainings to run. Processes with different names can share the work.
        retrain: Also train what is shipped, which the table of costs needs. No shipped checkpoint
            is replaced. Start from an empty $PHYSZOO_HOME, so that the labels are counted too.
        workers: Number of processes of each training. Costs are written only with 1.
        out: The folder of the runs.
    """
    for name in only:
        check_choice("name", name, (_GENERATED, *FOLDS))
    if not shipped.PATH.exists() or (retrain and _GENERATED in only):
        _train_generalist(out, workers)
    for name in (name for name in only if name in FOLDS):
        folds = range(FOLDS[name].measured)
        for fold in folds:
            (_train if retrain else checkpoint_of)(name, fold, workers, out)
        costs = [cost for fold in folds if (cost := cost_of(out / f"{name}-{fold}"))]
        if len(costs) == len(folds):
            later = span((cost.minutes for cost in costs[1:]), ".1f") if costs[1:] else ""
            peak = max(cost.gigabytes for cost in costs)
            cells = f"{costs[0].minutes:.1f}", later, f"{peak:.1f}"
            COSTS.write(*labels_of(name), *cells, full_size=workers == 1)


def agent_and_env(name: str) -> tuple[str, str]:
    """For a name in `FOLDS`."""
    agent, _, setup = name.rpartition("-")
    return agent, f"phyre/{setup}-v0"


def labels_of(name: str) -> tuple[str, str]:
    """The agent and the setup of a name in `FOLDS`, as the tables show them."""
    agent, _, setup = name.rpartition("-")
    return f"`{agent}`", SETUPS.get(setup, setup)


def checkpoint_of(name: str, fold: int, workers: int = 1, out: Path = OUT) -> Path:
    """The shipped checkpoint, or else one that is trained now or was trained earlier."""
    path = pretrained_path(*agent_and_env(name), fold)
    return path if path.exists() else _train(name, fold, workers, out)


def _train(name: str, fold: int, workers: int, out: Path) -> Path:
    agent, env = agent_and_env(name)
    run, flags = out / f"{name}-{fold}", f"--env {env} --agent {agent} --fold {fold}"
    run_command("train", f"{flags} --split trainval --workers {workers}", run)
    if fold < FOLDS[name].shipped:
        ship(run / "checkpoints" / "last", pretrained_path(agent, env, fold))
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
    if (first := cost_of(picker)) and (second := cost_of(run)):
        minutes, peak = first.minutes + second.minutes, max(first.gigabytes, second.gigabytes)
        cells = "The network from generated scenes", "", f"{minutes:.0f}", "", f"{peak:.1f}"
        COSTS.write(*cells, full_size=workers == 1)


if __name__ == "__main__":
    tyro.cli(main)
