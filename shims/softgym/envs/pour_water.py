from envs.soft.tasks.pour_water import PourWater
from softgym.envs.fluid_env import FluidEnv

__all__ = ["PourWaterPosControlEnv"]


class PourWaterPosControlEnv(FluidEnv):
    _kind = PourWater
