"""Tasks, and the result of simulating one."""

from phyre._structs import SpatialRelationship, Task, TaskCollection, TaskSimulation

__all__ = ["SpatialRelationship", "Task", "TaskCollection", "TaskSimulation"]
