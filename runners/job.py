"""An agent and an env, ready to play cases in this process or in a worker."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium

from envs.benchmark import Diagnosable
from runners.cases import Case, Key
from runners.env_recipe import EnvRecipe
from runners.episode_loop import SinglePlayer, Slot, play
from runners.recording import Episode
from runners.run_store import key_of
from runners.stuck import StopIfStuck
from runners.tape import Keeper, Tape
from runners.videos import Video


@dataclass(frozen=True)
class Job:
    recipe: EnvRecipe
    agent: Any
    diagnosed: frozenset[Key] = frozenset()
    filmed: frozenset[Key] = frozenset()
    video_folder: Path = Path()
    video_format: str = "gif"
    stop_if_stuck: bool = False
    keeper: Keeper | None = None

    def run(self, cases: Iterable[Case]) -> Iterator[Episode]:
        with self.recipe.make(filmed=bool(self.filmed)) as env:
            if getattr(self.agent, "privileged", False):
                self.agent.env = env
            slot = Slot(StopIfStuck(env) if self.stop_if_stuck else env, self._wrap)
            for episode in play([slot], SinglePlayer(self.agent), cases, self._video_for):
                if self.keeper and isinstance(slot.env, Tape) and episode["outcome"] != "error":
                    episode |= self.keeper.keep(slot.env, slot.recorder.case, episode)
                yield episode | self._diagnostics(env.unwrapped, episode)

    def _wrap(self, env: gymnasium.Env) -> gymnasium.Env:
        env = self.recipe.wrap(env)
        return Tape(env, self.agent, self.keeper) if self.keeper else env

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
        filmed = case.key in self.filmed
        return Video(self.video_folder, case.file_stem, self.video_format) if filmed else None
