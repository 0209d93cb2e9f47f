"""What an env can tell the runners about itself, through the keys and protocols here. All is optional.

In `env.metadata`:
    scores: Keys of an episode's last `info` whose means lead the summary. A missing key counts as 0.
        As a dict, it gives each key's lowest and highest value, with None for an open end.
    curves: `reward`, or keys of `info`, that are stored at every step and plotted.
    incidental: Keywords that change no case and no score, and so may differ between compared runs.
    implied: The values that the env chose for some keywords because of others. A run records them.
    unrestricted: Only if the env hides something from the agent, the keywords that make it show
        everything. An evaluation fits its agent on an env with these, and refuses a privileged agent.

In `info`:
    is_success: Whether the episode succeeded. Without it, `success` is read.
    outcome: The env's own reason for an episode that ended without success.
    attempts: How many attempts the episode took. It is read if a score is in `ATTEMPT_BUDGETS`.
"""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from envs.core.errors import UserError
from envs.core.progress import warn_once

SUCCESS_KEYS = ("is_success", "success")
ATTEMPT_LOG = "attempt_log"
# Facts about published scores. They go by the score's name, so they hold for stored runs too.
ATTEMPT_BUDGETS = {
    "auccess": 10
}  # papers report it with the success rate within this many attempts
WITHIN = (
    "success_within_{}_attempts"  # the name of such a rate, which an env may also report itself
)
_RANGES = {"normalized_performance": (None, 1)}


def score_range(scores: Iterable[str], key: str) -> tuple[float, float]:
    """The range of one of an env's `scores`. Unless the env says otherwise, a score is a fraction."""
    ends = scores[key] if isinstance(scores, Mapping) else _RANGES.get(key, (0, 1))
    try:
        low, high = ends
        low, high = (
            float(-math.inf if low is None else low),
            float(math.inf if high is None else high),
        )
    except (TypeError, ValueError):
        low = high = math.nan
    if low < high:
        return low, high
    warn_once(f"The score {key} counts as unbounded, since {ends!r} is not a range (low, high).")
    return -math.inf, math.inf


def success_of(info: Mapping[str, Any]) -> bool | None:
    """Whether `info` reports success, or None if it does not say. Every flag in it must be 1 or more."""
    for key in (key for key in SUCCESS_KEYS if key in info):
        try:
            value = info[key]  # a tensor on a GPU, or with a gradient, makes no array by itself
            flags = np.asarray(value.tolist() if hasattr(value, "tolist") else value, float)
        except (TypeError, ValueError):
            warn_once(f"info[{key!r}] is not read as a success, since it is no bool or number.")
        else:
            return bool(flags.size and np.all(np.isfinite(flags) & (flags >= 1)))
    return None


class MissingSplit(UserError):
    """Raised on making an env for a split that it has no cases of. A training can do without dev."""


class ListedCase(NamedTuple):
    name: str
    options: dict[str, Any]  # for `reset`
    labels: dict[str, str]  # by which the summary is also broken down


@runtime_checkable
class Benchmark(Protocol):
    """An env with a fixed list of cases."""

    def list_cases(self) -> list[ListedCase]: ...

    def training_kwargs(self) -> dict[str, Any]:
        """The keywords that turn this env into the one that an agent may learn from beforehand."""

    def provenance(self) -> dict[str, Any]:
        """What results depend on beyond the keywords, such as the simulator's version."""


@runtime_checkable
class OpensOtherCases(Protocol):
    """A benchmark that can be reset to a case which it does not list."""

    def opened_cases(self) -> set[str]:
        """The names of the cases that the env has opened, in a set that it goes on adding to."""


@runtime_checkable
class Diagnosable(Protocol):
    """An env that can measure more of some agents than an episode shows."""

    def diagnose(self, agent: Any, picture: Path | None) -> dict[str, float]:
        """Figures about the agent on the case just played, if any. It may save a PNG at `picture`."""


@runtime_checkable
class Drawable(Protocol):
    """An env that can explain a case, and an agent's episode on it, in one picture."""

    def attempt_log(self) -> str:
        """The episode so far as one line of text, which the run stores under the key `ATTEMPT_LOG`."""

    def draw_episode(self, attempt_log: str, agent: Any) -> bytes:
        """A PNG of the current case and that log. The log may be empty, and the agent None."""


@runtime_checkable
class Restorable(Protocol):
    """An env whose state a planner can restore. If it sets `blind`, the env may skip observations."""

    def get_state(self) -> Any: ...

    def set_state(self, state: Any) -> Any: ...


@runtime_checkable
class ShowsMotion(Protocol):
    """An env in which one step is many video frames."""

    def render_motion(self) -> list[np.ndarray]: ...
