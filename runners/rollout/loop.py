"""The one episode loop, in this process or in a worker. It knows no env family and no agent."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.base import BatchedAgent, CallsModel, Step
from agents.registry import as_player
from envs.benchmark import Diagnosable
from envs.core.errors import BadAction, UserError, interrupt_behind, place_of
from runners.media.videos import Video
from runners.plan.cases import Case, Key, seed_globals
from runners.plan.recipes import EnvRecipe
from runners.rollout.actions import ActionLog, actions_file
from runners.rollout.recorders import EpisodeRecorder, StopIfStuck, failed_episode
from runners.rollout.step_recorder import StepRecorder
from runners.store.reader import FILES, Episode, key_of
from runners.store.transcripts import Call, Transcript

# As Python and NumPy, a GPU, torch's CPU allocator or the system, and C++ put it.
_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|allocate memory|bad_alloc", re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    """An agent and an env, and what to keep of their episodes."""

    env: EnvRecipe
    agent: Any
    width: int = 1  # envs that are stepped together
    step_recorder: Callable[..., StepRecorder] | None = None
    stop_if_stuck: bool = False
    diagnosed: frozenset[Key] = frozenset()
    filmed: frozenset[Key] = frozenset()
    video_format: str = "gif"
    keeps_failures: bool = False  # whether a failure brings its actions, as a file
    keeps_calls: bool = False  # whether it yields the agent's calls to a model, beside episodes

    lost = staticmethod(failed_episode)

    @staticmethod
    def key_of(result: Episode | Call) -> Key | None:
        return None if isinstance(result, Call) else key_of(result)

    def run(self, cases: Iterable[Case | None]) -> Generator[Any, None, None]:
        """Plays each case once, and yields episodes as they end. A case of None is one yet to come."""
        waiting = iter(cases)
        observations: dict[int, Any] = {}  # of the slots in play
        with contextlib.ExitStack() as stack:
            slots = [_Slot(self, stack) for _ in range(self.width)]
            agent = self.agent if self.width > 1 else _Single(as_player(self.agent, slots[0].bare))
            calls_a_model = self.keeps_calls and isinstance(self.agent, CallsModel)
            while True:
                for index, slot in enumerate(slots):
                    while index not in observations and (case := next(waiting, None)):
                        seed_globals(seed := case.agent_seed)
                        try:
                            observation, info = slot.start(case)
                            agent.reset_slot(index, seed=seed, info=info)
                            observations[index] = observation
                        except Exception as error:
                            yield slot.fail(error)
                if not observations:
                    return
                actions = _actions(agent, observations)
                if calls_a_model:
                    yield from map(slots[0].transcript.add, self.agent.take_model_calls())
                for index, action in actions.items():
                    try:
                        if isinstance(action, Exception):
                            raise action
                        agent.observe_slot(index, step := slots[index].step(action))
                    except Exception as error:
                        del observations[index]
                        yield slots[index].fail(error)
                        continue
                    observations[index] = step.observation
                    if step.terminated or step.truncated:
                        del observations[index]
                        yield slots[index].finish(truncated=not step.terminated)

    def ran_out_of_memory(self, episode: Episode) -> bool:
        """Never true for an online agent, whose worker holds what it has learned."""
        found = _OUT_OF_MEMORY.search(episode.get("error", ""))
        return bool(found) and not getattr(self.agent, "online", False)

    def before_replacing_a_worker(self) -> None:
        if getattr(self.agent, "online", False):
            raise UserError(
                "A worker hung or died, and with it what the online agent had learned. "
                "Use --resume to replay the fold."
            )


class _Slot:
    """An env that plays one case after another. It is closed with `stack`."""

    def __init__(self, job: Job, stack: contextlib.ExitStack) -> None:
        self._job, env = job, stack.enter_context(job.env.make(filmed=bool(job.filmed)))
        self.bare = env
        if getattr(job.agent, "privileged", False):
            job.agent.env = env
        self._recorder = EpisodeRecorder(StopIfStuck(env) if job.stop_if_stuck else env)
        stack.callback(self._recorder.abandon)

    def start(self, case: Case) -> tuple[Any, dict[str, Any]]:
        job, filmed = self._job, case.key in self._job.filmed
        self._steps: StepRecorder | None = None
        self._actions = ActionLog() if job.keeps_failures else None
        self.transcript = Transcript(case)
        self._recorder.begin(case, Video(case.file_stem, job.video_format) if filmed else None)
        # Anew for each case, or a wrapper with a memory would tie results to their order.
        self._env = job.env.wrap(self._recorder)
        start = self._env.reset(seed=case.seed, options=case.options)
        self._steps = job.step_recorder(case, self._env, start) if job.step_recorder else None
        return start

    def step(self, action: Any) -> Step:
        played = self._steps.to_play(action) if self._steps else action
        if self._actions:
            self._actions.add(played)
        observation, reward, terminated, truncated, info = self._env.step(played)
        step = Step(action, observation, float(reward), bool(terminated), bool(truncated), info)
        if self._steps:
            self._steps.add(step._replace(action=played, info={**info, **self._notes()}))
        self._recorder.note(info)
        return step

    def finish(self, *, truncated: bool) -> Episode:
        episode = self._recorder.finish(truncated, self._notes())
        if self._steps:
            self._steps.store_in(episode)
        if self._actions and episode["success"] is False and (content := self._actions.content()):
            episode.setdefault(FILES, {})[actions_file(self._recorder.case)] = content
        # The env would question the agent with observations that no wrapper has seen.
        if key_of(episode) in self._job.diagnosed and not self._job.env.wrappers:
            _diagnose(self._env.unwrapped, self._job.agent, episode)
        return episode

    def fail(self, error: Exception) -> Episode:
        """An exception fails only the episode that it hit. A `UserError` would hit all."""
        if isinstance(error, UserError) and not isinstance(error, BadAction):
            raise error
        if interrupt := interrupt_behind(error):
            raise interrupt
        episode = self._recorder.fail(f"{type(error).__name__}: {error} ({place_of(error)})")
        if self._steps:
            self._steps.store_partial(episode)
        return episode

    def _notes(self) -> Mapping[str, Any]:
        return getattr(self._job.agent, "notes", {}) if self._job.width == 1 else {}


class _Single(BatchedAgent):
    """A plain agent, which fills one slot. It need have no method but `act`."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent

    def reset_slot(self, slot: int, *, seed: int, info: dict[str, Any]) -> None:
        if hasattr(self._agent, "action_space"):
            self._agent.action_space.seed(seed)
        if hasattr(self._agent, "reset"):
            self._agent.reset(seed=seed, info=info)

    def act_batch(self, slots: Sequence[int], observations: Sequence[Any]) -> Sequence[Any]:
        return [self._agent.act(observations[0])]

    def observe_slot(self, slot: int, step: Step) -> None:
        if hasattr(self._agent, "observe"):
            self._agent.observe(step)


def _actions(agent: BatchedAgent, observations: Mapping[int, Any]) -> dict[int, Any]:
    """For each slot, its action or what was raised. A batch that fails is tried a slot at a time."""
    try:
        actions = agent.act_batch(list(observations), list(observations.values()))
        return dict(zip(observations, actions, strict=True))
    except Exception as error:
        if len(observations) == 1:
            return dict.fromkeys(observations, error)
    return {index: _actions(agent, {index: seen})[index] for index, seen in observations.items()}


def _diagnose(env: object, agent: Any, episode: Episode) -> None:
    if not isinstance(env, Diagnosable):
        return
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "picture.png")
        try:
            if figures := env.diagnose(agent, picture if "video" in episode else None):
                episode["diagnostics"] = figures
        except Exception as error:  # the episode itself stands
            episode["diagnostics_error"] = f"{type(error).__name__}: {error}"
        if picture.exists():
            episode[FILES][str(Path(episode["video"]).with_suffix(".png"))] = picture.read_bytes()
