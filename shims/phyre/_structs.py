"""Stand-ins for the official Thrift structs, which `phyre.interface` offers under their own paths.

`numbered` lists a struct's fields in the order of their Thrift ids. Any field may be left unset.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, dataclass_transform

from envs import phyre as ours
from envs.phyre.rules import SCENE_SIZE

_Struct = TypeVar("_Struct")

UNSET: Any = None
FIELDS_BY_ID: dict[type, list[str]] = {}


@dataclass_transform()
def numbered(names: str) -> Callable[[type[_Struct]], type[_Struct]]:
    def define(struct: type[_Struct]) -> type[_Struct]:
        FIELDS_BY_ID[struct] = names.split()
        return dataclass(struct)

    return define


class _Enum:
    """Thrift's enums are plain integers, with tables of their names."""

    _NAMES_TO_VALUES: ClassVar[dict[str, int]]
    _VALUES_TO_NAMES: ClassVar[dict[int, str]]

    def __init_subclass__(cls) -> None:
        cls._NAMES_TO_VALUES = {name: value for name, value in vars(cls).items() if name.isupper()}
        cls._VALUES_TO_NAMES = {value: name for name, value in cls._NAMES_TO_VALUES.items()}


class BodyType(_Enum):
    STATIC, DYNAMIC = 1, 2


class Color(_Enum):
    WHITE, RED, GREEN, BLUE, PURPLE, GRAY, BLACK, LIGHT_RED = range(8)


class ShapeType(_Enum):
    UNDEFINED, BALL, BAR, JAR, STANDINGSTICKS = range(5)


class SpatialRelationship(_Enum):
    NONE, ABOVE, BELOW, LEFT_OF, RIGHT_OF = range(5)
    TOUCHING_BRIEFLY, TOUCHING, INSIDE, NOT_TOUCHING, NOT_INSIDE = range(5, 10)


class UserInputStatus(_Enum):
    UNDEFINED, NO_OCCLUSIONS, HAD_OCCLUSIONS = range(3)


@numbered("x y")
class Vector:
    x: float = UNSET
    y: float = UNSET


@numbered("x y")
class IntVector:
    x: int = UNSET
    y: int = UNSET


@numbered("vertices")
class Polygon:
    vertices: list[Vector] = UNSET


@numbered("radius")
class Circle:
    radius: float = UNSET


@numbered("polygon circle")
class Shape:
    polygon: Polygon = UNSET
    circle: Circle = UNSET


@numbered("position bodyType angle shapes color shapeType diameter")
class Body:
    position: Vector = UNSET
    bodyType: int = UNSET
    angle: float = 0.0
    shapes: list[Shape] = UNSET
    color: int = UNSET
    shapeType: int = ShapeType.UNDEFINED
    diameter: float = UNSET


@numbered("vertices")
class AbsoluteConvexPolygon:
    vertices: list[Vector] = UNSET


@numbered("position radius")
class CircleWithPosition:
    position: Vector = UNSET
    radius: float = UNSET


@numbered("polygons balls flattened_point_list")
class UserInput:
    polygons: list[AbsoluteConvexPolygon] = UNSET
    balls: list[CircleWithPosition] = UNSET
    flattened_point_list: list[int] = UNSET


@numbered("bodies user_input_bodies width height user_input_status")
class Scene:
    bodies: list[Body] = UNSET
    width: int = SCENE_SIZE
    height: int = SCENE_SIZE
    user_input_bodies: list[Body] = UNSET
    user_input_status: int = UserInputStatus.UNDEFINED


@numbered("taskId scene bodyId1 bodyId2 relationships description solutions phantomShape tier")
class Task:
    taskId: str = UNSET
    scene: Scene = UNSET
    bodyId1: int = UNSET
    bodyId2: int = UNSET
    relationships: list[int] = UNSET
    description: str = UNSET
    tier: str = UNSET
    solutions: list[UserInput] = UNSET
    phantomShape: Shape = UNSET

    def to_task(self) -> ours.Task:
        """For `envs.phyre` and the envs. If the goal's first body is static, the two swap."""
        from phyre._translation import benchmark_task

        return benchmark_task(self)


@numbered("tasks")
class TaskCollection:
    tasks: list[Task] = UNSET


@numbered("isSolution sceneList solvedStateList stepsSimulated")
class TaskSimulation:
    isSolution: bool = UNSET
    sceneList: list[Scene] = UNSET
    solvedStateList: list[bool] = UNSET
    stepsSimulated: int = UNSET
