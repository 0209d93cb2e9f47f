"""The rankers on the test splits. It trains the folds that are not shipped. Run it again to resume."""

import statistics
import time
from pathlib import Path
from typing import Any, NamedTuple

import tyro

from benchmarks.commands import evaluated
from benchmarks.pretrain import FOLDS, agent_and_env, checkpoint_of, labels_of
from benchmarks.results import Table, span
from envs.core.errors import check_choice

_COLUMNS = ("Agent", "Setup", "Folds", "AUCCESS", "Published")
PAPER = Table("rankers-paper", _COLUMNS, keys=2)
FULL = Table("rankers-full", _COLUMNS, keys=2)
BY_FOLD = Table("ranker-folds", ("Setup", "AUCCESS, from fold 0 up"))
SECONDS = Table("ranker-seconds", ("Agent", "Setup", "Seconds for a fold"), keys=2)


class Row(NamedTuple):
    table: Table  # which also says under which protocol the agent plays
    trained: str  # a name in `FOLDS`
    published: str = ""
    note: str = ""  # follows the agent's name
    agent_kwargs: dict[str, Any] | None = None
    env_kwargs: dict[str, Any] | None = None
    folds: int | None = None  # None is all that `FOLDS` measures


# From RPIN's model zoo, table 3 of the RSM paper (Nguyen et al., 2023), the OGRE paper and, for two
# balls and the dynamics-aware embeddings, secondary sources.
_EMBEDDINGS, _RPIN = "Dynamics-aware embeddings", "RPIN 85.5 on this fold"
_CROSS = "RSM 57.4 ± 1.4, the best of five runs on each fold; RPIN 42.2 ± 7.1"
_VIDEO = "RPIN's video classifier 82.5 ± 1.1 on all ten folds"

_WITHIN, _EXTRA = "ranker-BallWithin", "with extra data"
ROWS = {
    "ranker-BallWithin-paper": Row(PAPER, _WITHIN, f"{_EMBEDDINGS} 86.2; RPIN 85.2 ± 0.7"),
    "no-recall": Row(PAPER, _WITHIN, _RPIN, "with `recall=0`", {"recall": 0}, folds=1),
    "only-generated": Row(
        PAPER, _WITHIN, "", "from generated scenes alone", {"generated": 1, "recall": 0}, folds=1
    ),
    "ranker-BallCross-paper": Row(PAPER, "ranker-BallCross", _CROSS, _EXTRA),
    "no-generated": Row(PAPER, "ranker-BallCross", _CROSS, "with `generated=0`", {"generated": 0}),
    "ranker-TwoBallsWithin-paper": Row(
        PAPER, "ranker-TwoBallsWithin", f"{_EMBEDDINGS} 77.6; DQN 67.8"
    ),
    "ranker-TwoBallsCross-paper": Row(PAPER, "ranker-TwoBallsCross", f"{_EMBEDDINGS} 24.3", _EXTRA),
    "ranker-Tools-paper": Row(PAPER, "ranker-Tools", "Object prior 27.5; DQN 26.5", _EXTRA),
    "rpin-BallWithin-paper": Row(PAPER, "rpin-BallWithin", _RPIN),
    "rpin-video": Row(
        PAPER, "rpin-BallWithin", _VIDEO, "with `rank_by=video`", {"rank_by": "video"}
    ),
    "rpin-plain": Row(
        PAPER,
        "rpin-BallWithin",
        _RPIN,
        "as a plain ranking of 10,000 actions",
        {"candidates": 10_000, "refine": 0, "spread": 0},
    ),
    "path-map-BallWithin-paper": Row(PAPER, "path-map-BallWithin"),
    "ranker-BallWithin-full": Row(FULL, _WITHIN, folds=3),
    "official": Row(
        FULL, _WITHIN, note="on the `official` engine", env_kwargs={"engine": "official"}, folds=1
    ),
    "ranker-BallCross-full": Row(FULL, "ranker-BallCross", note=_EXTRA),
    "ranker-TwoBallsWithin-full": Row(FULL, "ranker-TwoBallsWithin", folds=1),
    "ranker-Tools-full": Row(FULL, "ranker-Tools", note=_EXTRA),
    "dqn-BallWithin-full": Row(FULL, "dqn-BallWithin", "DQN 77.6"),
    "forward-BallWithin-full": Row(FULL, "forward-BallWithin", _RPIN),
}


def main(
    only: tuple[str, ...] = tuple(ROWS),
    folds: int = 10,
    workers: int = 2,
    out: Path = Path("runs/phyre_rankers"),
) -> None:
    """Writes the AUCCESS of each row, and prints that of each fold.

    Args:
        only: The rows to measure.
        folds: The most folds to play of each row. A row that this cuts short is only printed.
        workers: Number of processes that play episodes. Seconds are written only with 1.
        out: The folder of the evaluations. Trainings go to the folder of `benchmarks.pretrain`.
    """
    for name in only:
        check_choice("name", name, ROWS)
    for name in only:
        _measure(name, folds, workers, out / name)


def _measure(name: str, most_folds: int, workers: int, out: Path) -> None:
    row, scores, seconds = ROWS[name], [], []
    published_folds = row.folds or FOLDS[row.trained].measured
    (agent, env), folds = agent_and_env(row.trained), min(most_folds, published_folds)
    for fold in range(folds):
        checkpoint, resumed = checkpoint_of(row.trained, fold, workers), (out / str(fold)).exists()
        started = time.perf_counter()
        run = evaluated(
            env,
            agent,
            out / str(fold),
            checkpoint=checkpoint,
            fold=fold,
            env_kwargs={"protocol": "paper"} if row.table is PAPER else row.env_kwargs,
            agent_kwargs=row.agent_kwargs,
            diagnose=0,
            workers=workers,
        )
        if not resumed:
            seconds.append(time.perf_counter() - started)
        scores.append(100 * run.summary["auccess"])
        print(f"{name}, fold {fold}: {scores[-1]:.1f}", flush=True)

    (plain, setup), full_size = labels_of(row.trained), folds == published_folds
    label, played = f"{plain} {row.note}".strip(), f"0-{folds - 1}" if folds > 1 else "0"
    spread = f" ± {statistics.stdev(scores):.1f}" if folds > 1 else ""
    score = f"{statistics.mean(scores):.1f}{spread}"
    row.table.write(label, setup, played, score, row.published, full_size=full_size)
    if row.table is PAPER and not row.agent_kwargs:
        if published_folds > 1:
            BY_FOLD.write(setup, ", ".join(f"{each:.1f}" for each in scores), full_size=full_size)
        if len(seconds) == folds:
            SECONDS.write(plain, setup, span(seconds, ".0f"), full_size=full_size and workers == 1)


if __name__ == "__main__":
    tyro.cli(main)
