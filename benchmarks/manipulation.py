"""Baselines in the -v0 manipulation envs, and the checkpoints shipped for them."""

from pathlib import Path
from typing import Any

import tyro

from benchmarks.commands import evaluated, run_command
from benchmarks.results import Table
from envs.core.errors import check_choice
from runners import Run

_TABLETOP = {name: f"manip/{name}-v0" for name in ("Pick", "Push", "Bowl")}
_ENVS = _TABLETOP | {"Door": "adroit/Door-v0"}
_SAC = {
    ("Pick", "sparse"): "--steps 30000 --agent-kwargs update_every=4",
    ("Door", "sparse"): "--steps 200000 --eval-episodes 20 --agent-kwargs update_every=20",
    ("Pick", "dense"): "--env-kwargs reward=dense",
}
_AGENTS = {
    "random": "`random`",
    "scripted": "`scripted` (privileged)",
    "bc": "`bc`",
    "residual": "`residual` on that `bc`",
}
_SHIPPED = ("bc", "residual")  # for the tabletop tasks alone

SUCCESS = Table("manipulation", ("Agent", *_ENVS))
SAC = Table("manipulation-sac", ("Task", "Reward", "Success", "Minutes of training"), keys=2)


def main(only: tuple[str, ...] = (*_AGENTS, "sac"), out: Path = Path("runs/manipulation")) -> None:
    """Writes the success rate of each agent on each task. Run it again to resume.

    Args:
        only: The agents to measure. Only `sac` is trained here.
        out: The folder of the runs.
    """
    for agent in only:
        check_choice("agent", agent, (*_AGENTS, "sac"))

    def success(name: str, task: str, agent: str, **source: Any) -> str:
        run = evaluated(_ENVS[task], agent, out / "eval" / name, **source)
        return f"{100 * run.summary['success_rate']:.0f}"

    for agent in (agent for agent in only if agent in _AGENTS):
        for task in _TABLETOP if agent in _SHIPPED else _ENVS:
            rate = success(f"{task}-{agent}", task, agent, pretrained=agent in _SHIPPED)
            SUCCESS.write_cells(_AGENTS[agent], cells={task: rate})
    for (task, reward), flags in _SAC.items() if "sac" in only else ():
        name = f"{task}-sac-{reward}"
        run_command("train", f"--env {_ENVS[task]} --agent sac {flags} --workers 1", out / name)
        minutes = Run(out / name).summary["seconds"] / 60
        SAC.write(task, reward, success(name, task, "sac", checkpoint=out / name), f"{minutes:.1f}")


if __name__ == "__main__":
    tyro.cli(main)
