"""The manipulation agents: collects, trains, ships and evaluates. Run it again to resume."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tyro

from agents.checkpoints import pretrained_path
from benchmarks.commands import run_command, ship
from benchmarks.residual_plot import plot_curves
from runners import evaluate

TABLETOP = {name: f"manip/{name}-v0" for name in ("Pick", "Push", "Bowl")}
ENVS = TABLETOP | {"Door": "adroit/Door-v0"}
_DEMOS = 200
_NOISE = {"Door": 0.03}  # 0.3 elsewhere
_WEAK = {"Pick": (6, 600, (0, 1, 2)), "Door": (3, 600, (0,))}  # demonstrations, bc steps, seeds
# As many env steps as the residual takes, with the state in place of pixels.
_FROM_SCRATCH = {
    "Pick": "--steps 30000 --agent-kwargs update_every=4",
    "Door": "--steps 200000 --eval-episodes 20 --agent-kwargs update_every=20",
}


class Job(NamedTuple):
    name: str
    command: str
    task: str
    agent: str
    flags: str


def main(
    only: tuple[str, ...] = (), workers: int = 1, out: Path = Path("runs/manipulation")
) -> None:
    """`only` takes the starts of jobs' names, such as Pick-bc, and leaves out the evaluation."""
    for job in _jobs(out):
        if only and not job.name.startswith(only):
            continue
        flags = f"--env {ENVS[job.task]} --agent {job.agent} {job.flags} --workers {workers}"
        run_command(job.command, flags, out / job.name)
        if job.task in TABLETOP and job.name == f"{job.task}-{job.agent}":
            target = pretrained_path(job.agent, ENVS[job.task], None)
            ship(out / job.name / "checkpoints" / "best", target)
    if only:
        return
    players = [(f"{t}-{a}", t, a, None) for t in ENVS for a in ("random", "scripted")]
    trained = [(j.name, j.task, j.agent, out / j.name) for j in _jobs(out) if j.command == "train"]
    for name, task, agent, checkpoint in [*players, *trained]:
        run = evaluate(
            ENVS[task], agent, checkpoint=checkpoint, out=out / "eval" / name, resume=True
        )
        print(f"{name}: {run.summary['success_rate']:.0%}", run.summary["outcomes"])
    plot_curves(out, _WEAK, out / "residual.png")


def _jobs(out: Path) -> Iterator[Job]:
    for task in ENVS:
        pixels = f"--noise {_NOISE.get(task, 0.3)} --env-kwargs obs_mode=pixels"
        dev = "--eval-episodes 50" if task in TABLETOP else "--eval-episodes 20"
        yield Job(f"{task}-demos", "collect", task, "scripted", f"--episodes {_DEMOS} {pixels}")
        yield Job(f"{task}-bc", "train", task, "bc", f"--demos {out}/{task}-demos {dev}")
        if task in TABLETOP:
            flags = f"--base {out}/{task}-bc --steps 15000 {dev}"
            yield Job(f"{task}-residual", "train", task, "residual", flags)
        if task not in _WEAK:
            continue
        (count, steps, seeds), weak = _WEAK[task], f"{task}-weak"
        yield Job(f"{weak}-demos", "collect", task, "scripted", f"--episodes {count} {pixels}")
        flags = (
            f"--demos {out}/{weak}-demos --steps {steps} --eval-every {steps} --eval-episodes 50"
        )
        yield Job(f"{weak}-bc", "train", task, "bc", flags)
        for seed in seeds:
            flags = f"--base {out}/{weak}-bc --seed {seed} {dev}"
            yield Job(f"{weak}-residual-{seed}", "train", task, "residual", flags)
        yield Job(f"{task}-sac-sparse", "train", task, "sac", _FROM_SCRATCH[task])
    yield Job("Pick-sac-dense", "train", "Pick", "sac", "--env-kwargs reward=dense")


if __name__ == "__main__":
    tyro.cli(main)
