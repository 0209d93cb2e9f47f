"""Reads the part of Thrift's binary protocol that the official task files use."""

import struct
from typing import Any

STOP, STRING, STRUCT, LIST = 0, 11, 12, 15
_I16, _I32 = struct.Struct(">h"), struct.Struct(">i")
SCALARS = {2: struct.Struct("?"), 4: struct.Struct(">d"), 6: _I16, 8: _I32}
CODES = {bool: 2, float: 4, int: 8, str: STRING, list: LIST}

Fields = dict[int, Any]


def decode(data: bytes) -> Fields:
    """A struct as {field id: value}, with nested structs alike."""
    fields: Fields = _value(data, 0, STRUCT)[0]
    return fields


def _value(data: bytes, at: int, kind: int) -> tuple[Any, int]:
    if kind == STRUCT:
        fields = {}
        while data[at] != STOP:
            (field,) = _I16.unpack_from(data, at + 1)
            fields[field], at = _value(data, at + 3, data[at])
        return fields, at + 1
    if kind == LIST:
        item_kind, (length,) = data[at], _I32.unpack_from(data, at + 1)
        items, at = [], at + 5
        for _ in range(length):
            item, at = _value(data, at, item_kind)
            items.append(item)
        return items, at
    if kind == STRING:
        end = at + 4 + _I32.unpack_from(data, at)[0]
        return data[at + 4 : end].decode(), end
    scalar = SCALARS[kind]
    return scalar.unpack_from(data, at)[0], at + scalar.size
