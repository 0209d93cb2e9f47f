"""The PHYRE puzzles (Bakhtin et al., 2019) outside an env: tasks, simulation and outcome tables."""

from envs.phyre.actions import NO_BALL, standard_actions
from envs.phyre.body import Body
from envs.phyre.generation.generator import generate_tasks
from envs.phyre.language.wrapper import TextWrapper
from envs.phyre.motion import Rollout
from envs.phyre.rules import Status
from envs.phyre.simulation import load_task, outcomes, rollout
from envs.phyre.tables import OutcomeTable
from envs.phyre.task import Task
from envs.phyre.task_files import save_task

__all__ = [
    "NO_BALL",
    "Body",
    "OutcomeTable",
    "Rollout",
    "Status",
    "Task",
    "TextWrapper",
    "generate_tasks",
    "load_task",
    "outcomes",
    "rollout",
    "save_task",
    "standard_actions",
]
