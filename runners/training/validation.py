"""The evaluation on dev cases, by which a training chooses its best checkpoint."""

import contextlib
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from gymnasium.wrappers import TimeLimit

from envs.core.errors import RunFailed
from envs.core.progress import notify
from runners.plan.cases import Cases, globals_restored
from runners.plan.recipes import AgentRecipe, EnvRecipe
from runners.rollout.loop import Job
from runners.store.reader import Episode
from runners.store.summary import summarize

_MAX_STEPS = 30_000  # where the env has no time limit; Atari's usual one is 27,000
_MAX_CUT = 3  # episodes that reach that, after which the rest are left out


@dataclasses.dataclass(frozen=True)
class Validation:
    agent: AgentRecipe
    env: EnvRecipe
    cases: Cases
    scores: Sequence[str]

    @globals_restored()
    def play(self, checkpoint: Path) -> list[Episode]:
        """Plays the dev cases with a copy of the learner, to leave the fit undisturbed."""
        (agent := self.agent.make(self.env)).load(checkpoint)
        own_limit = self.env.kwargs.get("max_episode_steps") or self.env.spec.max_episode_steps
        if (own_limit or 0) > 0:  # -1 is Gymnasium's way to remove it
            return list(Job(self.env, agent).run(self.cases))
        limit = functools.partial(TimeLimit, max_episode_steps=_MAX_STEPS)
        env = dataclasses.replace(self.env, wrappers=[*self.env.wrappers, limit])
        episodes, cut = [], 0
        with contextlib.closing(Job(env, agent).run(self.cases)) as playing:
            while cut < _MAX_CUT and (episode := next(playing, None)):
                episodes.append(episode)
                cut += episode["steps"] >= _MAX_STEPS and episode["outcome"] != "error"
        if cut:
            notify(
                f"Warning: {env.spec.id} has no time limit, so {cut} of its dev episodes ended only at "
                f"{_MAX_STEPS:,} steps, and {len(episodes):,} of {len(self.cases):,} were played. Give "
                "it one with --env-kwargs max_episode_steps=N."
            )
        return episodes

    def figures(self, episodes: Sequence[Episode]) -> dict[str, float]:
        """The metrics of the dev episodes. The first of them chooses the best checkpoint."""
        errors = [episode["error"] for episode in episodes if episode["outcome"] == "error"]
        if len(errors) == len(episodes):
            raise RunFailed(
                f"Every dev episode failed: {errors[0]}. Mend that, and use another --out. To keep "
                "what was learned, add --resume instead, with --allow-code-change after an edit."
            )
        if errors:
            notify(f"Warning: {len(errors):,} dev episodes failed, the first with: {errors[0]}")
        summary = summarize(episodes, self.scores, ())
        wanted = (*self.scores, "success_rate", "mean_return")
        names = [name for name in summary["intervals"] if name.removeprefix("info.") in wanted]
        figures = {name: summary[name] for name in names if summary[name] is not None}
        return figures | ({"errors": len(errors)} if errors else {})
