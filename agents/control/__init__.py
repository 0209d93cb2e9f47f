"""Agents for continuous control. See `docs/control.md`."""

from agents.control.residual.env import ResidualEnv
from agents.control.sb3.masks import ActionMaskInfo

__all__ = ["ActionMaskInfo", "ResidualEnv"]
