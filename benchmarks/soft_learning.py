"""The learners on the soft-body tasks: collects, trains, ships and evaluates. Run it again to resume."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import tyro

from agents.checkpoints import pretrained_path
from benchmarks.commands import checked, run_command, ship
from benchmarks.results import Table
from benchmarks.soft import score
from runners import Run

_ROPE, _FOLD, _POUR = "RopeFlatten-v1", "ClothFold-v1", "PourWater-v1"
_PIXELS = "--keep-failed --env-kwargs obs_mode=pixels"
# Episodes are cut short where the expert has finished, so that most of the examples are of its work.
_DEMOS = {  # their number, and the other flags that collect them
    _ROPE: (4000, f"--noise 0.5 {_PIXELS} image_size=80 horizon=20"),
    _FOLD: (1200, f"--noise 0.25 {_PIXELS} image_size=64 horizon=32"),
    _POUR: (300, f"--noise 0.1 {_PIXELS} image_size=64"),
}
_CLONING = "--eval-every 4000 --eval-episodes 20"
_PICKING = "--eval-every 5000 --eval-episodes 15"
_PIXEL_SAC = "--eval-every 20000 --eval-episodes 30"

# From github.com/uscresl/dmfd. The figures of SAC and DrQ are read from its paper's figure 3.
_PUBLISHED = {
    ("flow", _FOLD): "DMfD 0.60",
    ("flow", _ROPE): "DMfD 0.65",
    ("drq", _ROPE): "DrQ 0.55",
    ("sac", _ROPE): "DMfD 0.90, with demonstrations; SAC 0.73",
}
SCORES = Table(
    "soft-learners",
    ("Agent", "Task", "Steps", "Score", "On SoftGym's scale", "Minutes", "Published, on FleX"),
    keys=2,
)


class Job(NamedTuple):
    """One training. A residual's base is the `flow` of its task."""

    agent: str
    task: str
    flags: str
    shipped: bool = False
    episodes: int = 50

    @property
    def name(self) -> str:
        return f"{self.agent}/{self.task}"

    @property
    def label(self) -> str:
        if self.agent == "flow":
            return f"`flow`, {_DEMOS[self.task][0]:,} demonstrations"
        notes = {"residual": " on that `flow`", "sac": " from state"}
        return f"`{self.agent}`{notes.get(self.agent, '')}"


_JOBS = (
    Job("pick-place", "ClothFlatten-v1", "--eval-every 17500 --eval-episodes 50", shipped=True),
    Job("pick-place", "ShirtFlatten-v0", _PICKING, shipped=True),
    Job("pick-place", _ROPE, _PICKING, shipped=True),
    Job(
        "flow",
        _ROPE,
        "--eval-every 16000 --env-kwargs horizon=75 --eval-episodes 100",
        shipped=True,
    ),
    Job("flow", _FOLD, f"{_CLONING} --env-kwargs horizon=100", shipped=True),
    Job("flow", _POUR, _CLONING, shipped=True),
    Job("residual", _ROPE, "--eval-episodes 30"),
    Job("sac", _ROPE, "--eval-every 40000 --eval-episodes 50", episodes=100),
    Job("drq", _ROPE, _PIXEL_SAC, episodes=100),
    Job("curl", _ROPE, _PIXEL_SAC, episodes=100),
)


def main(only: tuple[str, ...] = ("*",), out: Path = Path("runs/soft-learning")) -> None:
    """Writes a row for each job.

    Args:
        only: Patterns for the jobs to run, such as `flow/*` or `*/RopeFlatten-v1`.
        out: The folder of the runs.
    """
    for job in (job for job in _JOBS if any(fnmatchcase(job.name, each) for each in only)):
        _run(job, out)
        train, test = Run(out / job.name / "train").summary, checked(Run(out / job.name / "test"))
        rescaled = ""
        if (
            job.task == _ROPE
        ):  # SoftGym measures from a rope whose ends meet, and not from the start
            rescaled = f"{1 + test.summary['infos']['performance_final'] / 0.5:.2f}"
        SCORES.write(
            job.label,
            job.task.partition("-")[0],
            f"{train['steps']:,}",
            score(test),
            rescaled,
            f"{train['seconds'] / 60:.1f}",
            _PUBLISHED.get((job.agent, job.task), ""),
        )


def _run(job: Job, out: Path) -> None:
    env, folder = f"--env soft/{job.task} --workers 1", out / job.name
    flags = f"{env} --agent {job.agent} {job.flags}"
    if job.agent == "flow":
        demos, (count, collecting) = out / "demos" / job.task, _DEMOS[job.task]
        run_command("collect", f"{env} --agent scripted --episodes {count} {collecting}", demos)
        flags += f" --demos {demos}"
    if job.agent == "residual":
        _run(base := next(each for each in _JOBS if each[:2] == ("flow", job.task)), out)
        flags += f" --base {out / base.name / 'train'}"
    run_command("train", flags, folder / "train")
    if job.shipped:
        best = folder / "train" / "checkpoints" / "best"
        ship(best, pretrained_path(job.agent, f"soft/{job.task}", None))
    flags = f"{env} --agent {job.agent} --checkpoint {folder / 'train'} --episodes {job.episodes}"
    run_command("eval", flags, folder / "test")


if __name__ == "__main__":
    tyro.cli(main)
