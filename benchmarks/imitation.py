"""Cloning and residual learning from pixels: collects, trains, ships and evaluates.

Run it again to resume. Two processes with different `--only` may share one `--out`.
"""

import statistics
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import NamedTuple

import tyro

from agents.checkpoints import pretrained_path
from benchmarks.commands import checked, has_ended, run_command, ship
from benchmarks.residual_plot import dev_curve, env_steps, plot_curves
from benchmarks.results import Table, mean_of, picture_path, span
from runners import Run

# The success of Diffusion Policy and of DP3 on the hard tasks, from the DP3 paper (Ze et al., 2024).
_HARD = {
    "Assembly": (15, 99),
    "HandInsert": (9, 14),
    "PickOutOfHole": (0, 14),
    "PickPlace": (0, 12),
    "Push": (30, 51),
    "ShelfPlace": (11, 17),
    "Disassemble": (43, 69),
    "StickPull": (11, 27),
    "StickPush": (63, 97),
    "PickPlaceWall": (5, 35),
}
# The success of RRL (Shah and Kumar, 2021).
_ADROIT = {"Door": 95, "Hammer": 86, "Pen": 67, "Relocate": 43}
_SPARSE = ("Assembly", "BoxClose", "CoffeePush", "StickPull")
_TABLETOP = ("Pick", "Push", "Bowl")
_SEEDED, _SEEDS = "StickPull", (1, 2)  # the residual that is also trained from other seeds
_METAWORLD = "--env-kwargs obs_mode=pixels reward=sparse max_episode_steps=200"
_CAMERAS = "cameras=default,wrist"
_NOISY = f"--noise 0.3 {_METAWORLD} {_CAMERAS}"
_UNTIL_SUCCESS = "--env-kwargs max_episode_steps=200 terminate_on_success=true"
_CLONING = "--eval-every 2000 --eval-episodes 20"
_MASKS = "--agent-kwargs predict=mask"
_RESIDUAL = "--eval-episodes 50 --agent-kwargs demos_for=replay"
_ABLATED = ("Assembly", "PickPlace", "ShelfPlace", "StickPull")
# What the demonstrations hold besides two cameras' images, and the agent's keywords.
_STORED = {"color": "", "depth": "depth=true", "all": "depth=true mask=true"}
_PREDICTIONS = {
    "nothing": ("color", ""),
    "color": ("color", "predict=color"),
    "depth": ("depth", "predict=depth"),
    "all-first": ("all", "predict=color,depth,mask pretrain=1000 predict_weight=0"),
}

# These give the column or the row in which each group of jobs stands.
_CLONERS = {"bc-10": "`bc`, 10 demonstrations", "flow-10": "`flow`, 10", "bc-100": "`bc`, 100"}
_PREDICTED = {
    "predict-nothing": "Nothing",
    "bc-10": "Masks, beside the actions",
    "predict-color": "Colour, beside the actions",
    "predict-depth": "Depth, beside the actions",
    "predict-all-first": "All three, for the first 1,000 of its 4,000 steps only",
}
_OTHERS = ("Diffusion Policy, from images", "DP3, from point clouds")
_RESIDUAL_COLUMNS = ("Task", "Demonstrations", "Base", "`residual`", "Env steps", "Minutes")

CLONING = Table(
    "cloning", ("Task", *_CLONERS.values(), *_OTHERS), averaged=(*_CLONERS.values(), *_OTHERS)
)
METAWORLD = Table("residual-metaworld", _RESIDUAL_COLUMNS, averaged=("Base", "`residual`"))
ADROIT = Table("residual-adroit", (*_RESIDUAL_COLUMNS, "RRL"))
TABLETOP = Table("residual-tabletop", _RESIDUAL_COLUMNS)
STABILITY = Table("residual-stability", ("Check", "Result"))
PREDICTIONS = Table("predictions", ("It predicts", *_ABLATED, "Mean", "Minutes"))
MINUTES = Table("cloning-minutes", ("Training", "Minutes"))


