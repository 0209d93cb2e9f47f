from envs.soft.tasks.cloth_flatten import ClothFlatten
from softgym.envs.cloth_env import ClothEnv

__all__ = ["ClothFlattenEnv"]


class ClothFlattenEnv(ClothEnv):
    _kind = ClothFlatten
