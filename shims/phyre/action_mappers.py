"""For each tier, how an action of numbers in [0, 1] becomes the objects that the player adds."""

import abc
import enum
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from envs.core.errors import UserError, check_choice
from envs.phyre.actions import draw_in_scene, to_balls, to_pixels
from envs.phyre.general.additions import Additions, to_ramp
from envs.phyre.rules import MAX_RADIUS, MIN_RADIUS, SCENE_SIZE
from phyre._structs import CircleWithPosition, UserInput, Vector
from phyre._translation import read_user_input, user_input_struct

__all__ = [
    "ACTION_MAPPERS",
    "EMPTY_USER_INPUT",
    "MAIN_ACITON_MAPPERS",
    "SCENE_HEIGHT",
    "SCENE_WIDTH",
    "ActionMapper",
    "BallScaler",
    "DimensionType",
    "RampActionMapper",
    "SingleBallActionMapper",
    "TwoBallsActionMapper",
    "get_action_mapper",
]

SCENE_HEIGHT = SCENE_WIDTH = SCENE_SIZE
EMPTY_USER_INPUT = UserInput([], [], [])


class DimensionType(enum.IntEnum):
    POSITION = 0
    SIZE = 1
    ANGLE = 2


_BALL = (DimensionType.POSITION, DimensionType.POSITION, DimensionType.SIZE)


class ActionMapper(abc.ABC):
    """If `OCCLUSIONS_ALLOWED`, what overlaps a body is left out and the action stays valid."""

    DIMENSION_TYPES: ClassVar[tuple[DimensionType, ...]]
    OCCLUSIONS_ALLOWED = False
    KEEP_SPACE_AROUND_BODIES = False

    def __init__(self) -> None:
        self._initialize()

    def _initialize(self) -> None:  # noqa: B027
        """For subclasses."""

    @abc.abstractmethod
    def action_to_user_input(self, action: ArrayLike) -> tuple[UserInput, bool]:
        """What the action adds, and whether that could be valid in an empty scene."""

    def sample(
        self, valid_only: bool = True, rng: np.random.RandomState | None = None
    ) -> np.ndarray:
        rng = rng or np.random.RandomState()
        action = rng.uniform(size=len(self.DIMENSION_TYPES))
        while valid_only and not self.action_to_user_input(action)[1]:
            action = rng.uniform(size=len(action))
        return action

    # For the two built-in ball mappers, these two skip the structs. A subclass may have other rules.
    def _samples(self, count: int, rng: np.random.RandomState) -> list[np.ndarray]:
        if type(self) in (SingleBallActionMapper, TwoBallsActionMapper):
            return list(draw_in_scene(rng, count, len(self.DIMENSION_TYPES) // len(_BALL)))
        return [self.sample(rng=rng) for _ in range(count)]

    def _additions(self, action: ArrayLike) -> Additions | None:
        if type(self) in (SingleBallActionMapper, TwoBallsActionMapper):
            balls, in_scene = to_balls(self._numbers(action)[None])
            return Additions(balls[0]) if in_scene[0] else None
        user_input, valid = self.action_to_user_input(action)
        return read_user_input(user_input) if valid else None

    def _numbers(self, action: ArrayLike) -> np.ndarray:
        size = len(self.DIMENSION_TYPES)
        try:
            if (numbers := np.array(action, np.float64)).shape == (size,):
                return numbers
        except (TypeError, ValueError):
            pass
        raise UserError(f"An action of this tier is {size} numbers, not {action!r}.")


class SingleBallActionMapper(ActionMapper):
    """x, y and radius."""

    DIMENSION_TYPES: ClassVar[tuple[DimensionType, ...]] = _BALL

    def action_to_user_input(self, action: ArrayLike) -> tuple[UserInput, bool]:
        balls, in_scene = to_balls(self._numbers(action)[None])
        if not in_scene[0]:
            return EMPTY_USER_INPUT, False
        return user_input_struct(Additions(balls[0].astype(int))), True


class TwoBallsActionMapper(SingleBallActionMapper):
    """x, y and radius, for one ball and then the other."""

    DIMENSION_TYPES = 2 * _BALL


class RampActionMapper(ActionMapper):
    """x, y, width, left height, right height and angle."""

    DIMENSION_TYPES = (*_BALL, DimensionType.SIZE, DimensionType.SIZE, DimensionType.ANGLE)

    def action_to_user_input(self, action: ArrayLike) -> tuple[UserInput, bool]:
        if (ramp := to_ramp(self._numbers(action))) is None:
            return EMPTY_USER_INPUT, False
        return user_input_struct(Additions(polygons=(ramp,))), True


class BallScaler:
    """Three numbers of an action, in pixels and not yet snapped."""

    MIN_RADIUS = MIN_RADIUS
    MAX_RADIUS = MAX_RADIUS

    @classmethod
    def scale(cls, x: float, y: float, radius: float) -> tuple[float, ...]:
        return tuple(to_pixels(np.array([x, y, radius], np.float64))[0].tolist())

    @classmethod
    def add_to_user_input(cls, action: ArrayLike, user_input: UserInput) -> None:
        x, y, radius = cls.scale(*np.asarray(action))
        user_input.balls.append(CircleWithPosition(Vector(x, y), radius))


ACTION_MAPPERS: dict[str, type[ActionMapper]] = {
    "ball": SingleBallActionMapper,
    "two_balls": TwoBallsActionMapper,
    "ramp": RampActionMapper,
}
MAIN_ACITON_MAPPERS = frozenset({"ball", "two_balls"})  # spelled as in the original


def get_action_mapper(name: str) -> ActionMapper:
    check_choice("action tier", name, ACTION_MAPPERS)
    return ACTION_MAPPERS[name]()
