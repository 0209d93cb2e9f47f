"""The agents for continuous control, and the env wrappers that go with them."""

from agents.control.residual.env import ResidualEnv
from agents.control.sb3.masks import ActionMaskInfo

__all__ = ["ActionMaskInfo", "ResidualEnv"]
