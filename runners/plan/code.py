"""Hashes of the user's own code behind an agent and an env, so that an edit can be noticed."""

import ast
import contextlib
import dis
import functools
import hashlib
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from envs.core.keywords import reference_in
from runners.packages import ROOT
from runners.plan.recipes import EnvRecipe, class_of
from runners.plan.request import Request

_SCRIPT = "__main__"
_INSTALLED = {"site-packages", "dist-packages"}
_NOT_THE_USERS = [ROOT / name for name in ("envs", "agents", "runners", "shims")]
_NOT_THE_USERS.append(Path(sysconfig.get_path("stdlib")))
_MAX_ITEMS = 1000  # of a container that is searched for classes; a longer one holds data
_DEFINITIONS = (ast.ClassDef, ast.FunctionDef)
# A script goes on running as it was, whatever is saved over it.
_FIRST_SEEN: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def is_users_own(path: Path) -> bool:
    """Whether a source file is the user's, and so belongs to no installed package or to physzoo."""
    if path.suffix != ".py" or _INSTALLED.intersection(path.parts):
        return False
    return not any(map(path.absolute().is_relative_to, _NOT_THE_USERS))


def code_digests(request: Request) -> dict[str, str]:
    """Hashes of the modules that the request names, and of the user's modules that those import.

    The running script or notebook also holds the call that starts or resumes the run. So only its
    classes, functions and assignments that are in use count, each under its name.
    """
    code, env = _Code(), EnvRecipe.named(request.env, request.wrappers)
    keywords = env.spec.kwargs, dict(request.env_kwargs or {}), dict(request.agent_kwargs or {})
    code.add_all([class_of(request.agent), env.spec.entry_point, env.wrappers, keywords])
    code.add_module(request.env.rpartition(":")[0])
    return dict(sorted(code.digests.items()))


class _Code:
    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self._seen: set[str] = {"", _SCRIPT}

    def add_all(self, value: Any) -> None:
        """Adds a value, with whatever it contains, or names as `module:Name`."""
        if isinstance(value, functools.partial):
            value = value.func, value.args, value.keywords
        if isinstance(value, dict | list | tuple):
            items = value.values() if isinstance(value, dict) else value
            for item in items if len(items) <= _MAX_ITEMS else ():
                self.add_all(item)
        elif not isinstance(value, str):
            self.add(value)
        elif found := reference_in(value):
            module, name = found
            self.add_module(module)
            self.add(getattr(sys.modules.get(module), "__dict__", {}).get(name))

    def add(self, value: Any) -> None:
        """Adds a module, a function or a class. Of any other value, it adds the class."""
        if isinstance(value, ModuleType):
            return self.add_module(value.__name__)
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
        statements, used = _statements_behind(definition)
        text = "\n".join(map(ast.unparse, statements))
        self.digests[name] = _FIRST_SEEN.setdefault(definition, _digest(text.encode()))
        for each in used:
            self.add(vars(sys.modules[_SCRIPT]).get(each))


def _statements_behind(definition: Any) -> tuple[list[ast.stmt], set[str]]:
    """The statements of its script or cell that define it or a name that it uses, and those names.

    Their text counts, and not their values, so that a loop over seeds is not taken for an edit.
    """
    members = vars(definition).values() if isinstance(definition, type) else [definition]
    cells = [each.__code__.co_filename for each in members if isinstance(each, FunctionType)]
    linecache.checkcache(file := getattr(sys.modules[_SCRIPT], "__file__", next(iter(cells), "")))
    found, used = list[ast.stmt](), set[str]()
    with contextlib.suppress(SyntaxError):
        script = ast.parse("".join(linecache.getlines(file)))
        own = (node for node in ast.walk(script) if isinstance(node, _DEFINITIONS))
        new: list[ast.stmt] = [node for node in own if node.name == definition.__name__]
        while new:
            found += new
            used |= _globals_in(compile(ast.Module(new, []), file, "exec", dont_inherit=True))
            new = [node for node, names in _bindings(script) if names & used and node not in found]
    return found, used


def _bindings(scope: ast.AST) -> Iterator[tuple[ast.stmt, set[str]]]:
    """The definitions and assignments outside any function, with the names that they bind or change."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, _DEFINITIONS):
            yield node, {node.name}
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield node, {name for target in targets for name in _names_in(target)}
        else:
            yield from _bindings(node)


def _names_in(target: ast.expr) -> list[str]:
    """`results[seed] = ...` changes `results`, and not `seed`."""
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _names_in(part)]
    if isinstance(target, ast.Subscript | ast.Attribute | ast.Starred):
        return _names_in(target.value)
    return [target.id] if isinstance(target, ast.Name) else []


def _globals_in(code: CodeType) -> set[str]:
    loads = (op for op in dis.get_instructions(code) if op.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    inner = (_globals_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return {op.argval for op in loads}.union(*inner)


def _source_of(name: str) -> Path | None:
    """Finds a module's file without importing it, since only an episode may need the import."""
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


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
