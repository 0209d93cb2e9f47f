from envs.soft.tasks.cloth_fold_drop import ClothFoldDrop
from softgym.envs.cloth_env import ClothEnv

__all__ = ["ClothFoldDropEnv"]


class ClothFoldDropEnv(ClothEnv):
    _kind = ClothFoldDrop
