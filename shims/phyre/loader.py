"""The official tasks as structs, and the scripts that build tasks."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from envs.core.errors import UserError, unknown
from envs.core.storage import user_path
from envs.phyre.data import catalog, convert
from envs.phyre.data.wheel import official_wheel
from envs.phyre.scripts import Script, find_script, official_scripts
from envs.phyre.task import template_of
from phyre._serialization import deserialize
from phyre._structs import Task, TaskCollection
from phyre._translation import task_struct

__all__ = [
    "load_compiled_task_dict",
    "load_compiled_task_list",
    "load_compiled_template_dict",
    "load_task_script",
    "load_task_scripts_from_folder",
    "load_tasks_from_folder",
]

_Folder = str | os.PathLike[str] | None
_Loaded = tuple[str, str, ModuleType]  # a template's id, its script's path, and the script


def load_compiled_task_dict(task_ids: Iterable[str] | None = None) -> dict[str, Task]:
    """By default all 8,337, of which 6,200 are in the folds. Those load much faster by name."""
    names = None if task_ids is None else [str(task_id) for task_id in task_ids]
    if names is not None and all(map(catalog.has_task, names)):
        return {name: task_struct(catalog.load_task(name)) for name in names}
    files = convert.task_files(official_wheel())
    tasks = {t.taskId: t for file in files for t in deserialize(TaskCollection(), file).tasks}
    for name in names or ():
        if name not in tasks:
            raise unknown("task", name, tasks)
    return tasks if names is None else {name: tasks[name] for name in names}


def load_compiled_task_list(task_ids: Iterable[str]) -> list[Task]:
    tasks = load_compiled_task_dict(names := list(task_ids))
    return [tasks[name] for name in names]


def load_compiled_template_dict() -> dict[str, dict[str, Task]]:
    templates: dict[str, dict[str, Task]] = {}
    for task_id, task in load_compiled_task_dict().items():
        templates.setdefault(template_of(task_id), {})[task_id] = task
    return templates


def load_task_script(template_id_or_path: str | os.PathLike[str]) -> _Loaded:
    """Runs an official template's script, or the one at a path."""
    return _run(find_script(template_id_or_path))


def load_task_scripts_from_folder(
    task_folder: _Folder = None, template_id_list: Iterable[str] | None = None
) -> list[_Loaded]:
    """Runs the scripts `task<id>.py` in a folder, or by default the official ones."""
    if task_folder is None:
        scripts = list(official_scripts().values())
    elif (folder := user_path(task_folder)).is_dir():
        scripts = [*map(find_script, sorted(folder.glob("task*.py")))]
    else:
        raise UserError(f"{folder} is not a folder. Name one that holds scripts task<id>.py.")
    wanted = _as_set(template_id_list)
    return [_run(each) for each in scripts if wanted is None or _template_id(each) in wanted]


def load_tasks_from_folder(
    task_folder: _Folder = None,
    template_id_list: Iterable[str] | None = None,
    task_id_list: Iterable[str] | None = None,
    eval_stats: Mapping[str, Any] | None = None,
) -> dict[str, Task]:
    """What those scripts build, by id."""
    wanted = _as_set(task_id_list)
    if template_id_list is None and wanted is not None:
        template_id_list = map(template_of, wanted)
    return {
        task.taskId: task
        for name, _, script in load_task_scripts_from_folder(task_folder, template_id_list)
        for task in script.build_task(name, eval_stats=(eval_stats or {}).get(name))
        if wanted is None or task.taskId in wanted
    }


def _as_set(ids: Iterable[str] | None) -> set[str] | None:
    return None if ids is None else {ids} if isinstance(ids, str) else set(ids)


def _template_id(script: Script) -> str:
    return Path(script.path).stem.removeprefix("task")


def _run(script: Script) -> _Loaded:
    return _template_id(script), script.path, script.run()
