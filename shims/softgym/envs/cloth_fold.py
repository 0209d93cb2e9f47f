from envs.soft.tasks.cloth_fold import ClothFold
from softgym.envs.cloth_env import ClothEnv

__all__ = ["ClothFoldEnv"]


class ClothFoldEnv(ClothEnv):
    _kind = ClothFold
