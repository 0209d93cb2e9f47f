from envs.soft.tasks.cloth_fold_crumpled import ClothFoldCrumpled
from softgym.envs.cloth_env import ClothEnv

__all__ = ["ClothFoldCrumpledEnv"]


class ClothFoldCrumpledEnv(ClothEnv):
    _kind = ClothFoldCrumpled
