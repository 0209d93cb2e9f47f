"""Object features as a raster."""

import numpy as np

from envs.phyre.features import features_to_raster

__all__ = ["featurized_objects_vector_to_raster"]


def featurized_objects_vector_to_raster(featurized_objects: np.ndarray) -> np.ndarray:
    return features_to_raster(featurized_objects).astype(np.int64)
