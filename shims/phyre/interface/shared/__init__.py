"""Colour codes."""

from phyre.interface.shared import constants, ttypes

__all__ = ["constants", "ttypes"]
