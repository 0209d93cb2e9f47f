"""An agent and an env, ready to play cases in this process or in a worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runners.cases import Case, Key
from runners.env_recipe import EnvRecipe
from runners.episode_loop import SinglePlayer, Slot, play
from runners.recording import Episode
from runners.videos import Video


@dataclass(frozen=True)
class Job:
    recipe: EnvRecipe
    agent: Any
    filmed: frozenset[Key]
    video_folder: Path
    video_format: str

    def run(self, cases: Iterable[Case]) -> Iterator[Episode]:
        with self.recipe.make(filmed=bool(self.filmed)) as env:
            if getattr(self.agent, "privileged", False):
                self.agent.env = env
            slots = [Slot(env, self.recipe.wrap)]
            yield from play(slots, SinglePlayer(self.agent), cases, self._video_for)

    def _video_for(self, case: Case) -> Video | None:
        return (
            Video(self.video_folder, case, self.video_format) if case.key in self.filmed else None
        )
