from envs.soft.tasks.pass_water import PassWater
from softgym.envs.fluid_env import FluidEnv

__all__ = ["PassWater1DEnv"]


class PassWater1DEnv(FluidEnv):
    _kind = PassWater
