"""Scenes, their bodies, and what a player adds."""

from phyre.interface.scene import ttypes

__all__ = ["ttypes"]
