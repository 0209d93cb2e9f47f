"""The diagnostics of the shipped rankers' own networks, on test tasks. Run it again to resume."""

from pathlib import Path

import tyro

from benchmarks.commands import evaluated
from benchmarks.pretrain import FOLDS, agent_and_env, labels_of
from benchmarks.results import Table
from envs.core.errors import check_choice

_FIGURES = {
    "Accuracy: solving, failing": ["accuracy_solving", "accuracy_failing"],
    "AUCCESS of 1k, 2k, 5k, 10k candidates": [f"auccess_{k}000_candidates" for k in (1, 2, 5, 10)],
    "AUCCESS with 2, 4, 8 radii": [f"auccess_{count}_radii" for count in (2, 4, 8)],
}
DIAGNOSTICS = Table("ranker-diagnostics", ("Agent", "Setup", *_FIGURES), keys=2)

ERROR_SECONDS = (1, 5, 10)
ERRORS = Table("prediction-errors", ("Agent", *(f"After {second} s" for second in ERROR_SECONDS)))

_TASKS = 150
_ROWS = (
    "ranker-BallWithin",
    "ranker-BallCross",
    "ranker-TwoBallsWithin",
    "dqn-BallWithin",
    "forward-BallWithin",
)


def main(
    only: tuple[str, ...] = _ROWS,
    tasks: int = _TASKS,
    workers: int = 2,
    out: Path = Path("runs/phyre_diagnostics"),
) -> None:
    """Writes the diagnostics of each ranker, and the prediction error of `forward`.

    Args:
        only: The rows to measure.
        tasks: Number of test tasks for each row, which are shared out among its shipped folds.
        workers: Number of processes that play episodes.
        out: The folder of the runs.
    """
    for name in only:
        check_choice("name", name, _ROWS)
    for name in only:
        (agent, env), folds = agent_and_env(name), FOLDS[name].shipped
        figures = evaluated(
            env,
            agent,
            out / name,
            pretrained=True,
            agent_kwargs={"generated": 0} if agent == "ranker" else {},
            fold=range(folds),
            episodes=tasks // folds,
            diagnose=tasks // folds,
            workers=workers,
        ).summary["diagnostics"]
        cells = (", ".join(f"{100 * figures[key]:.1f}" for key in own) for own in _FIGURES.values())
        DIAGNOSTICS.write(*labels_of(name), *cells, full_size=tasks == _TASKS)
        if agent == "forward":
            errors = (f"{figures[f'error_{second}s']:.1f}" for second in ERROR_SECONDS)
            ERRORS.write("`forward`", *errors, full_size=tasks == _TASKS)


if __name__ == "__main__":
    tyro.cli(main)
