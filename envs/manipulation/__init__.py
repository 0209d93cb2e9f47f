"""The tabletop, Adroit and Meta-World tasks on MuJoCo, and pixels for any other MuJoCo env."""

from envs.manipulation.pixels import Pixels
from envs.manipulation.tabletop import TabletopEnv

__all__ = ["Pixels", "TabletopEnv"]
