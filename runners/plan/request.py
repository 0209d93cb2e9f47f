"""What a user asks for. Flags, config files and Python calls all make one of these requests.

An entry under `Args` describes both the flag and the Python keyword, in --help and in the manual.
Start each of its lines with a letter, or tyro keeps the line break. Nothing heavy is imported here,
so that --help is quick.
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
    """The options that eval, train and collect share.

    Args:
        env: Id of any Gymnasium env, such as `phyre/BallWithin-v0` or `Pendulum-v1`. For an env
            that your own module registers, write `module:Id`, and the module is imported first.
        agent: Name of a built-in agent, such as `kde` or `bc` (`physzoo list` prints them all), or
            your own class as `module:Class`. From Python, it may also be the class itself.
        env_kwargs: Keywords for the env: a dict from Python, or `key=value` pairs in the flag,
            which may be repeated. In the flag, a value is read as JSON if possible, and otherwise
            as a string. They override the keywords that a checkpoint or a dataset was made with.
        agent_kwargs: Settings for the agent, written like the env's keywords. They override the
            settings in a checkpoint, and the tuned settings of a built-in agent.
        wrappers: Gymnasium wrappers to put around the env, innermost first. Each is `module:Class`,
            or from Python any callable, and is called with the env alone. They are built anew for
            each evaluated or collected episode, and may add keys to `info`. An episode's recorded
            return is the env's own. A checkpoint does not restore its wrappers, so give them again.
        fold: Number of the fold, if the env has folds. A fold is one of a benchmark's fixed
            divisions of its tasks into train, dev and test. By default, it is the fold of the
            checkpoint if there is one, and otherwise 0.
        split: Split to take the episodes from, if the env has
            splits: `train`, `dev`, `trainval` (both of those) or `test`. By default, it is `train`.
        seed: Seed from which the seeds of the env, the agent and any training are derived.
            Evaluations, trainings and collections derive different seeds from the same number.
        resume: Continue the interrupted run in `out`, and play only the episodes that it lacks.
            Only `workers`, `ray` and the video options may differ from the first call.
        allow_code_change: Continue a run even though the code of your agent, env or wrappers was
            edited after the run began. The run is then marked `code_changed`.
    """

    purpose: ClassVar[str]  # the kind of run, which also has seeds of its own
    default_split: ClassVar[str] = "train"

    env: str
    agent: Annotated[Any, arg(constructor=str)]
    _: KW_ONLY
    env_kwargs: Keywords = None
    agent_kwargs: Keywords = None
    wrappers: Annotated[
        Sequence[Any], _repeated(name="wrapper", metavar="MODULE:CLASS"), UseAppendAction
    ] = ()
    fold: Annotated[int | str | Iterable[int] | None, _optional(constructor=int)] = None
    split: str | None = None
    seed: int = 0
    resume: bool = False
    allow_code_change: bool = False


@dataclass(kw_only=True)
class PlayRequest(Request):
    """The options that eval and collect share.

    Args:
        episodes: Number of cases to play in each fold, up to 1,000,000. A case is one episode whose
            scene and seed are fixed beforehand. By default, it is every task of the split, or 100
            for an env with no list of tasks. PHYRE's templates (its families of similar tasks) take
            turns, so 10 episodes cover only the first 10 templates. A number that weighs the
            templates differently from the split gets a warning.
        checkpoint: Trained agent to load: a checkpoint's folder, a training run's folder (which
            means its best checkpoint), or a Stable-Baselines3 `model.zip`. `{fold}` in the path
            stands for each fold's number. The env keywords and agent settings of its training are
            used again.
        pretrained: Load the checkpoint that physzoo ships for this agent, env and fold. `physzoo
            list checkpoints` prints those that exist.
        allow_pickle: Permit a Stable-Baselines3 `model.zip` as the checkpoint. Loading that format
            runs code from the file, so use it only if you trust the source.
        repeats: Number of times that each case is played, up to 10,000. Each repeat has the same
            scene, and another seed for the agent.
        sample: Draw each action from the policy's distribution, instead of taking the likeliest
            action. The agent must have a `sample` attribute, as the Stable-Baselines3 agents do.
        num_envs: Number of envs that each worker steps together, with one batched call of the
            policy, up to 1,024. More than 1 needs `bc`, `flow`, a Stable-Baselines3 agent, or your
            own `BatchedAgent`.
        workers: Number of worker processes that play episodes. It never changes a result. Each
            worker has one BLAS thread, unless you set `OMP_NUM_THREADS`. By default, the command
            starts one worker, and a Python call plays in your own process. With `ray`, the default
            is one worker per CPU of the cluster.
        ray: Address of a Ray cluster to run the workers on, as `HOST:PORT`, or `auto` for the
            cluster that this machine belongs to. It needs the extra `physzoo[ray]`.
        timeout: Seconds after which an episode is stopped and recorded as an error. By default, a
            worker allows half an hour, and a Python call without workers has no limit. Giving a
            timeout makes a Python call use a worker.
    """

    episodes: int | None = None
    checkpoint: OptionalPath = None
    pretrained: bool = False
    allow_pickle: bool = False
    repeats: int = 1
    sample: bool = False
    num_envs: int = 1
    workers: int | None = None
    ray: str | None = None
    timeout: float | None = None


@dataclass(kw_only=True)
class EvalRequest(PlayRequest):
    """Evaluates an agent on a Gymnasium env, and stores the results in a run folder.

    Args:
        fold: Folds to evaluate on, if the env has folds: a number, a range such as `0-9`, or a list
            such as `0,3`. From Python, it may also be a list of numbers. A fold is one of a
            benchmark's fixed divisions of its tasks into train, dev and test. By default, it is the
            fold of the checkpoint if there is one, and otherwise 0.
        split: Split to evaluate on, if the env has splits: `train`, `dev`, `trainval` (both of
            those) or `test`. By default, it is `test`. Without a checkpoint, an agent that learns
            in seconds is first fitted: on `trainval` for the test split, and otherwise on `train`.
        all_checkpoints: Evaluate every checkpoint in the folder that `checkpoint` names, and plot
            the scores against the training step.
        follow: Evaluate every checkpoint in the folder that `checkpoint` names, and wait for new
            ones until the training ends. It may be started before the training is.
        patience: With `follow`, the number of seconds without any change in the folder after which
            to stop waiting.
        allow_seen: Permit an evaluation on cases that the agent is trained on, or on test cases by
            which its checkpoint was chosen. The run is then marked `seen_in_training`.
        retry_errors: Continue the run in `out` as `resume` does, and also play again the episodes
            that ended in an error. `timeout` may differ from the first call.
        stop_if_stuck: End an episode, with the outcome `stuck`, once its observation and action
            have stayed within 0.001 of the same values for 30 steps.
        log_steps: Values to store at every step, as the agent saw
            them: `action`, `observation`, `reward`, or keys of `info` or of the agent's `notes`.
            Those that are numbers are plotted in `curves.png`. An episode keeps its first 100,000
            steps.
        diagnose: Number of cases, from the start of each fold, on which the env checks the
            predictions of an agent that scores actions, such as `ranker`. 0 turns these diagnostics
            off, and so does giving a timeout or wrappers.
        videos: Number of cases to film, from the first on. The first 16 videos are also joined
            into `grid.gif`, and the first 8 go to TensorBoard.
        failure_videos: Number of failed episodes to film, from the first on, by replaying their
            actions. With `resume`, it adds the videos to a finished run.
        video_format: File format of the videos: `gif` or `mp4`.
        out: Folder to store the run in. A folder that already holds files is never overwritten. By
            default, a new folder is made under `runs/`.
    """

    purpose: ClassVar = "eval"
    default_split: ClassVar = "test"

    fold: Annotated[int | str | Iterable[int] | None, _optional(constructor=str)] = None
    all_checkpoints: bool = False
    follow: bool = False
    patience: float = 600.0
    allow_seen: bool = False
    retry_errors: bool = False
    stop_if_stuck: bool = False
    log_steps: Sequence[str] = ()
    diagnose: int = 50
    videos: int = 0
    failure_videos: int = 0
    video_format: Literal["gif", "mp4"] = "gif"
    out: OptionalPath = None


@dataclass(kw_only=True)
class CollectRequest(PlayRequest):
    """Plays an agent's episodes, and stores them as demonstrations in a Minari dataset.

    Args:
        out: Folder to store the dataset in. A folder that already holds files is never overwritten.
        episodes: Number of episodes to keep, up to 1,000,000. The first that succeed are kept, in
            an order that is fixed beforehand. If the env reports no success, every episode is kept.
            By default, each task of the split is tried. An env with no list of tasks needs a
            number.
        repeats: Number of rounds through the env's list of tasks. Each round has other seeds for
            the agent and the noise. An env with no list of tasks allows only 1.
        resume: Continue the interrupted collection in `out`. Only `workers` and `ray` may differ
            from the first call.
        keep_failed: Keep the episodes that fail, as well as those that succeed.
        noise: Standard deviation of the Gaussian noise that is added to each action, where 1 is
            half of the action's range. It needs continuous actions with bounds. The agent's own
            action is stored too, and `bc` and `flow` learn from that one.
    """

    purpose: ClassVar = "collect"

    out: RequiredPath
    keep_failed: bool = False
    noise: float = 0.0


@dataclass(kw_only=True)
class TrainRequest(Request):
    """Trains an agent, and stores its best and last checkpoints in a run folder.

    Args:
        out: Folder to store the run and its checkpoints in. A folder that already holds files is
            never overwritten.
        fold: Number of the fold to train on, if the env has folds. A fold is one of a benchmark's
            fixed divisions of its tasks into train, dev and test. By default, it is 0.
        split: Split to train on, if the env has splits: `train`, `dev` or `trainval` (both of
            those). By default, it is `train`. If no dev cases are left out of training, no best
            checkpoint is chosen, and the last one stands for the run.
        resume: Continue the interrupted training in `out` from its last checkpoint, with the tuned
            settings that it began with. Only `workers` may differ from the first call. `steps` may
            not, since schedules depend on it.
        demos: Demonstrations to learn from, for `bc`, `flow` or `residual`: a dataset's folder, or
            the id of a local Minari dataset. The env gets the keywords that the dataset was made
            with.
        base: Policy that `residual` learns to correct: a checkpoint's or a training run's
            folder, `bc` for the shipped checkpoint, `scripted` for the expert script, or a DAPG
            policy file.
        steps: Length of the training, in the agent's own unit: env steps for an RL agent, and
            gradient steps for a supervised one. By default, it is the number that was tuned for
            this agent and env.
        workers: Number of threads to train with. It changes the last bits of a network's weights.
            By default, there is one per core.
        eval_every: Number of steps between the evaluations on the dev split, which choose the best
            checkpoint. By default, it is a fifth of `steps`. If the number of steps is not known
            either, only the end is evaluated.
        eval_episodes: Number of episodes in each evaluation on the dev split. By default, it is
            every dev task, or 100 for an env with no list of tasks. An env with no splits is
            evaluated on seeds that `physzoo eval` never uses.
    """

    purpose: ClassVar = "train"

    out: RequiredPath
    demos: OptionalPath = None
    base: Annotated[str | os.PathLike[str] | None, _optional(constructor=str)] = None
    steps: int | None = None
    workers: int | None = None
    eval_every: int | None = None
    eval_episodes: int | None = None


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
