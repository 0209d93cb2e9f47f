"""PHYRE's task creator, for its template scripts and for yours. See `docs/making-tasks.md`."""

from phyre.creator import constants, creator, factories, shapes
from phyre.creator.constants import SCENE_HEIGHT, SCENE_WIDTH, SolutionTier
from phyre.creator.factories import SkipTemplateParams, define_task, define_task_template

__all__ = [
    "SCENE_HEIGHT",
    "SCENE_WIDTH",
    "SkipTemplateParams",
    "SolutionTier",
    "constants",
    "creator",
    "define_task",
    "define_task_template",
    "factories",
    "shapes",
]
