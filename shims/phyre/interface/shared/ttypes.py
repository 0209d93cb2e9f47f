"""Colour codes."""

from phyre._structs import Color

__all__ = ["Color"]
