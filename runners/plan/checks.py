"""Refuses a request whose values are out of range, or contradict each other."""

from collections.abc import Mapping

from envs.core.errors import UserError, check_choice, check_integer, check_number
from runners.plan.request import EvalRequest, PlayRequest, Request

_MAX_EPISODES, _MAX_VIDEOS, _MAX_REPEATS = 1_000_000, 10_000, 10_000
_INTEGERS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("seed", "diagnose"), (0, None)),
    **dict.fromkeys(("steps", "eval_every"), (1, None)),
    **dict.fromkeys(("episodes", "eval_episodes"), (1, _MAX_EPISODES)),
    **dict.fromkeys(("videos", "failure_videos"), (0, _MAX_VIDEOS)),
    "num_envs": (1, 1024),
}
_NUMBERS = {"noise": (0, 10), "patience": (0, 1e9)}


def check(request: Request) -> None:
    for name, value in vars(request).items():
        if value is None and getattr(type(request), name, "required") is None:
            continue
        if name in _INTEGERS:
            check_integer(name.replace("_", "-"), value, *_INTEGERS[name])
        if name in _NUMBERS:
            check_number(name, value, *_NUMBERS[name])
        if name.endswith("_kwargs") and value and not isinstance(value, Mapping):
            raise UserError(f"Give {name} as a dict, not {value!r}.")
    if isinstance(request, PlayRequest):
        most = min(_MAX_REPEATS, _MAX_EPISODES // (request.episodes or 1))
        check_integer("repeats", request.repeats, 1, most)
        if request.checkpoint is not None and request.pretrained:
            raise UserError("Give either --checkpoint or --pretrained.")
    if isinstance(request, EvalRequest):
        check_choice("video format", request.video_format, ("gif", "mp4"))
        if (request.resume or request.retry_errors) and request.out is None:
            flag = "--resume" if request.resume else "--retry-errors"
            raise UserError(f"{flag} needs --out, to say which run.")
