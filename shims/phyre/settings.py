"""The official package's data files. They are unpacked from its wheel when a path is first read."""

from pathlib import Path

from envs.phyre.data.wheel import unpacked_data

__all__ = [
    "DATA_DIR",
    "TASK_CHECKSUM",
    "TASK_DIR",
    "TASK_EVAL_DIR",
    "TASK_SCRIPTS_DIR",
    "TASK_SOLUTION_POWER_DIR",
]

DATA_DIR: Path
TASK_CHECKSUM: Path
TASK_DIR: Path
TASK_EVAL_DIR: Path
TASK_SCRIPTS_DIR: Path
TASK_SOLUTION_POWER_DIR: Path

_PATHS = {
    "DATA_DIR": "",
    "TASK_CHECKSUM": "generated_tasks/checksum.json",
    "TASK_DIR": "generated_tasks",
    "TASK_EVAL_DIR": "evaluations",
    "TASK_SCRIPTS_DIR": "task_scripts/main",
    "TASK_SOLUTION_POWER_DIR": "solution_power",
}


def __getattr__(name: str) -> Path:
    if name not in _PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return unpacked_data() / _PATHS[name]
