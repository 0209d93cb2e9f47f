"""Runs a template script: one of the official wheel's, or the user's own."""

import os
import re
import sys
import traceback
import types
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol, runtime_checkable

from envs.core.errors import UserError, unknown
from envs.core.storage import user_path
from envs.phyre.data.wheel import official_wheel
from envs.phyre.task import Task

_IN_WHEEL = re.compile(r"phyre/data/task_scripts/main/task(\d+)\.py")
_MAX_BYTES = 2**20


class Draft(NamedTuple):
    """A scene that a template built, and what the template says of its solution."""

    task: Task
    balls: int
    needs_two_balls: bool
    max_solved_share: float  # of uniform actions


@runtime_checkable
class Template(Protocol):
    """A script's `build_task`, as the decorators of `phyre.creator` make it."""

    params: Mapping[str, Sequence[Any]]

    def draft(self, task_id: str, values: Mapping[str, Any]) -> Draft | None:
        """The scene for one value of each parameter, or None if the template skips them."""


class Script(NamedTuple):
    """`name` is the template's id. `path` stands for the script in tracebacks."""

    name: str
    path: str
    source: bytes

    def run(self) -> types.ModuleType:
        """The script as a module, whose `build_task` is a `Template`."""
        module = types.ModuleType(f"_phyre_script_{self.name}")
        module.__file__, sys.modules[module.__name__] = self.path, module
        if os.path.isabs(self.path) and (folder := os.path.dirname(self.path)) not in sys.path:
            sys.path.append(folder)  # for the modules beside it
        with self.explaining_errors():
            exec(compile(self.source, self.path, "exec"), vars(module))
        if not isinstance(getattr(module, "build_task", None), Template):
            raise UserError(
                f"{self.path} has no template. Name a function build_task, and decorate it with "
                "phyre.creator.define_task_template."
            )
        return module

    @contextmanager
    def explaining_errors(self, advice: str = "") -> Iterator[None]:
        """Turns an exception into one line that says where in the script it arose."""
        try:
            yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f", line {frame.lineno}" for frame in frames if frame.filename == self.path]
            cause = f"{type(error).__name__}: {error}".rstrip(".: ") + f".{advice}"
            cause = str(error) if isinstance(error, UserError) else cause
            raise UserError(f"{self.path}{''.join(lines[-1:])}: {cause}") from error


def find_script(template: str | os.PathLike[str]) -> Script:
    """By an official id such as `00004`, or the path of a `.py` file."""
    if not isinstance(template, str | os.PathLike):
        raise UserError(f"A template is a string such as '00004', or a path, not {template!r}.")
    if (path := user_path(template).absolute()).suffix.lower() != ".py":
        scripts = official_scripts()
        if str(template) not in scripts:
            raise UserError(f"{unknown('template', template, scripts)} Or name a .py script.")
        return scripts[str(template)]
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"The script {path} is over the limit of {_MAX_BYTES:,} bytes.")
        source = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read the script {path}: {error.strerror}.") from None
    name = re.sub(r"[^\w-]", "_", re.sub(r"^task(?=\d+$)", "", path.stem))
    return Script(name, str(path), source)


def official_scripts() -> dict[str, Script]:
    with zipfile.ZipFile(official_wheel()) as wheel:
        matches = filter(None, map(_IN_WHEEL.fullmatch, sorted(wheel.namelist())))
        return {found[1]: Script(found[1], found[0], wheel.read(found[0])) for found in matches}
