"""Baselines in the -v0 manipulation envs, and the checkpoints shipped for them."""

from pathlib import Path
from typing import Any

import tyro

from benchmarks.commands import run_command
from runners import evaluate

_TABLETOP = {name: f"manip/{name}-v0" for name in ("Pick", "Push", "Bowl")}
_ENVS = _TABLETOP | {"Door": "adroit/Door-v0"}
_SAC = {
    ("Pick", "sparse"): "--steps 30000 --agent-kwargs update_every=4",
    ("Door", "sparse"): "--steps 200000 --eval-episodes 20 --agent-kwargs update_every=20",
    ("Pick", "dense"): "--env-kwargs reward=dense",
}


def main(out: Path = Path("runs/manipulation")) -> None:
    def report(name: str, task: str, agent: str, **source: Any) -> None:
        run = evaluate(_ENVS[task], agent, out=out / "eval" / name, resume=True, **source)
        print(f"{name}: {run.summary['success_rate']:.0%}", run.summary["outcomes"])

    for task in _ENVS:
        for agent in ("random", "scripted"):
            report(f"{task}-{agent}", task, agent)
        for agent in ("bc", "residual") if task in _TABLETOP else ():
            report(f"{task}-{agent}", task, agent, pretrained=True)
    for (task, reward), flags in _SAC.items():
        name = f"{task}-sac-{reward}"
        run_command("train", f"--env {_ENVS[task]} --agent sac {flags} --workers 1", out / name)
        report(name, task, "sac", checkpoint=out / name)


if __name__ == "__main__":
    tyro.cli(main)
