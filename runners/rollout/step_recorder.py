"""What the episode loop asks of anything that keeps an episode's steps."""

from typing import Any

from agents.base import Step
from runners.store.reader import Episode


class StepRecorder:
    """Keeps one episode's steps, as the agent saw them. Their infos include the agent's `notes`.

    It is made from the case, the wrapped env, and what its reset returned.
    """

    def to_play(self, action: Any) -> Any:
        """The action to take in place of the agent's."""
        return action

    def add(self, step: Step) -> None:
        """The env may go on to reuse the step's arrays."""
        raise NotImplementedError

    def store_in(self, episode: Episode) -> None:
        raise NotImplementedError

    def store_partial(self, episode: Episode) -> None:
        """In place of `store_in`, for an episode that raised."""
