"""The diagnostics of the shipped rankers' own networks, on test tasks. Run it again to resume."""

from pathlib import Path

import tyro

from benchmarks.pretrain import FOLDS, agent_and_env
from runners import evaluate

_ROWS = (
    "ranker-BallWithin",
    "ranker-BallCross",
    "ranker-TwoBallsWithin",
    "dqn-BallWithin",
    "forward-BallWithin",
)


def main(
    only: tuple[str, ...] = _ROWS,
    tasks: int = 150,
    workers: int = 2,
    out: Path = Path("runs/phyre_diagnostics"),
) -> None:
    """`only` takes names such as ranker-BallCross. The `tasks` of each are shared between its folds."""
    for name in only:
        (agent, env), folds = agent_and_env(name), FOLDS[name][1]
        run = evaluate(
            env,
            agent,
            pretrained=True,
            agent_kwargs={"generated": 0} if agent == "ranker" else {},
            fold=range(folds),
            episodes=tasks // folds,
            diagnose=tasks // folds,
            workers=workers,
            out=out / name,
            resume=True,
        )
        print(name, *(f"{key} {value:.3g}" for key, value in run.summary["diagnostics"].items()))


if __name__ == "__main__":
    tyro.cli(main)
