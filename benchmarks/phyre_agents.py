"""AUCCESS of PHYRE's baseline agents on the four main setups. Run it again to resume."""

from pathlib import Path

import tyro

from benchmarks.commands import evaluated
from benchmarks.results import Table
from envs.core.errors import check_choice

SETUPS = {
    "BallWithin": "Ball within",
    "BallCross": "Ball cross",
    "TwoBallsWithin": "Two balls within",
    "TwoBallsCross": "Two balls cross",
}
AGENTS = ("sweep", "memory", "kde", "finite-diff", "oracle")
SCORES = Table("phyre-agents", ("Agent", *SETUPS.values()))

_FOLDS = "0-9"


def main(
    agents: tuple[str, ...] = AGENTS,
    setups: tuple[str, ...] = tuple(SETUPS),
    folds: str = _FOLDS,
    workers: int = 2,
    out: Path = Path("runs/phyre_agents"),
) -> None:
    """Writes the mean AUCCESS over the folds and its standard deviation, and prints each fold's.

    Args:
        agents: The agents to evaluate. Only those of the table are written to it.
        setups: The setups to evaluate them on.
        folds: The folds to play, such as `0` or `0-2`.
        workers: Number of processes that play episodes.
        out: The folder of the runs.
    """
    for setup in setups:
        check_choice("setup", setup, SETUPS)
    for agent in agents:
        for setup in setups:
            env, folder = f"phyre/{setup}-v0", out / f"{agent}-{setup}"
            summary = evaluated(env, agent, folder, fold=folds, workers=workers).summary
            scores = (f"{100 * fold['auccess']:.2f}" for fold in summary["by_fold"].values())
            print(f"{agent}, {setup}, by fold:", *scores)
            spread = summary.get("std_over_folds", {}).get("auccess", 0)
            SCORES.write_cells(
                f"`{agent}` (privileged)" if summary["privileged"] else f"`{agent}`",
                cells={SETUPS[setup]: f"{100 * summary['auccess']:.1f} ± {100 * spread:.1f}"},
                full_size=folds == _FOLDS and agent in AGENTS,
            )


if __name__ == "__main__":
    tyro.cli(main)
