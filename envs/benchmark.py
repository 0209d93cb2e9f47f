"""What an env can tell the runners about itself. All of it is optional.

In `env.metadata`:
    scores: Keys of the last `info` whose means lead the summary. An episode without one scores 0.
    groups: Keys of `info` by which the summary is also broken down.

In `info`:
    is_success: Whether the episode succeeded.
    outcome: The env's own reason for an episode that ended without success.
"""

from typing import Any, Protocol, runtime_checkable

import numpy as np


@runtime_checkable
class Benchmark(Protocol):
    """An env with a fixed list of cases."""

    def list_cases(self) -> dict[str, dict[str, Any]]:
        """The reset options of each case, by name."""

    def training_kwargs(self) -> dict[str, Any]:
        """The keywords that turn this env into the one that an agent may learn from beforehand."""

    def provenance(self) -> dict[str, Any]:
        """What results depend on beyond the keywords, such as the simulator's version."""


@runtime_checkable
class ShowsMotion(Protocol):
    """An env in which one step is many video frames."""

    def render_motion(self) -> list[np.ndarray]: ...
