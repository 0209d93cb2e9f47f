"""The rankers on the test splits. It trains the folds that are not shipped. Run it again to resume."""

import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

import tyro

from benchmarks.pretrain import FOLDS, agent_and_env, checkpoint_of
from envs.core.errors import check_choice
from runners import evaluate


class Row(NamedTuple):
    trained: str  # a name in `FOLDS`
    folds: int
    env_kwargs: dict[str, Any]
    agent_kwargs: dict[str, Any] | None = None


_PAPER = {"protocol": "paper"}
ROWS = {
    **{
        f"{name}-paper": Row(name, FOLDS[name][0], _PAPER)
        for name in FOLDS
        if "forward" not in name
    },
    **{f"{name}-full": Row(name, FOLDS[name][0], {}) for name in FOLDS},
    "official": Row("ranker-BallWithin", 1, {"engine": "official"}),
    "no-recall": Row("ranker-BallWithin", 1, _PAPER, {"recall": 0}),
    "no-generated": Row("ranker-BallCross", 10, _PAPER, {"generated": 0}),
    "only-generated": Row("ranker-BallWithin", 1, _PAPER, {"generated": 1, "recall": 0}),
    "rpin-video": Row("rpin-BallWithin", 1, _PAPER, {"rank_by": "video"}),
    "rpin-plain": Row(
        "rpin-BallWithin", 1, _PAPER, {"candidates": 10_000, "refine": 0, "spread": 0}
    ),
}


def main(
    only: tuple[str, ...] = (),
    folds: int = 10,
    workers: int = 2,
    out: Path = Path("runs/phyre_rankers"),
) -> None:
    """`only` takes names such as ranker-BallCross-paper, and `folds` is the most to play of each."""
    for name in only:
        check_choice("name", name, ROWS)
    for name in only or ROWS:
        row, scores = ROWS[name], []
        agent, env = agent_and_env(row.trained)
        for fold in range(min(folds, row.folds)):
            checkpoint, started = checkpoint_of(row.trained, fold, workers), time.perf_counter()
            run = evaluate(
                env,
                agent,
                checkpoint=checkpoint,
                fold=fold,
                env_kwargs=row.env_kwargs,
                agent_kwargs=row.agent_kwargs,
                diagnose=0,
                workers=workers,
                out=out / name / str(fold),
                resume=True,
            )
            if "error" in run.summary["outcomes"]:
                raise RuntimeError(f"Episodes failed in {run.path}.")
            scores.append(100 * run.summary["auccess"])
            seconds = time.perf_counter() - started
            print(f"{name}, fold {fold}: {scores[-1]:.1f}, in {seconds:.0f} s", flush=True)
        spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
        print(f"{name}: {statistics.mean(scores):.2f}{spread}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
