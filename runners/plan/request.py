"""What a user asks for. Flags, config files and Python calls all make one of these requests.

A field's docstring is its flag's help. Nothing heavy is imported here, so that --help is quick.
"""

import functools
import inspect
import os
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, ParamSpec, TypeVar

from tyro.conf import UseAppendAction, arg

_Fields = ParamSpec("_Fields")
_Request = TypeVar("_Request")
_Result = TypeVar("_Result")

# Python may pass more than a flag can spell. The `constructor` is what a flag takes.
_optional = functools.partial(arg, help_behavior_hint="")
_repeated = functools.partial(_optional, constructor=list[list[str]])
Keywords = Annotated[Mapping[str, Any] | None, _repeated(metavar="K=V [K=V ...]"), UseAppendAction]
OptionalPath = Annotated[str | os.PathLike[str] | None, _optional(constructor=Path)]
RequiredPath = Annotated[str | os.PathLike[str], arg(constructor=Path)]


@dataclass
class Request:
    purpose: ClassVar[str]  # the kind of run, which also has seeds of its own
    default_split: ClassVar[str] = "train"

    env: str
    """An env id, such as phyre/BallWithin-v0 or Pendulum-v1. With module:Id, the module is imported."""
    agent: Annotated[Any, arg(constructor=str)]
    """A name from `physzoo list`, such as kde or ranker, or your own class as module:Class."""
    _: KW_ONLY
    env_kwargs: Keywords = None
    """Keywords for the env. Values are JSON, or else strings."""
    agent_kwargs: Keywords = None
    """Keywords for the agent."""
    wrappers: Annotated[
        Sequence[Any], _repeated(name="wrapper", metavar="MODULE:CLASS"), UseAppendAction
    ] = ()
    """Gymnasium wrappers, innermost first."""
    fold: Annotated[int | str | Iterable[int] | None, _optional(constructor=int)] = None
    """The fold, if the env has folds. By default it is the checkpoint's, or else 0."""
    split: str | None = None
    """train, dev or trainval, if the env has splits. By default it is train."""
    seed: int = 0
    """The seed from which every other one is derived."""
    resume: bool = False
    """Continue the run in --out."""
    allow_code_change: bool = False
    """Continue it even if your agent's or env's code was edited since it began. The run is marked."""


@dataclass(kw_only=True)
class PlayRequest(Request):
    """What eval and collect share."""

    episodes: int | None = None
    """Episodes in each fold. By default the whole split, or 100 for an env with no list of cases."""
    checkpoint: OptionalPath = None
    """A checkpoint, a training run's folder, or a model.zip. {fold} stands for each fold's number."""
    pretrained: bool = False
    """Use the checkpoint that is shipped for this agent, env and fold."""
    allow_pickle: bool = False
    """Load a Stable-Baselines3 model.zip. That runs code from the file, so trust its source."""
    repeats: int = 1
    """How often to play each case. The scene is the same, and the agent's seed is not."""
    sample: bool = False
    """Draw a policy's actions, in place of taking its likeliest."""
    num_envs: int = 1
    """Envs that each worker steps together, under one batched policy."""
    workers: int | None = None
    """Processes: by default 1, or with --ray, one per CPU. They never change a result."""
    ray: str | None = None
    """Run the workers on the Ray cluster at this HOST:PORT, or `auto`."""
    timeout: float | None = None
    """Seconds after which an episode is recorded as an error. By default half an hour."""


@dataclass(kw_only=True)
class EvalRequest(PlayRequest):
    """Evaluates an agent on a Gymnasium env, and leaves a run folder."""

    purpose: ClassVar = "eval"
    default_split: ClassVar = "test"

    fold: Annotated[int | str | Iterable[int] | None, _optional(constructor=str)] = None
    """A fold, a range such as 0-9, or a list such as 0,3. By default the checkpoint's, or else 0."""
    split: str | None = None
    """train, dev, trainval or test, if the env has splits. By default it is test."""
    all_checkpoints: bool = False
    """Evaluate each checkpoint in the --checkpoint folder, and plot the scores by training step."""
    follow: bool = False
    """The same, and wait for new ones until the training ends."""
    patience: float = 600.0
    """With --follow: seconds without a change in the folder after which to stop."""
    allow_seen: bool = False
    """Evaluate even on cases that the agent learns from. The run is marked."""
    retry_errors: bool = False
    """Continue the run in --out, and play its error episodes again. --timeout may then differ."""
    stop_if_stuck: bool = False
    """End an episode once its observation and action have not changed for 30 steps."""
    log_steps: Sequence[str] = ()
    """Store these at every step: action, observation, reward, or keys of the info or agent's notes."""
    diagnose: int = 50
    """On how many of each fold's first cases to take a ranker's further figures."""
    videos: int = 0
    """How many of the first cases to film. Several also make a grid."""
    failure_videos: int = 0
    """How many of the first failures to film, by replaying their actions."""
    video_format: Literal["gif", "mp4"] = "gif"
    """The format of those videos."""
    out: OptionalPath = None
    """The run's folder, which is never overwritten. By default a new one under runs/."""


@dataclass(kw_only=True)
class CollectRequest(PlayRequest):
    """Collects an agent's episodes into a Minari dataset."""

    purpose: ClassVar = "collect"

    out: RequiredPath
    """The dataset's folder, which is never overwritten."""
    episodes: int | None = None
    """How many to keep. An env with a list of cases has each tried, by default."""
    keep_failed: bool = False
    """Keep every episode, and not only the successes."""
    noise: float = 0.0
    """Gaussian noise on the actions, in halves of their range. bc learns the action without it."""


@dataclass(kw_only=True)
class TrainRequest(Request):
    """Trains an agent, and leaves its best and last checkpoints in a run folder."""

    purpose: ClassVar = "train"

    out: RequiredPath
    """The run's folder, which is never overwritten."""
    demos: OptionalPath = None
    """A dataset's folder or Minari id, for bc or a supervised residual. It brings its env keywords."""
    base: Annotated[str | os.PathLike[str] | None, _optional(constructor=str)] = None
    """What a residual corrects: a checkpoint, `scripted`, or `bc` for the shipped one."""
    steps: int | None = None
    """How long to train, in the agent's own steps. By default its tuned number."""
    workers: int | None = None
    """Threads. By default one per core."""
    eval_every: int | None = None
    """Steps between the evaluations on dev that choose the best. By default a fifth of all."""
    eval_episodes: int | None = None
    """Episodes in each. By default the whole dev split, or 100 for an env with no list of cases."""


def with_keywords(
    name: str, kind: Callable[_Fields, _Request], carry_out: Callable[[_Request], _Result]
) -> Callable[_Fields, _Result]:
    """The function that users call. It takes a request's fields, and its signature lists them."""

    @functools.wraps(carry_out)
    def call(*args: _Fields.args, **kwargs: _Fields.kwargs) -> _Result:
        return carry_out(kind(*args, **kwargs))

    types, fields = typing.get_type_hints(kind), inspect.signature(kind).parameters.values()
    plain = [field.replace(annotation=types[field.name]) for field in fields]
    call.__signature__ = inspect.signature(carry_out).replace(parameters=plain)  # type: ignore[attr-defined]
    call.__name__ = call.__qualname__ = name
    return call
