from envs.soft.tasks.pour_water_amount import PourWaterAmount
from softgym.envs.fluid_env import FluidEnv

__all__ = ["PourWaterAmountPosControlEnv"]


class PourWaterAmountPosControlEnv(FluidEnv):
    _kind = PourWaterAmount
