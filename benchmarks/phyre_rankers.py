"""The shipped rankers on the test splits, with diagnostics. Run it again to resume."""

from pathlib import Path
from typing import Any

import tyro

from benchmarks.pretrain import NAMES, SHIPPED
from envs.core.errors import check_choice
from runners import evaluate


def main(
    only: tuple[str, ...] = (),
    diagnosed: int = 150,
    workers: int = 2,
    out: Path = Path("runs/phyre_rankers"),
) -> None:
    """`only` takes names such as ranker-BallCross, or of the variants on fold 0: official, no-recall.

    `diagnosed` is a number of cases, shared between the folds.
    """

    def summary_of(name: str, agent: str, setup: str, **options: Any) -> dict[str, Any]:
        options |= {"pretrained": True, "workers": workers}
        run = evaluate(f"phyre/{setup}-v0", agent, out=out / name, resume=True, **options)
        if "error" in run.summary["outcomes"]:
            raise RuntimeError(f"Episodes failed in {run.path}.")
        return run.summary

    for name in only:
        check_choice("name", name, [*NAMES, *_VARIANTS])
    for (agent, setup), folds in SHIPPED.items():
        if only and f"{agent}-{setup}" not in only:
            continue
        for protocol in ("full", "paper") if agent == "ranker" else ("full",):
            summary = summary_of(
                f"{agent}-{setup}-{protocol}",
                agent,
                setup,
                fold=folds,
                env_kwargs={"protocol": protocol},
                diagnose=diagnosed // len(folds) if protocol == "full" else 0,
            )
            print(f"{agent}, {setup}, {protocol}: {_score(summary)}")
            print("  by fold:", *(f"{100 * f['auccess']:.1f}" for f in summary["by_fold"].values()))
            if figures := summary.get("diagnostics"):
                print("  diagnostics:", *(f"{key} {value:.3g}" for key, value in figures.items()))
    for name, options in _VARIANTS.items():
        if not only or name in only:
            summary = summary_of(name, "ranker", "BallWithin", diagnose=0, **options)
            print(f"ranker, BallWithin fold 0, {name}:", _score(summary))


_VARIANTS: dict[str, dict[str, Any]] = {
    "official": {"env_kwargs": {"engine": "official"}},
    "no-recall": {"agent_kwargs": {"recall": 0}},
}


def _score(summary: dict[str, Any]) -> str:
    low, high = summary["intervals"]["auccess"]
    spread = summary.get("std_over_folds", {}).get("auccess")
    over_folds = f" ± {100 * spread:.1f}" if spread else ""
    return f"{100 * summary['auccess']:.2f}{over_folds} (95%: {100 * low:.1f} to {100 * high:.1f})"


if __name__ == "__main__":
    tyro.cli(main)
