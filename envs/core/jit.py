"""Numba settings shared by every kernel, and a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

from envs.core.progress import notify
from envs.core.storage import home

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they do without Numba's reference counting (`_nrt`). There is no
# fastmath: it would reorder float operations, and chaotic scenes amplify the last bit.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "nogil": True, "no_cfunc_wrapper": True}
_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True}


def compiled(function: _Function) -> _Function:
    """A function that only other compiled functions call."""
    return cast(_Function, numba.njit(function, forceinline=False, **_INTERNAL))


def inlined(function: _Function) -> _Function:
    """As `compiled`, and always merged into its caller."""
    return cast(_Function, numba.njit(function, forceinline=True, **_INTERNAL))


def cached_under(version: str) -> Callable[[_Function], _Function]:
    """Marks a function that Python calls. Its machine code is kept on disk under `version`.

    Numba alone watches only the function's own file, and would miss a change to a callee, so pass
    the `source_hash` of all that it uses.
    """

    def entry_point(function: _Function) -> _Function:
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(home("compiled", f"{version}-{source_hash(Path(__file__))}"))
        try:
            dispatcher = numba.njit(function, **_OPTIONS)
            dispatcher._cache = _ForgivingCache(function)  # as `cache=True` does
        finally:
            numba.config.CACHE_DIR = users_folder
        _notice.entry_points.add(dispatcher)
        return cast(_Function, dispatcher)

    return entry_point


def pinned(kernel: _Function) -> _Function:
    """For an entry point whose arguments always have the same types and array layouts.

    Numba takes microseconds to find the types of named tuples. This does so only at the first call.
    """
    machine_code: list[Callable[..., Any]] = []

    def call(*arguments: Any) -> Any:
        if not machine_code:
            machine_code.append(cast(Any, kernel).compile(tuple(map(numba.typeof, arguments))))
        return machine_code[0](*arguments)

    return cast(_Function, call)


def source_hash(*sources: Path) -> str:
    texts = [source.read_text(encoding="utf-8") for source in sources]
    return hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()[:12]


class _ForgivingCache(caching.FunctionCache):
    """A file that a crash or a full disk cut short is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle may raise anything
            self.flush()
            return None


class _CompileNotice(event.Listener):
    """Says, once, why the first use is slow."""

    def __init__(self) -> None:
        self.entry_points: set[object] = set()
        self._shown = False

    def on_start(self, started: event.Event) -> None:
        if not self._shown and started.data["dispatcher"] in self.entry_points:
            self._shown = True
            part = started.data["dispatcher"].py_func.__module__
            notify(f"Compiling {part}. Each part takes up to a minute, on its first use only.")

    def on_end(self, ended: event.Event) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
