"""The API of the official `phyre` 0.2.2, on physzoo's engine. See `docs/compatibility.md`."""

import logging

try:
    from envs.phyre.rules import SCENE_SIZE, Color
except ModuleNotFoundError as error:
    if error.name != "envs.phyre":
        raise
    import envs

    raise ImportError(
        f"physzoo's `phyre` needs physzoo's package `envs`, which is hidden by {envs.__file__}. "
        "Rename that one or, if it is a folder, delete its __init__.py."
    ) from None

from phyre import (
    action_mappers,
    action_simulator,
    creator,
    interface,
    loader,
    metrics,
    objects_util,
    settings,
    simulation,
    simulation_cache,
    simulator,
    util,
    vis,
)
from phyre.action_simulator import ActionSimulator, SimulationStatus, initialize_simulator
from phyre.metrics import (
    MAIN_EVAL_SETUPS,
    MAX_TEST_ATTEMPTS,
    Evaluator,
    eval_setup_to_action_tier,
    get_fold,
    list_eval_setups,
)
from phyre.objects_util import featurized_objects_vector_to_raster
from phyre.simulation import FeaturizedObjects, Simulation
from phyre.simulation_cache import SimulationCache, get_default_100k_cache
from phyre.vis import observations_to_float_rgb, observations_to_uint8_rgb

# The official agents log everything at DEBUG, where these libraries of ours would bury their output.
for _library in map(logging.getLogger, ("numba", "filelock")):
    _library.setLevel(_library.level or logging.WARNING)

ACTION_TIERS = ("ball", "two_balls")
NUM_COLORS = len(Color)
SCENE_HEIGHT = SCENE_WIDTH = SCENE_SIZE

__all__ = [
    "ACTION_TIERS",
    "MAIN_EVAL_SETUPS",
    "MAX_TEST_ATTEMPTS",
    "NUM_COLORS",
    "SCENE_HEIGHT",
    "SCENE_WIDTH",
    "ActionSimulator",
    "Evaluator",
    "FeaturizedObjects",
    "Simulation",
    "SimulationCache",
    "SimulationStatus",
    "action_mappers",
    "action_simulator",
    "creator",
    "eval_setup_to_action_tier",
    "featurized_objects_vector_to_raster",
    "get_default_100k_cache",
    "get_fold",
    "initialize_simulator",
    "interface",
    "list_eval_setups",
    "loader",
    "metrics",
    "objects_util",
    "observations_to_float_rgb",
    "observations_to_uint8_rgb",
    "settings",
    "simulation",
    "simulation_cache",
    "simulator",
    "util",
    "vis",
]
