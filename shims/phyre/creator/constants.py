"""The creator's words for tiers, colours and shapes."""

import enum

from envs.core.errors import check_choice
from envs.phyre.rules import SCENE_SIZE, Color

__all__ = [
    "ALL_OBJECT_TYPES",
    "DYNAMIC_COLOR_IDS",
    "DYNAMIC_VALUES",
    "FACTORY_OBJECT_TYPES",
    "NUM_COLORS",
    "ROLE_TO_COLOR_ID",
    "SCENE_HEIGHT",
    "SCENE_WIDTH",
    "STATIC_COLOR_IDS",
    "SolutionTier",
    "color_to_id",
    "color_to_name",
]

SCENE_WIDTH = SCENE_HEIGHT = SCENE_SIZE
NUM_COLORS = len(Color)
ROLE_TO_COLOR_ID = {
    "BACKGROUND": Color.WHITE.value,
    "USER_BODY": Color.RED.value,
    "DYNAMIC_OBJECT": Color.GREEN.value,
    "DYNAMIC_SUBJECT": Color.BLUE.value,
    "STATIC_OBJECT": Color.PURPLE.value,
    "DYNAMIC": Color.GRAY.value,
    "STATIC": Color.BLACK.value,
}
DYNAMIC_COLOR_IDS = {Color.GREEN.value, Color.BLUE.value, Color.GRAY.value}
STATIC_COLOR_IDS = {Color.PURPLE.value, Color.BLACK.value}

DYNAMIC_VALUES = frozenset({"dynamic", "static"})
FACTORY_OBJECT_TYPES = frozenset({"ball", "bar", "box", "jar", "standingsticks"})
WALL_TYPES = ("bottom-wall", "left-wall", "top-wall", "right-wall")
BENCHMARK_TIERS = ("BALL", "TWO_BALLS", "RAMP")
ALL_OBJECT_TYPES = FACTORY_OBJECT_TYPES | {"poly", "compound", *WALL_TYPES}


class SolutionTier(enum.IntEnum):
    """What the player adds to solve a task."""

    BALL = 1
    TWO_BALLS = 2
    RAMP = 3
    PRE_BALL = 4
    PRE_TWO_BALLS = 5
    PRE_RAMP = 6
    SINGLE_OBJECT = 7
    GENERAL = 8
    VIRTUAL_TOOLS = 9


def color_to_id(color: str) -> int:
    check_choice("colour", str(color).lower(), map(color_to_name, Color))
    return Color[color.upper()].value


def color_to_name(color_id: int) -> str:
    return Color(color_id).name.lower()
