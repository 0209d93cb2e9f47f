"""Reads pickles that others wrote, without running code from them."""

import collections
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from envs.core.errors import UserError

_NUMERIC_TYPES = {f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)} - {"f1"} | {"b1"}


class CutShort(UserError):
    pass


def read_pickles(path: Path, stand_ins: Mapping[str, Any] | None = None) -> Iterator[Any]:
    """Each object in a file. It may hold containers, numeric arrays, and the `stand_ins`' names."""
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            while file.tell() < size:
                try:
                    value = Reader(_Bounded(file, size), {**_NUMPY, **(stand_ins or {})}).load()
                except EOFError:
                    raise CutShort(f"{path} is cut short. Copy it again.") from None
                except Exception as error:  # foreign bytes can fail in any way
                    raise UserError(f"{path} is not a pickle of plain data: {error}.") from None
                yield value
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


# The C unpickler reads ahead, past the start of a joblib array's bytes.
class Reader(pickle._Unpickler):
    """It calls the stand-in for each name in the stream, and refuses a name that has none."""

    def __init__(self, stream: Any, stand_ins: Mapping[str, Any]) -> None:
        super().__init__(stream, encoding="latin1")  # as Python 2 wrote arrays
        self._stand_ins = {
            "builtins.dict": dict,
            "collections.defaultdict": collections.defaultdict,
            "collections.OrderedDict": collections.OrderedDict,
            "numpy.dtype": _StoredType,
            "numpy.ndarray": None,
            **stand_ins,
        }

    def find_class(self, module: str, name: str) -> Any:
        key = f"{module.replace('numpy.core', 'numpy._core')}.{name}"
        if key not in self._stand_ins:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return self._stand_ins[key]


class _StoredType:
    def __init__(self, code: str, *_: object) -> None:
        if code not in _NUMERIC_TYPES:
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        version, shape, stored_type, fortran, content = state
        super().__setstate__((version, shape, stored_type.dtype, fortran, _as_bytes(content)))


class _Bounded:
    """A stream that says at once when asked for more than it has left."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size = file, size

    def readline(self) -> bytes:
        if not (line := self._file.readline()).endswith(b"\n"):
            raise EOFError
        return line

    def read(self, count: int) -> bytes:
        if count > self._size - self._file.tell():
            raise EOFError
        return self._file.read(count)


def _as_bytes(content: Any, encoding: str = "latin1") -> bytes:
    return content.encode("latin1") if isinstance(content, str) else bytes(memoryview(content))


def _array(data: Any, kind: _StoredType, shape: Any, order: Any) -> np.ndarray:
    return np.frombuffer(_as_bytes(data), kind.dtype).reshape(shape, order=order)


_NUMPY = {
    "__builtin__.bytes": lambda: b"",
    "_codecs.encode": _as_bytes,
    "numpy._core.multiarray._reconstruct": lambda *_: _Array(0),
    "numpy._core.multiarray.scalar": lambda kind, data: _array(data, kind, (1,), "C")[0],
    "numpy._core.numeric._frombuffer": _array,
}
