"""Meta-World's 50 tasks, which need the extra `physzoo[metaworld]`. See `docs/metaworld.md`."""

from envs.manipulation.metaworld.env import MetaWorldEnv

__all__ = ["MetaWorldEnv"]
