"""The official Thrift structs, as plain objects with the same fields."""

from phyre.interface import scene, shared, task

__all__ = ["scene", "shared", "task"]