class Demos(NamedTuple):
    name: str
    episodes: int
    flags: str  # of `physzoo collect`


class Job(NamedTuple):
    """One training. Its demonstrations are collected, and its base is trained, before it."""

    group: str
    env: str
    agent: str
    demos: Demos
    flags: str
    base: "Job | None" = None
    shipped: bool = False

    @property
    def name(self) -> str:
        return f"{self.group}/{self.env.replace('/', '-')}"

    @property
    def task(self) -> str:
        return self.env.partition("/")[2].partition("-")[0]


class Score(NamedTuple):
    """Of a job that has ended."""

    success: str  # in percent
    minutes: float  # of training


def main(
    only: tuple[str, ...] = ("*",), dapg: Path = Path("dapg"), out: Path = Path("runs/imitation")
) -> None:
    """Runs the chosen jobs, and then writes the results of all the jobs that have ended in `out`.

    Args:
        only: Patterns for the jobs to run, such as `bc-10/*` or `*Assembly*`.
        dapg: A folder with DAPG's policy files, such as `door-v0.pickle`. Only the Adroit
            jobs need it.
        out: The folder of the runs.
    """
    jobs = list({job.name: job for job in _jobs(dapg)}.values())
    for job in jobs:
        if any(fnmatchcase(job.name, pattern) for pattern in only):
            _run(job, out)
    scores = {job: _score(out / job.name) for job in jobs if has_ended(out / job.name / "test")}
    _write_cloning(scores)
    _write_predictions(scores)
    _write_residuals([job for job in jobs if job.base], scores, out)


def _run(job: Job, out: Path) -> None:
    env, folder = f"--env {job.env} --workers 1", out / job.name
    demos = out / job.demos.name / folder.name
    collecting = f"--agent scripted --episodes {job.demos.episodes} {job.demos.flags}"
    run_command("collect", f"{env} {collecting}", demos)
    flags = f"{env} --agent {job.agent} --demos {demos} {job.flags}"
    if job.base:
        _run(job.base, out)
        flags += f" --base {out / job.base.name / 'train'}"
    run_command("train", flags, folder / "train")
    if job.shipped:
        ship(folder / "train" / "checkpoints" / "best", pretrained_path(job.agent, job.env, None))
    run_command(
        "eval", f"{env} --agent {job.agent} --checkpoint {folder / 'train'}", folder / "test"
    )


def _score(folder: Path) -> Score:
    success = checked(Run(folder / "test")).summary["success_rate"]
    return Score(f"{100 * success:.0f}", Run(folder / "train").summary["seconds"] / 60)


def _group(scores: dict[Job, Score], group: str) -> dict[str, Score]:
    return {job.task: score for job, score in scores.items() if job.group == group}


def _write_cloning(scores: dict[Job, Score]) -> None:
    minutes = []
    for group, column in _CLONERS.items():
        for task, score in _group(scores, group).items():
            published = dict(zip(_OTHERS, _HARD[task], strict=True))
            CLONING.write_cells(task, cells={column: score.success, **published})
            minutes.append(score.minutes)
    if len(minutes) == len(_CLONERS) * len(_HARD):
        MINUTES.write("A policy for one of Meta-World's hard tasks", span(minutes, ".1f"))


def _write_predictions(scores: dict[Job, Score]) -> None:
    for group, label in _PREDICTED.items():
        if (ended := _group(scores, group)).keys() >= set(_ABLATED):
            rates = [ended[task].success for task in _ABLATED]
            minutes = statistics.fmean(ended[task].minutes for task in _ABLATED)
            PREDICTIONS.write(label, *rates, mean_of(rates), f"{minutes:.1f}")


