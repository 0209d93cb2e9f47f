"""Structs in Thrift's binary protocol, as in the official `.bin` files."""

import functools
import struct
import typing
from typing import Any, TypeVar

from envs.core.errors import UserError
from envs.phyre.data import thrift
from phyre._structs import FIELDS_BY_ID

_Struct = TypeVar("_Struct")


def serialize(obj: Any) -> bytes:
    if type(obj) not in FIELDS_BY_ID:
        raise UserError(f"Only a struct can be serialized, and not a {type(obj).__name__}.")
    return _encoded(obj, type(obj))


def deserialize(obj: _Struct, pickle: bytes) -> _Struct:
    """Fills in `obj` and returns it. Despite its name, `pickle` is Thrift data, and runs no code."""
    try:
        vars(obj).update(vars(_built(thrift.decode(pickle), type(obj))))
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, struct.error):
        raise UserError(f"These bytes are not a whole serialized {type(obj).__name__}.") from None
    return obj


@functools.cache
def _fields(kind: type) -> dict[int, tuple[str, Any]]:
    types = typing.get_type_hints(kind)
    return {number: (name, types[name]) for number, name in enumerate(FIELDS_BY_ID[kind], 1)}


def _code(kind: Any) -> int:
    return thrift.STRUCT if kind in FIELDS_BY_ID else thrift.CODES[typing.get_origin(kind) or kind]


def _encoded(value: Any, kind: Any) -> bytes:
    code = _code(kind)
    if code == thrift.STRUCT:
        parts = [
            struct.pack(">bh", _code(its_kind), number) + _encoded(field, its_kind)
            for number, (name, its_kind) in _fields(kind).items()
            if (field := getattr(value, name)) is not None
        ]
        return b"".join(parts) + bytes([thrift.STOP])
    if code == thrift.LIST:
        (item,) = kind.__args__
        items = [_encoded(each, item) for each in value]
        return struct.pack(">bi", _code(item), len(items)) + b"".join(items)
    if code == thrift.STRING:
        return struct.pack(">i", len(text := value.encode())) + text
    return thrift.SCALARS[code].pack(value)


def _built(value: Any, kind: Any) -> Any:
    if isinstance(value, list):
        return [_built(item, kind.__args__[0]) for item in value]
    if not isinstance(value, dict):
        if type(value) is not kind:
            raise TypeError
        return value
    fields = _fields(kind)
    return kind(**{fields[key][0]: _built(item, fields[key][1]) for key, item in value.items()})
