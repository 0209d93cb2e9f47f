"""What DeepPHY's grid can solve, and our agents under its rules. Run it again to resume."""

from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.commands import evaluated
from benchmarks.results import Table
from envs.benchmark import WITHIN
from envs.core.errors import check_choice
from envs.core.progress import progress
from envs.phyre import Status, outcomes
from envs.phyre.data.folds import load_fold
from envs.phyre.grid import GRID_ACTIONS

GRID = Table("deepphy-grid", ("Tasks", "Distinct tasks", "Invalid actions of the grid"), keys=0)
SUCCESS = Table(
    "deepphy",
    (
        "Agent",
        "Within 1 attempt",
        "Within 5",
        "Within 10",
        "Within 10, ball within",
        "Within 10, ball cross",
    ),
)

_SETUPS = {"BallWithin": "ball_within_template", "BallCross": "ball_cross_template"}
_BUDGETS = (1, 5, 10)
_CEILING = "ceiling"
_ROWS: dict[
    str, tuple[str, str, dict[str, Any]]
] = {  # a label, an agent, and options of `evaluate`
    "random": ("`random`, the mean of ten repeats", "random", {"repeats": 10}),
    "memory": ("`memory`", "memory", {}),
    "ranker": ("`ranker`", "ranker", {"pretrained": True}),
    "ranker-plain": (
        "`ranker` with `generated=0 recall=0`",
        "ranker",
        {"pretrained": True, "agent_kwargs": {"generated": 0, "recall": 0}},
    ),
}
# From a secondary source on the DeepPHY paper.
_PUBLISHED = ("Published: o3, the best model in DeepPHY", "", "", "23.1", "", "")


def main(
    only: tuple[str, ...] = (_CEILING, *_ROWS),
    workers: int = 2,
    out: Path = Path("runs/phyre_deepphy"),
) -> None:
    """Writes success within 1, 5 and 10 attempts on all the tasks, and within 10 on each setup.

    Args:
        only: The rows to measure. `ceiling` simulates every action of the grid on every task.
        workers: Number of processes that play episodes, or of threads that simulate the grid.
        out: The folder of the runs.
    """
    for name in only:
        check_choice("name", name, (_CEILING, *_ROWS))
    for name in only:
        if name == _CEILING:
            _measure_grid(workers)
        else:
            _measure_agent(name, workers, out)
    SUCCESS.write(*_PUBLISHED)


def _measure_grid(threads: int) -> None:
    tasks = [task for setup in _SETUPS.values() for task in load_fold(setup, 0).test]
    rows = []
    with progress("Tasks", len(tasks)) as advance:
        for task in tasks:
            rows.append(outcomes(task, GRID_ACTIONS, threads=threads))
            advance()
    statuses = np.array(rows)
    invalid, solvable = np.mean(statuses == Status.INVALID), (statuses == Status.SOLVED).any(1)
    GRID.write(f"{len(tasks):,}", f"{len(set(tasks)):,}", f"{invalid:.1%}")
    shares = (f"{100 * own.mean():.1f}" for own in (solvable, *np.split(solvable, len(_SETUPS))))
    SUCCESS.write("The ceiling: any of the 512 actions solves", "", "", *shares)


def _measure_agent(name: str, workers: int, out: Path) -> None:
    label, agent, options = _ROWS[name]
    options = options | {"env_kwargs": {"protocol": "deepphy"}, "workers": workers}
    runs = [
        evaluated(f"phyre/{each}-v0", agent, out / f"{name}-{each}", **options) for each in _SETUPS
    ]
    rates = np.array([[run.summary[WITHIN.format(k)] for k in _BUDGETS] for run in runs])
    SUCCESS.write(label, *(f"{100 * rate:.1f}" for rate in (*rates.mean(0), *rates[:, -1])))


if __name__ == "__main__":
    tyro.cli(main)
