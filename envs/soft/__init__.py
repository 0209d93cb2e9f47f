"""SoftGym's cloth, rope and water tasks, and two with a shirt, on a particle solver of our own."""

from envs.soft.task import SoftTask
from envs.soft.tasks.cloth import ClothTask
from envs.soft.tasks.rope import RopeTask

__all__ = ["ClothTask", "RopeTask", "SoftTask"]
