"""The baseline for any env."""

from typing import Any

from agents.base import Agent


class RandomAgent(Agent):
    """Samples every action at random from the action space. It works on any env."""

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        self.action_space.seed(seed)

    def act(self, observation: Any) -> Any:
        return self.action_space.sample()
