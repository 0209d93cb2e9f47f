"""The result of `ActionSimulator.simulate_action`, and its object features."""

import enum
import math
from typing import TYPE_CHECKING

import numpy as np

from envs.core.errors import UserError
from envs.phyre.features import COLOR_COLUMNS, DIAMETER, FEATURE_SIZE, KIND_COLUMNS
from envs.phyre.rules import SCENE_SIZE, Color
from phyre._structs import ShapeType
from phyre.creator.shapes import Jar

if TYPE_CHECKING:
    from phyre.action_simulator import SimulationStatus

__all__ = ["FeaturizedObjects", "PositionShift", "Simulation", "finalize_featurized_objects"]


class _NotFeatures(UserError, AssertionError):
    """The original asserts."""


class PositionShift(enum.Enum):
    TO_CENTER_OF_MASS = 1
    FROM_CENTER_OF_MASS = 2


def finalize_featurized_objects(
    featurized_objects: np.ndarray, shift_direction: PositionShift = PositionShift.TO_CENTER_OF_MASS
) -> np.ndarray:
    """A copy in which each jar is located by its centroid instead of its base, or the reverse."""
    objects = FeaturizedObjects(featurized_objects.copy())
    sign = 1 if PositionShift(shift_direction) == PositionShift.TO_CENTER_OF_MASS else -1
    for jar in np.flatnonzero(objects.shapes_one_hot[:, ShapeType.JAR - 1] == 1):
        height = Jar.center_of_mass(diameter=float(objects.diameters[jar]) * SCENE_SIZE)[1]
        shift = sign * 1j * height / SCENE_SIZE * np.exp(1j * math.tau * objects.angles[:, jar])
        objects.xs[:, jar] += shift.real
        objects.ys[:, jar] += shift.imag
    return objects.features


class FeaturizedObjects:
    """Named views of a (frame, object, 14) array. `envs.phyre.features` gives the layout."""

    # Published code reads these.
    _NUM_FEATURES = FEATURE_SIZE
    _X_INDEX, _Y_INDEX, _ANGLE_INDEX, _DIAMETER_INDEX = range(DIAMETER + 1)
    _STATE_START_INDEX, _STATE_END_INDEX = 0, DIAMETER
    _SHAPE_START_INDEX, _SHAPE_END_INDEX = KIND_COLUMNS.start, KIND_COLUMNS.stop
    _COLOR_START_INDEX, _COLOR_END_INDEX = COLOR_COLUMNS.start, COLOR_COLUMNS.stop

    def __init__(self, featurized_objects: np.ndarray) -> None:
        if featurized_objects.ndim != 3 or featurized_objects.shape[2] != FEATURE_SIZE:
            raise _NotFeatures(
                f"Features must be (frames, objects, 14), not {featurized_objects.shape}."
            )
        self.features = featurized_objects
        self.states = featurized_objects[..., :DIAMETER]
        self.xs, self.ys, self.angles = np.moveaxis(self.states, -1, 0)
        first = featurized_objects[0]
        self.diameters = first[:, DIAMETER]
        self.shapes_one_hot, self.colors_one_hot = first[:, KIND_COLUMNS], first[:, COLOR_COLUMNS]

    @property
    def colors(self) -> list[str]:
        return [Color(column + 1).name for column in self.colors_one_hot.argmax(1)]

    @property
    def shapes(self) -> list[str]:
        return [ShapeType._VALUES_TO_NAMES[column + 1] for column in self.shapes_one_hot.argmax(1)]

    @property
    def num_objects(self) -> int:
        return self.features.shape[1]

    @property
    def num_user_inputs(self) -> int:
        return self.colors.count(Color.RED.name)

    @property
    def num_scene_objects(self) -> int:
        return self.num_objects - self.num_user_inputs


class Simulation:
    """A status, with images and objects if they were asked for and the action was valid."""

    def __init__(
        self,
        *,
        status: "SimulationStatus | None" = None,
        images: np.ndarray | None = None,
        featurized_objects: np.ndarray | None = None,
    ) -> None:
        self.status, self.images = status, images
        self.featurized_objects = (
            None if featurized_objects is None else FeaturizedObjects(featurized_objects)
        )
