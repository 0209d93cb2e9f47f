"""What the commands share: `k=v` flags, and how they end."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NoReturn

import tyro

from envs.errors import UserError
from runners.playing import AllEpisodesFailed
from runners.run_store import Run

USER_ERROR, INTERRUPTED = 2, 130

Pairs = Annotated[
    list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="K=V [K=V ...]")
]
Classes = Annotated[
    list[list[str]], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="MODULE:CLASS")
]
STYLE = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)

_WORDS = {"true": True, "false": False, "none": None, "null": None}


@dataclass(kw_only=True)
class Choices:
    """The flags that mean the same in every command that runs an agent."""

    env: str
    """An env id, such as phyre/BallWithin-v0 or Pendulum-v1."""
    agent: str
    """A name such as kde or ranker (see docs/agents.md), or your own as module:Class."""
    seed: int = 0
    env_kwargs: Pairs = field(default_factory=list)
    """Keywords for the env. Values are JSON, or else strings."""
    agent_kwargs: Pairs = field(default_factory=list)
    """Keywords for the agent."""
    wrapper: Classes = field(default_factory=list)
    """Gymnasium wrappers, innermost first."""


@dataclass(kw_only=True)
class Playing(Choices):
    """The flags that eval and collect share."""

    checkpoint: Path | None = None
    """A checkpoint, or the folder of a training run. In it, {fold} stands for each fold's number."""
    pretrained: bool = False
    """Use the checkpoint that is shipped for this agent, env and fold."""
    workers: int = 1
    """Processes. They never change a result."""
    timeout: float | None = None
    """Seconds after which an episode is recorded as an error."""
    resume: bool = False
    """Finish the run in --out."""


def keywords_of(options: Choices) -> dict[str, Any]:
    """The flags as the keywords of the command's function."""
    keywords = {name: value for name, value in vars(options).items() if name != "wrapper"}
    return keywords | {
        "env_kwargs": parse_pairs(options.env_kwargs),
        "agent_kwargs": parse_pairs(options.agent_kwargs),
        "wrappers": [name for group in options.wrapper for name in group],
    }


def parse_pairs(groups: Iterable[Iterable[str]]) -> dict[str, Any]:
    """Values are JSON, or else strings. Python's spelling of True, False and None is accepted too."""
    pairs = {}
    for pair in (pair for group in groups for pair in group):
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise UserError(f"Write a keyword as key=value, with no spaces, not {pair!r}.")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = _WORDS.get(text.lower(), text)
        pairs[key.replace("-", "_")] = value
    return pairs


def report_errors(run: Run) -> int:
    """Returns the exit status."""
    if errors := [episode["error"] for episode in run.episodes if episode["outcome"] == "error"]:
        print(f"{len(errors)} episodes failed, the first with: {errors[0]}", file=sys.stderr)
    return 1 if errors else 0


def run_command(command: Callable[[], int | None], to_continue: str) -> NoReturn:
    try:
        sys.exit(command())
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except AllEpisodesFailed as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print(f"\nInterrupted. {to_continue}", file=sys.stderr)
        sys.exit(INTERRUPTED)
