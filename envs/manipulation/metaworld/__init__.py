"""Meta-World's 50 tasks, which need the extra `physzoo[metaworld]`."""

from envs.manipulation.metaworld.env import MetaWorldEnv

__all__ = ["MetaWorldEnv"]
