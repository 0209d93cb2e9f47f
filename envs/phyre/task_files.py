"""Tasks as JSON: `{"version": 1, "id": ..., "bodies": [...], "goal": [i, j], "solutions": [...]}`."""

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

from envs.core.errors import UserError, check_choice
from envs.core.storage import user_path, write_text
from envs.phyre.body import Body
from envs.phyre.task import Task, warn_of_misplacements

FORMAT_VERSION = 1
MAX_FILE_BYTES = 2**20
MAX_FOLDER_FILES = 100_000
_BODY_KEYS = [field.name for field in dataclasses.fields(Body)]


def read_task(path: str | os.PathLike[str]) -> Task:
    """A task from a JSON file. Its id defaults to the file's name."""
    path = user_path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"It is over the limit of {MAX_FILE_BYTES:,} bytes.")
        # Given bytes, json finds the encoding and skips a byte-order mark.
        return task_from_dict(
            json.loads(path.read_bytes(), parse_float=_number), default_id=path.stem
        )
    except OSError as error:
        raise UserError(f"Cannot read the task file {path}: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not JSON in UTF-8: {error}.") from None


def task_from_dict(source: object, default_id: str = "custom") -> Task:
    fields = _fields("task", source, ["version", "id", "bodies", "goal", "solutions"])
    if (version := fields.get("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise UserError(
            f'"version" must be the number {FORMAT_VERSION}, not {version!r}. '
            "Upgrade physzoo to read a newer format."
        )
    task_id = fields.get("id", default_id)
    if not isinstance(fields.get("bodies"), list | tuple):
        raise UserError(f'Task {task_id!r} needs a list of "bodies".')
    bodies = []
    for index, body in enumerate(fields["bodies"]):
        try:
            bodies.append(_body(body))
        except UserError as error:
            raise UserError(f"Task {task_id!r}, body {index}: {error}") from None
    task = Task(task_id, bodies, fields.get("goal"), fields.get("solutions", ()))  # type: ignore[arg-type]
    if not task.solutions:  # one that was generated has been checked
        warn_of_misplacements(task)
    return task


def save_task(task: Task, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Writes a task to a JSON file, which `load_task` reads back exactly.

    Args:
        task: The task to save. For a task from `phyre.creator`, pass its `to_task()`.
        path: The file to write, whose name must end in `.json`. Missing folders are made.
        overwrite: Whether to replace an existing file. Otherwise an existing file is an error.
    """
    if not isinstance(task, Task):
        raise UserError(
            f"Pass a Task, not a {type(task).__name__}. For one from phyre.creator, call to_task()."
        )
    if (path := user_path(path)).suffix.lower() != ".json":
        raise UserError(f"The name of a task file must end in .json, and {path} does not.")
    if path.exists() and not overwrite:
        raise UserError(f"{path} exists. Choose another name, or pass overwrite=True.")
    fields = {"version": FORMAT_VERSION, "id": task.id, "goal": task.goal}
    fields |= {"solutions": task.solutions} if task.solutions else {}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in fields.items()]
    bodies = ",\n".join(f"    {json.dumps(_set_fields(body))}" for body in task.bodies)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, "\n".join(["{", *lines, '  "bodies": [', bodies, "  ]", "}\n"]))


def _set_fields(body: Body) -> dict[str, object]:
    values = ((field, getattr(body, field.name)) for field in dataclasses.fields(Body))
    return {field.name: value for field, value in values if repr(value) != repr(field.default)}


def _number(text: str) -> float:
    """Some tools write an index as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _body(source: object) -> Body:
    fields = _fields("body", source, [*_BODY_KEYS, "width", "height"])
    if not {"x", "y"} <= fields.keys():
        raise UserError('A body needs an "x" and a "y".')
    if {"width", "height"} & fields.keys():
        if "polygons" in fields or not {"width", "height"} <= fields.keys():
            raise UserError('A box needs both "width" and "height", and no "polygons".')
        fields["polygons"] = Body.box(0, 0, fields.pop("width"), fields.pop("height")).polygons
    return Body(**fields)


def _fields(what: str, source: object, valid: list[str]) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        raise UserError(f"A {what} must be a JSON object, not {type(source).__name__}.")
    fields = {str(key).strip().lower(): value for key, value in source.items()}
    for key in fields:
        check_choice(f"{what} key", key, valid)
    return fields
