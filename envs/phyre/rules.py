"""The numbers that define the benchmark."""

from enum import IntEnum

SCENE_SIZE = 256  # pixels, both ways; y points up
STEPS_PER_SECOND = 60
MAX_STEPS = 1000  # of one simulation
STEPS_TO_SOLVE = 180  # consecutive steps on which the goal bodies touch
MAX_ATTEMPTS = 100  # valid actions per task

BALLS_PER_TIER = {"ball": 1, "two_balls": 2}
MAX_BALLS = max(BALLS_PER_TIER.values())
MIN_RADIUS, MAX_RADIUS = 2, 32  # pixels, of the player's balls

# Limits on a task. The official ones are within them.
MAX_VERTICES = 4  # of one polygon
MAX_SHAPES = 96  # walls aside
MAX_DYNAMIC_BODIES = 29  # with the balls, as many as an int32 has bits for
WALL_COUNT = 4


class Status(IntEnum):
    """The result of an action. It is an `IntEnum`, so it compares equal to the numbers in arrays.

    Attributes:
        SOLVED: 1. The two goal bodies touched on 180 steps in a row.
        NOT_SOLVED: -1. The action was simulated, and did not solve the task.
        INVALID: 0. The action was not simulated, since a number was outside [0, 1], or a ball
            overlapped a body, a wall or the other ball.
    """

    NOT_SOLVED = -1
    INVALID = 0
    SOLVED = 1


class Color(IntEnum):
    """A body's role, and its code in a raster."""

    WHITE = 0  # empty
    RED = 1  # the player's ball
    GREEN = 2  # the goal's subject
    BLUE = 3  # a dynamic goal
    PURPLE = 4  # a static goal
    GRAY = 5  # any other dynamic body
    BLACK = 6  # any other static body
