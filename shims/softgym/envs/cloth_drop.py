from envs.soft.tasks.cloth_drop import ClothDrop
from softgym.envs.cloth_env import ClothEnv

__all__ = ["ClothDropEnv"]


class ClothDropEnv(ClothEnv):
    _kind = ClothDrop
