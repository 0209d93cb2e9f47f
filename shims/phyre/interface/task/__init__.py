"""Tasks, and the result of simulating one."""

from phyre.interface.task import ttypes

__all__ = ["ttypes"]
