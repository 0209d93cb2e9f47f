"""What an agent may be shown and may do.

`full` shows everything. `paper` shows only what published agents see. `deepphy` shows as little as
`paper`, and adds the rules of DeepPHY (Xu et al., 2025).
"""

from collections.abc import Mapping, Sequence
from typing import Any

from envs.core.errors import UserError
from envs.phyre.rules import SCENE_SIZE, STEPS_PER_SECOND

PROTOCOLS = ("full", "paper", "deepphy")
PICTURES = ("images", "frames")  # the frame keys that hold no geometry
DEEPPHY_ATTEMPTS, DEEPPHY_STRIDE, DEEPPHY_FRAMES = 10, STEPS_PER_SECOND, 5

_HIDDEN = {
    "objects",
    "task_id",
    "template",
    "goal_distance",
    "longest_touch",
    "paths",
    "boxes",
    "masks",
    "description",
}
_SHOWN = {"attempts", "is_success", "outcome", "status", "frame_count", *PICTURES}
_FIX = "An agent that needs it can play only protocol=full."


class HiddenKey(UserError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes


class PaperView(dict[str, Any]):
    """An observation or an info. Reading what the protocol hides stops the run, and says why."""

    def __missing__(self, key: str) -> Any:
        if key in _HIDDEN:
            raise HiddenKey(f"protocol=paper and protocol=deepphy do not show {key!r}. {_FIX}")
        raise KeyError(key)


def paper_info(info: Mapping[str, Any], scores: Sequence[str]) -> PaperView:
    return PaperView({key: value for key, value in info.items() if key in _SHOWN or key in scores})


def check_only_pictures(
    protocol: str,
    obs_mode: str,
    image_size: int,
    frame_keys: Sequence[str],
    paths: bool,
    describe: bool,
) -> None:
    """Refuses the keywords that would show more. The user or the agent may have asked for them."""
    beyond = {
        "obs_mode=objects": obs_mode == "objects",
        f"an image_size over {SCENE_SIZE}": image_size > SCENE_SIZE,
        "paths=True": paths,
        "describe=True": describe,
        **{f"the frame key {key}": key not in PICTURES for key in frame_keys},
    }
    if asked := [name for name, given in beyond.items() if given]:
        raise shows_too_much(protocol, asked[0])


def shows_too_much(protocol: str, asked: str) -> UserError:
    return UserError(f"protocol={protocol} shows only pictures, so it refuses {asked}. {_FIX}")


def check_deepphy(balls: int, max_attempts: int, charge_invalid: bool, frame_stride: int) -> None:
    """Refuses the keywords that would make a task easier than it is in DeepPHY."""
    broken = {
        "has one ball": balls > 1,
        f"has at most {DEEPPHY_ATTEMPTS} attempts": max_attempts > DEEPPHY_ATTEMPTS,
        "charges invalid actions": not charge_invalid,
        f"has a frame_stride of {DEEPPHY_STRIDE}": frame_stride not in (0, DEEPPHY_STRIDE),
    }
    if rules := [rule for rule, is_broken in broken.items() if is_broken]:
        raise UserError(f"protocol=deepphy {rules[0]}. For other rules, use protocol=paper.")
