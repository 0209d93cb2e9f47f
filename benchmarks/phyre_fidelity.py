"""How closely the fast engine and the `phyre` shim agree with the official package."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tyro

from benchmarks.results import Table
from envs.phyre import load_task, outcomes
from envs.phyre.data import catalog
from envs.phyre.engines.official_setup import official_python

VERDICTS = Path(__file__).parents[1] / "tests" / "data" / "phyre_verdicts.npz"
CHECKS = Table("fidelity", ("Check", "Sample", "Result"))

Pairs = dict[str, list[tuple[np.ndarray, np.ndarray]]]


def stored_verdicts() -> tuple[np.ndarray, np.ndarray]:
    """Our status and the official one, for each action of the stored sample."""
    stored = dict(np.load(VERDICTS))
    ours = np.empty_like(stored["status"])
    sizes = np.isfinite(stored["action"]).sum(1)
    for task_id, size in set(zip(stored["task_id"], sizes, strict=True)):
        rows = (stored["task_id"] == task_id) & (sizes == size)
        ours[rows] = outcomes(task_id, stored["action"][rows, :size])
    return ours, stored["status"]


def probe_both(
    folds: int, scene_step: int, task_step: int, actions: int, other_actions: int
) -> Pairs:
    """Runs the probe under both packages. Returns (ours, official) pairs, by kind of result."""
    random = np.random.default_rng(0)
    tried: dict[str, dict[str, list[list[float]]]] = {"ball": {}, "two_balls": {}}
    for tier in catalog.TIERS:
        name, balls = ("two_balls", 2) if tier == "two_balls" else ("ball", 1)
        for task_id in catalog.task_ids(tier)[task_step // 2 :: task_step]:
            solving = catalog.published_solutions(load_task(task_id), balls)
            nearby = solving + random.normal(0, 0.01, solving.shape)
            uniform = random.random((actions * balls, 3 * balls))
            tried[name][task_id] = np.vstack([uniform, nearby, solving[-2:]]).tolist()
    scenes = [task_id for tier in catalog.TIERS for task_id in catalog.task_ids(tier)[::scene_step]]
    with tempfile.TemporaryDirectory() as scratch:
        request = Path(scratch, "request.json")
        asked = {"folds": [*range(folds)], "scenes": scenes, "actions": tried}
        request.write_text(json.dumps(asked | {"other_actions": other_actions}))
        outputs = [Path(scratch, "ours.npz"), Path(scratch, "official.npz")]
        probe = Path(__file__).with_name("phyre_probe.py")
        processes = [
            subprocess.Popen([python, "-I", probe, request, output])
            for python, output in zip(
                (Path(sys.executable), official_python()), outputs, strict=True
            )
        ]
        if any([process.wait() for process in processes]):  # noqa: C419
            raise RuntimeError("The probe failed.")
        ours, official = (dict(np.load(output)) for output in outputs)
    pairs: Pairs = defaultdict(list)
    for key in official:
        pairs[key.partition("/")[0]].append((ours[key], official[key]))
    return pairs


def pixels_off(pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """The mean number of differing pixels in a raster."""
    return float(np.mean([(ours != official).sum((-1, -2)).mean() for ours, official in pairs]))


def feature_error(pairs: list[tuple[np.ndarray, np.ndarray]], frames: int | None = None) -> float:
    """The largest difference in any feature. Angles are in turns, so 0 and 1 are the same."""
    largest = 0.0
    for ours, official in pairs:
        error = np.abs(ours[:frames] - official[:frames])
        error[..., 2] = np.minimum(error[..., 2], 1 - error[..., 2])
        largest = max(largest, float(error.max(initial=0)))
    return largest


@dataclass(frozen=True)
class Sample:
    """Compares physzoo with the official package, which `physzoo official` installs.

    Args:
        folds: Number of folds of each setup whose splits are compared.
        scene_step: Compare the initial scene of one task in this many.
        task_step: Try fresh actions on one task in this many.
        actions: Number of random actions on each of those tasks, for each ball.
        other_actions: Number of balls, and of ramps, to try on a task of each template that is in
            no fold.
    """

    folds: int = 10
    scene_step: int = 5
    task_step: int = 25
    actions: int = 50
    other_actions: int = 30


def main(sample: Sample) -> None:
    write = partial(CHECKS.write, full_size=sample == Sample())
    pairs = probe_both(*astuple(sample))
    for label, (ours, official) in {
        "stored actions": stored_verdicts(),
        "fresh actions": _joined(pairs["status"]),
        "balls on tasks in no fold": _joined(pairs["other_ball"]),
        "ramps on tasks in no fold": _joined(pairs["other_ramp"]),
    }.items():
        size = f"{len(ours):,} actions, {(official > 0).sum():,} solving"
        write(f"Validity of {label}", size, f"{((ours == 0) != (official == 0)).sum()} differ")
        write(f"Verdicts of {label}", size, f"{(ours != official).sum()} differ")
    differing = sum(not np.array_equal(*pair) for pair in pairs["fold"])
    write("Splits", f"{len(pairs['fold']) // 3} folds", f"{differing} differ")
    for label, kind in (
        ("Initial rasters", "initial_raster"),
        ("Rasters over the first second", "early_rasters"),
        ("Rasters painted from features", "repainted"),
    ):
        write(label, f"{len(pairs[kind]):,} tasks", f"{pixels_off(pairs[kind]):.2f} pixels off")
    for label, kind, frames in (
        ("Initial features", "initial_features", None),
        ("Features over the first second", "features", 4),
        ("Features over the whole run", "features", None),
    ):
        error = feature_error(pairs[kind], frames)
        write(label, f"{len(pairs[kind]):,} tasks", f"within {error:.1e}")


def _joined(pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    ours, official = map(np.concatenate, zip(*pairs, strict=True))
    return ours, official


if __name__ == "__main__":
    main(tyro.cli(Sample))
