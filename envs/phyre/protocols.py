"""What an agent may be shown. `full` shows all, and `paper` only what published agents see."""

from collections.abc import Mapping, Sequence
from typing import Any

from envs.core.errors import UserError
from envs.phyre.rules import SCENE_SIZE

PROTOCOLS = ("full", "paper")
PICTURES = ("images", "frames")  # the frame keys that hold no geometry

_PAPER_INFO = {"attempts", "is_success", "auccess", "outcome", "status", "frame_count", *PICTURES}
_HIDDEN = {
    "objects",
    "task_id",
    "template",
    "goal_distance",
    "longest_touch",
    "paths",
    "boxes",
    "masks",
}
_FIX = "An agent that needs it can play only protocol=full."


class HiddenKey(UserError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes


class PaperView(dict[str, Any]):
    """An observation or an info. Reading what the protocol hides stops the run, and says why."""

    def __missing__(self, key: str) -> Any:
        if key in _HIDDEN:
            raise HiddenKey(f"protocol=paper does not show {key!r}. {_FIX}")
        raise KeyError(key)


def paper_info(info: Mapping[str, Any]) -> PaperView:
    return PaperView({key: value for key, value in info.items() if key in _PAPER_INFO})


def check_paper(obs_mode: str, image_size: int, paths: bool, frame_keys: Sequence[str]) -> None:
    """Refuses the keywords that would show more. The user or the agent may have asked for them."""
    beyond = {
        "obs_mode=objects": obs_mode == "objects",
        f"an image_size over {SCENE_SIZE}": image_size > SCENE_SIZE,
        "paths=True": paths,
        **{f"the frame key {key}": key not in PICTURES for key in frame_keys},
    }
    if asked := [name for name, given in beyond.items() if given]:
        raise UserError(f"protocol=paper shows only pictures, so it refuses {asked[0]}. {_FIX}")
