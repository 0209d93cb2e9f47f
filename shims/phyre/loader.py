"""The official tasks, as structs."""

from collections.abc import Sequence

from envs.phyre.data import catalog
from phyre._structs import Task, to_struct

__all__ = ["load_compiled_task_dict", "load_compiled_task_list"]


def load_compiled_task_dict(task_ids: Sequence[str] | None = None) -> dict[str, Task]:
    if task_ids is None:
        task_ids = [task_id for tier in catalog.TIERS for task_id in catalog.task_ids(tier)]
    return {task_id: to_struct(task_id) for task_id in task_ids}


def load_compiled_task_list(task_ids: Sequence[str]) -> list[Task]:
    return [to_struct(task_id) for task_id in task_ids]
