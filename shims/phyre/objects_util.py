"""From one frame's object features back to a scene, or its raster."""

import numpy as np

from envs.phyre.features import features_to_objects, features_to_raster
from envs.phyre.rules import Color
from phyre._structs import Scene
from phyre._translation import body_struct, wall_structs

__all__ = ["featurized_objects_vector_to_raster", "featurized_objects_vector_to_scene"]


def featurized_objects_vector_to_scene(featurized_objects: np.ndarray) -> Scene:
    scene = Scene(wall_structs(), user_input_bodies=[])
    for each in features_to_objects(featurized_objects):
        bodies = scene.user_input_bodies if each.color == Color.RED else scene.bodies
        bodies.append(body_struct(*each))
    return scene


def featurized_objects_vector_to_raster(featurized_objects: np.ndarray) -> np.ndarray:
    return features_to_raster(featurized_objects).astype(np.int64)
