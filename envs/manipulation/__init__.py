"""Tabletop, Adroit and Meta-World tasks on MuJoCo. See `docs/manipulation.md`."""

from envs.manipulation.pixels import Pixels
from envs.manipulation.tabletop import TabletopEnv

__all__ = ["Pixels", "TabletopEnv"]
