"""An agent and an env, ready to play cases in this process or in a worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from envs.benchmark import Diagnosable
from runners.cases import Case, Key
from runners.env_recipe import EnvRecipe
from runners.episode_loop import SinglePlayer, Slot, play
from runners.recording import Episode
from runners.run_store import key_of
from runners.videos import Video


@dataclass(frozen=True)
class Job:
    recipe: EnvRecipe
    agent: Any
    diagnosed: frozenset[Key] = frozenset()
    filmed: frozenset[Key] = frozenset()
    video_folder: Path = Path()
    video_format: str = "gif"

    def run(self, cases: Iterable[Case]) -> Iterator[Episode]:
        with self.recipe.make(filmed=bool(self.filmed)) as env:
            if getattr(self.agent, "privileged", False):
                self.agent.env = env
            slots = [Slot(env, self.recipe.wrap)]
            for episode in play(slots, SinglePlayer(self.agent), cases, self._video_for):
                yield episode | self._diagnostics(env.unwrapped, episode)

    def _diagnostics(self, env: object, episode: Episode) -> Episode:
        """The env would question the agent with observations that no wrapper has seen."""
        wanted = key_of(episode) in self.diagnosed and episode["outcome"] != "error"
        if not wanted or self.recipe.wrappers or not isinstance(env, Diagnosable):
            return {}
        video = episode.get("video")
        picture = self.video_folder / Path(video).with_suffix(".png").name if video else None
        try:
            figures = env.diagnose(self.agent, picture)
        except Exception as error:  # the episode itself stands
            return {"diagnostics_error": f"{type(error).__name__}: {error}"}
        return {"diagnostics": figures} if figures else {}

    def _video_for(self, case: Case) -> Video | None:
        return (
            Video(self.video_folder, case, self.video_format) if case.key in self.filmed else None
        )
