"""The envs by name, and the keywords that SoftGym's experiments use."""

from typing import Any

from envs.soft.env import PICK_AND_PLACE_HORIZON
from softgym.envs.cloth_drop import ClothDropEnv
from softgym.envs.cloth_flatten import ClothFlattenEnv
from softgym.envs.cloth_fold import ClothFoldEnv
from softgym.envs.cloth_fold_crumpled import ClothFoldCrumpledEnv
from softgym.envs.cloth_fold_drop import ClothFoldDropEnv
from softgym.envs.flex_env import FlexEnv
from softgym.envs.pass_water import PassWater1DEnv
from softgym.envs.pour_water import PourWaterPosControlEnv
from softgym.envs.pour_water_amount import PourWaterAmountPosControlEnv
from softgym.envs.rope_configuration import RopeConfigurationEnv
from softgym.envs.rope_flatten import RopeFlattenEnv

__all__ = [
    "SOFTGYM_ENVS",
    "ClothDropEnv",
    "ClothFlattenEnv",
    "ClothFoldCrumpledEnv",
    "ClothFoldDropEnv",
    "ClothFoldEnv",
    "PassWater1DEnv",
    "PourWaterAmountPosControlEnv",
    "PourWaterPosControlEnv",
    "RopeConfigurationEnv",
    "RopeFlattenEnv",
    "env_arg_dict",
]

SOFTGYM_ENVS: dict[str, type[FlexEnv]] = {
    "PassWater": PassWater1DEnv,
    "PourWater": PourWaterPosControlEnv,
    "PourWaterAmount": PourWaterAmountPosControlEnv,
    "RopeFlatten": RopeFlattenEnv,
    "RopeConfiguration": RopeConfigurationEnv,
    "ClothFlatten": ClothFlattenEnv,
    "ClothFold": ClothFoldEnv,
    "ClothFoldCrumpled": ClothFoldCrumpledEnv,
    "ClothFoldDrop": ClothFoldDropEnv,
    "ClothDrop": ClothDropEnv,
    "ClothFlattenPPP": ClothFlattenEnv,
    "ClothFoldPPP": ClothFoldEnv,
}


def _arguments(name: str) -> dict[str, Any]:
    kind = SOFTGYM_ENVS[name]._kind
    own: dict[str, Any] = {"observation_mode": "cam_rgb", "action_mode": kind.modes[0]}
    own |= {"horizon": kind.horizon, "action_repeat": kind.repeat, "render": True, "headless": True}
    own |= {"num_variations": 1000, "deterministic": False}
    own |= {} if name == "PassWater" else {"use_cached_states": True}
    own |= (
        {"render_mode": "fluid"} if "Water" in name else {"render_mode": "cloth", "num_picker": 2}
    )
    own |= {"camera_name": "default_camera"} if name.startswith("Pour") else {}
    if name.endswith("PPP"):
        own |= {
            "action_mode": "pickerpickplace",
            "horizon": PICK_AND_PLACE_HORIZON,
            "action_repeat": 1,
        }
    return own


env_arg_dict = {name: _arguments(name) for name in SOFTGYM_ENVS}
