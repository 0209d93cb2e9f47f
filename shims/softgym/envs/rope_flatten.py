from envs.soft.tasks.rope_flatten import RopeFlatten
from softgym.envs.rope_env import RopeNewEnv

__all__ = ["RopeFlattenEnv"]


class RopeFlattenEnv(RopeNewEnv):
    _kind = RopeFlatten
