"""Reads the joblib files that PHYRE publishes, without running code from them."""

import collections
import math
import pickle
from typing import IO, Any

import numpy as np

_NUMERIC_TYPES = {f"{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8)} - {"f1"}
_MAX_ARRAY_BYTES = 2**28


def load(stream: IO[bytes]) -> Any:
    """Plain containers, with a `StoredArray` for each array. Anything else is refused."""
    return _Reader(stream).load()


class StoredArray:
    """Stands for joblib's array header, which the array's bytes follow in the stream."""

    stream: IO[bytes]
    values: np.ndarray

    def __setstate__(self, header: dict[str, Any]) -> None:
        dtype, shape = header["dtype"].dtype, header["shape"]
        size = math.prod(shape) * dtype.itemsize
        if not 0 <= size <= _MAX_ARRAY_BYTES:
            raise pickle.UnpicklingError(f"it holds an array of over {_MAX_ARRAY_BYTES:,} bytes")
        if header.get("numpy_array_alignment_bytes"):
            self.stream.read(self.stream.read(1)[0])
        self.values = np.frombuffer(self.stream.read(size), dtype).reshape(
            shape, order=header["order"]
        )


class _StoredType:
    def __init__(self, code: str, *_: object) -> None:
        if code not in _NUMERIC_TYPES:
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


# The C unpickler reads ahead, past the start of an array's bytes.
class _Reader(pickle._Unpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)
        self._allowed = {
            "builtins.dict": dict,
            "collections.defaultdict": collections.defaultdict,
            "collections.OrderedDict": collections.OrderedDict,
            "numpy.dtype": _StoredType,
            "numpy.ndarray": None,
            "joblib.numpy_pickle.NumpyArrayWrapper": type(
                "Array", (StoredArray,), {"stream": stream}
            ),
        }

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self._allowed:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return self._allowed[f"{module}.{name}"]
