"""Agents for continuous control. See `docs/control.md`."""

from agents.control.residual_env import ResidualEnv

__all__ = ["ResidualEnv"]
