"""AUCCESS of each agent on the test splits of the four main setups. Run it again to resume."""

from pathlib import Path

import tyro

from runners import evaluate

SETUPS = ("BallWithin", "BallCross", "TwoBallsWithin", "TwoBallsCross")
AGENTS = ("sweep", "memory", "kde", "finite-diff", "oracle")


def main(
    agents: tuple[str, ...] = AGENTS,
    setups: tuple[str, ...] = SETUPS,
    folds: str = "0-9",
    workers: int = 2,
    out: Path = Path("runs/phyre_agents"),
) -> None:
    """Prints the mean and standard deviation over folds, and then each fold, in percent."""
    table = [f"| Agent | {' | '.join(setups)} |", "|---" * (len(setups) + 1) + "|"]
    by_fold = []
    for agent in agents:
        cells = []
        for setup in setups:
            folder = out / f"{agent}-{setup}"
            run = evaluate(
                f"phyre/{setup}-v0", agent, fold=folds, workers=workers, out=folder, resume=True
            )
            summary = run.summary
            if "error" in summary["outcomes"]:
                raise RuntimeError(f"Episodes failed in {folder}.")
            spread = summary.get("std_over_folds", {}).get("auccess", 0)
            cells.append(f"{100 * summary['auccess']:.1f} ± {100 * spread:.1f}")
            scores = (f"{100 * fold['auccess']:.2f}" for fold in summary["by_fold"].values())
            by_fold.append(f"{agent}, {setup}: {' '.join(scores)}")
        mark = " (privileged)" if summary["privileged"] else ""
        table.append(f"| `{agent}`{mark} | {' | '.join(cells)} |")
    print(*table, "", *by_fold, sep="\n")


if __name__ == "__main__":
    tyro.cli(main)