def _write_residuals(residuals: list[Job], scores: dict[Job, Score], out: Path) -> None:
    """What sums up all the residuals is written only when all have ended."""
    tables = {"residual-10": METAWORLD, "residual-adroit": ADROIT, "residual-tabletop": TABLETOP}
    runs = {job: out / job.name / "train" for job in residuals if job in scores}
    for job, run in runs.items():
        if job.base and (table := tables.get(job.group)):
            table.write(
                job.task,
                job.demos.episodes,
                scores[job.base].success,
                scores[job].success,
                f"{env_steps(run, Run(run).summary['steps']):,}",
                f"{scores[job].minutes:.1f}",
                *([_ADROIT[job.task]] if table is ADROIT else []),
            )
    if len(seeded := [scores[job].success for job in runs if job.task == _SEEDED]) > len(_SEEDS):
        STABILITY.write(f"Success on {_SEEDED} with three training seeds", ", ".join(seeded))
    if len(runs) == len(residuals):
        falls = (rates[0] - min(rates) for _, rates in map(dev_curve, runs.values()))
        STABILITY.write("Largest fall of a dev evaluation under its base", f"{max(falls)} points")
        bases = (scores[job.base].minutes for job in runs if job.base)
        MINUTES.write("A base for a residual", span(bases, ".0f"))
        plot_curves(runs.values(), picture_path("residual.png"))
    elif runs:
        plot_curves(runs.values(), out / "residual.png")


def _jobs(dapg: Path) -> Iterator[Job]:
    for task in _HARD:
        yield _metaworld("bc-10", task, "bc", 10)
        yield _metaworld("flow-10", task, "flow", 10)
        yield _metaworld("bc-100", task, "bc", 100)
    for task, (name, (stored, settings)) in product(_ABLATED, _PREDICTIONS.items()):
        demos = Demos(f"demos-{stored}", 10, f"{_NOISY} {_STORED[stored]}")
        flags = f"{_CLONING} {_UNTIL_SUCCESS} {settings and f'--agent-kwargs {settings}'}"
        yield Job(f"predict-{name}", f"metaworld/{task}-v0", "bc", demos, flags)
    for task in _SPARSE:
        base = _metaworld("bc-10" if task in _HARD else "bc-10-more", task, "bc", 10)
        yield (base := base._replace(shipped=True))
        yield _residual("residual-10", base, shipped=True)
        for seed in _SEEDS if task == _SEEDED else ():
            yield _residual(f"residual-10-seed{seed}", base, f"--seed {seed}")
    for task in _ADROIT:
        teacher = f"--checkpoint {dapg / task.lower()}-v0.pickle --noise 0.1"
        sights = f"--env-kwargs obs_mode=pixels image_size=84 {_CAMERAS} mask=true"
        demos = Demos("demos-adroit", 25, f"{teacher} {sights}")
        flags = f"--eval-every 4000 --eval-episodes 20 {_MASKS}"
        yield (base := Job("bc-adroit", f"adroit/{task}-v1", "bc", demos, flags, shipped=True))
        flags = "--steps 12000 --eval-every 4000 --eval-episodes 100"
        yield _residual("residual-adroit", base, flags, shipped=True)
    for task in _TABLETOP:
        demos = Demos("demos-tabletop", 200, "--noise 0.3 --env-kwargs obs_mode=pixels")
        yield (base := Job("bc-tabletop", f"manip/{task}-v1", "bc", demos, _CLONING, shipped=True))
        yield _residual("residual-tabletop", base, "--steps 5000", shipped=True)


def _metaworld(group: str, task: str, agent: str, count: int) -> Job:
    demos = Demos(f"demos-{count}", count, f"{_NOISY} mask=true")
    return Job(group, f"metaworld/{task}-v0", agent, demos, f"{_CLONING} {_UNTIL_SUCCESS} {_MASKS}")


def _residual(group: str, base: Job, flags: str = "", *, shipped: bool = False) -> Job:
    return Job(group, base.env, "residual", base.demos, f"{_RESIDUAL} {flags}", base, shipped)


if __name__ == "__main__":
    tyro.cli(main)
