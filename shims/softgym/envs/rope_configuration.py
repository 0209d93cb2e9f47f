from envs.soft.tasks.rope_configuration import RopeConfiguration
from softgym.envs.rope_env import RopeNewEnv

__all__ = ["RopeConfigurationEnv"]


class RopeConfigurationEnv(RopeNewEnv):
    _kind = RopeConfiguration
