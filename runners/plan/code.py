"""Hashes of the user's own code behind an agent and an env, so that an edit can be noticed."""

import ast
import contextlib
import functools
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Mapping
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast
from weakref import WeakKeyDictionary

from runners.packages import ROOT
from runners.plan.recipes import REFERENCE, EnvRecipe, class_of
from runners.plan.request import Request

_SCRIPT = "__main__"
_INSTALLED = {"site-packages", "dist-packages"}
_NOT_THE_USERS = [ROOT / name for name in ("envs", "agents", "runners", "shims")]
_NOT_THE_USERS.append(Path(sysconfig.get_path("stdlib")))
_MAX_ITEMS = 1000  # of a container that is searched for classes; a longer one holds data
# A script that assigns to its variables as it runs has not been edited.
_FIRST_SEEN: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def is_users_own(path: Path) -> bool:
    """Neither an installed package's, nor ours."""
    if path.suffix != ".py" or _INSTALLED.intersection(path.parts):
        return False
    return not any(map(path.absolute().is_relative_to, _NOT_THE_USERS))


def code_digests(request: Request) -> dict[str, str]:
    """By module: those that the request names, and those of the user's own that they import.

    The running script or notebook also holds the call that starts or resumes the run. Of that, only
    the classes, functions and constants in use count, each under its name.
    """
    code, env = _Code(), EnvRecipe.named(request.env, request.wrappers)
    keywords = env.spec.kwargs, request.env_kwargs, request.agent_kwargs
    code.add([class_of(request.agent), env.spec.entry_point, env.wrappers, keywords])
    code.add_module(request.env.rpartition(":")[0])
    return dict(sorted(code.digests.items()))


class _Code:
    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._seen: set[str] = {"", _SCRIPT}
        self._searched: dict[int, Any] = {}  # a container may hold itself

    def add(self, value: Any) -> None:
        if isinstance(value, functools.partial):
            value = value.func, value.args, value.keywords
        if isinstance(value, Mapping | list | tuple):
            if len(value) <= _MAX_ITEMS and id(value) not in self._searched:
                self._searched[id(value)] = value
                for item in value.values() if isinstance(value, Mapping) else value:
                    self.add(item)
        elif isinstance(value, str):
            if found := REFERENCE.fullmatch(value):
                self.add_module(found[1])
                self.add(getattr(sys.modules.get(found[1]), "__dict__", {}).get(found[2]))
        elif isinstance(value, ModuleType):
            self.add_module(value.__name__)
        else:
            kind = value if isinstance(value, type | FunctionType) else type(value)
            for part in kind.__mro__ if isinstance(kind, type) else [kind]:
                self.add_module(part.__module__ or "")
                if part.__module__ == _SCRIPT:
                    self._add_definition(part)

    def add_module(self, name: str) -> None:
        if name in self._seen:
            return
        self._seen.add(name)
        if (path := _source_of(name)) and is_users_own(path) and path.is_file():
            source = path.read_bytes().replace(b"\r\n", b"\n")
            self.digests[name] = _digest(source)
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            for imported in (package, *_imports(source, package)):
                self.add_module(imported)

    def _add_definition(self, definition: Any) -> None:
        if (name := f"{_SCRIPT}:{definition.__qualname__}") in self._seen:
            return
        self._seen.add(name)
        members = vars(definition) if isinstance(definition, type) else {"": definition}
        parts = []
        for key, member in members.items():
            function: Any = member.fget if isinstance(member, property) else member
            if callable(function) or isinstance(function, classmethod):
                function = inspect.unwrap(cast(Any, function))
            if isinstance(function, FunctionType):
                names, instructions = _compiled(function.__code__)
                used = [function.__globals__.get(each) for each in names]
                used += [function.__defaults__, *(function.__kwdefaults__ or {}).values()]
                self.add(used)
                parts.append((key, names, instructions, _constant(tuple(used))))
            elif not key.startswith("__") and _constant(member) is not None:
                parts.append((key, [], [], _constant(member)))
        self.digests[name] = _FIRST_SEEN.setdefault(definition, _digest(repr(parts).encode()))


def _source_of(name: str) -> Path | None:
    """It imports nothing, since a module may be imported only once an episode needs it."""
    if file := getattr(sys.modules.get(name), "__dict__", {}).get("__file__"):
        return Path(file)
    folders = None
    for part in name.split("."):
        if not (spec := PathFinder.find_spec(part, folders)):
            return None
        folders = list(spec.submodule_search_locations or ())
    return Path(spec.origin) if spec and spec.origin else None


@functools.cache
def _imports(source: bytes, package: str) -> list[str]:
    names = []
    # Python reports a faulty module itself, if it is ever run.
    with contextlib.suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def _compiled(code: CodeType) -> tuple[list[str], list[Any]]:
    """The names that it uses, and what it does, wherever it stands in its file."""
    names, instructions = list(code.co_names), [code.co_code, _constant(code.co_consts)]
    for inner in (each for each in code.co_consts if isinstance(each, CodeType)):
        inner_names, inner_instructions = _compiled(inner)
        names, instructions = names + inner_names, instructions + inner_instructions
    return names, instructions


def _constant(value: Any) -> Any:
    """None for what a running program may change, or what reads otherwise in the next process."""
    if isinstance(value, tuple):
        return [_constant(item) for item in value]
    return value if isinstance(value, str | bytes | int | float) else None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
