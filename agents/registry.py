"""Finds an agent by name, and builds it from a user's settings."""

import copy
import inspect
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from agents.base import Agent
from envs.core.errors import UserError, unknown
from envs.core.keywords import check_names, check_types, defaults_of, load_class, parameters_of

_ANY, _PHYRE, _CONTROL = "*", "phyre/*", "manip/* adroit/* metaworld/* soft/*"


class Entry(NamedTuple):
    path: str  # module:Class, relative to this package
    env_ids: str  # glob patterns for the built-in envs that the agent suits
    summary: str  # for `physzoo list`

    def suits(self, env_id: str) -> bool:
        return _matches(env_id, self.env_ids)


AGENTS = {
    "random": Entry(
        "random:RandomAgent",
        _ANY,
        "Samples every action at random",
    ),
    "sweep": Entry(
        "puzzle.sweep:Sweep",
        _PHYRE,
        "Tries PHYRE's standard list of random actions in order",
    ),
    "memory": Entry(
        "puzzle.memory:Memory",
        _PHYRE,
        "Tries first the actions that solved the most training tasks",
    ),
    "object-prior": Entry(
        "puzzle.object_prior:ObjectPrior",
        _PHYRE,
        "Tries balls that are above or below a body that can move",
    ),
    "kde": Entry(
        "puzzle.kde:KDE",
        _PHYRE,
        "Tries actions near the solutions of the training tasks",
    ),
    "finite-diff": Entry(
        "puzzle.finite_diff:FiniteDifference",
        _PHYRE,
        "Starts from training tasks' solutions, and searches locally",
    ),
    "ranker": Entry(
        "puzzle.rankers.ranker:Ranker",
        _PHYRE,
        "Learns to rank actions from the scene's geometry",
    ),
    "dqn": Entry(
        "puzzle.rankers.dqn:DQN",
        _PHYRE,
        "Learns to rank actions from the scene's picture",
    ),
    "forward": Entry(
        "puzzle.rankers.forward:Forward",
        _PHYRE,
        "Learns to rank actions by predicting motion from geometry",
    ),
    "rpin": Entry(
        "puzzle.rankers.rpin.agent:RPIN",
        _PHYRE,
        "Learns to rank actions by predicting motion from pixels",
    ),
    "path-map": Entry(
        "puzzle.path_map.agent:PathMap",
        "phyre/Ball* phyre/Tools-*",
        "Learns to draw a solution's paths and where its ball starts",
    ),
    "vlm": Entry(
        "puzzle.vlm.agent:VLM",
        _PHYRE,
        "Asks a vision-language model at an OpenAI-compatible endpoint",
    ),
    "oracle": Entry(
        "puzzle.oracle:Oracle",
        _PHYRE,
        "Searches for a solution in the simulator (privileged)",
    ),
    "scripted": Entry(
        "control.experts.scripted:Scripted",
        "manip/* metaworld/* soft/* adroit/Door-*",
        "Plays a scripted expert that reads the true state (privileged)",
    ),
    "cem": Entry(
        "control.cem:CrossEntropyPlanner",
        _CONTROL,
        "Plans in the simulator by the cross-entropy method (privileged)",
    ),
    "bc": Entry(
        "control.imitation.bc:BehaviorCloning",
        _CONTROL,
        "Learns to imitate demonstrations by behaviour cloning",
    ),
    "flow": Entry(
        "control.imitation.flow:Flow",
        _CONTROL,
        "Learns to imitate demonstrations by flow matching",
    ),
    "pick-place": Entry(
        "control.pick_place.agent:PickPlace",
        "soft/ClothFlatten-* soft/ClothFold-* soft/ClothFoldCrumpled-* soft/RopeFlatten-* soft/Shirt*",
        "Learns from pixels where to pick and place cloth or rope",
    ),
    "sac": Entry(
        "control.sb3.sac:Sac",
        _ANY,
        "Learns by soft actor-critic",
    ),
    "drq": Entry(
        "control.sb3.drq:DrQ",
        _CONTROL,
        "Learns from pixels by soft actor-critic with shifted images",
    ),
    "curl": Entry(
        "control.sb3.curl:Curl",
        _CONTROL,
        "Learns from pixels by soft actor-critic with a contrastive loss",
    ),
    "ppo": Entry(
        "control.sb3.ppo:Ppo",
        _ANY,
        "Learns by proximal policy optimisation",
    ),
    "recurrent-ppo": Entry(
        "control.sb3.recurrent_ppo:RecurrentPpo",
        _ANY,
        "Learns by proximal policy optimisation with an LSTM",
    ),
    "sb3": Entry(
        "control.sb3.archive:SavedModel",
        _ANY,
        "Plays a model.zip that Stable-Baselines3 saved",
    ),
    "residual": Entry(
        "control.residual.agent:Residual",
        _CONTROL,
        "Learns a correction to the actions of a frozen base policy",
    ),
}
_PATHS = {name: f"agents.{entry.path}" for name, entry in AGENTS.items()}
_LIST_RANKING = "agents.puzzle.list_ranking:ListRanking"
_SPACES = 2  # leading parameters of a constructor


def find_agent(name: str) -> type:
    if name not in AGENTS and ":" not in name:
        raise UserError(f"{unknown('agent', name, AGENTS)} Your own is module:Class.")
    found = load_class("agent", _PATHS.get(name, name))
    if not inspect.isclass(found):
        raise UserError(f"The agent {name!r} must be a class with an `act` method.")
    return found


def name_of(agent_class: type) -> str:
    path = f"{agent_class.__module__}:{agent_class.__qualname__}"
    return next((name for name, registered in _PATHS.items() if registered == path), path)


def tuned_settings(agent_class: type, env_id: str) -> dict[str, Any]:
    """The settings of a built-in agent that `tuned.toml` gives for that env."""
    return {k: v for k, v in _tuned(name_of(agent_class), env_id).items() if k != "steps"}


def tuned_steps(agent_class: type, env_id: str) -> int | None:
    """The default length of a training. A subclass of a built-in agent inherits it."""
    tables = (_tuned(name_of(parent), env_id) for parent in agent_class.__mro__)
    return next((table["steps"] for table in tables if "steps" in table), None)


def published_settings(agent_class: type, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the settings that are given as `paper`, where the paper's depend on the env."""
    found = {}
    for name, by_env in _tables(name_of(agent_class)).get("paper", {}).items():
        if isinstance(given.get(name), str) and given[name] == "paper":
            if env_id not in by_env:
                raise UserError(f"The paper has no {name} for {env_id}. Give a number.")
            found[name] = by_env[env_id]
    return found


def can_act(agent_class: type) -> bool:
    return getattr(agent_class, "act", Agent.act) is not Agent.act


def as_player(agent: Any, env: Any) -> Any:
    """Returns the agent, or if it has `score_actions` and no `act`, a wrapper that plays it."""
    if can_act(type(agent)) or not hasattr(agent, "score_actions"):
        return agent
    return load_class("agent", _LIST_RANKING)(env, agent)


def resolve_settings(agent_class: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the given settings, and fills in the defaults of the others."""
    parameters = _settings_of(agent_class)
    check_names("agent keyword", parameters, given)
    check_types(parameters, given)
    settings = defaults_of(parameters) | dict(given)
    for name, own in parameters.items():
        if name not in settings and own.kind not in (own.VAR_KEYWORD, own.VAR_POSITIONAL):
            raise UserError(f"{agent_class.__name__} needs --agent-kwargs {name}=VALUE.")
    return settings


def default_settings(agent_class: type) -> dict[str, Any]:
    return defaults_of(_settings_of(agent_class))


def make_agent(agent_class: type, env: Any, settings: Mapping[str, Any]) -> Any:
    """`env` is anything that has the two spaces."""
    # Copies, so that an agent which seeds a space does not disturb the env.
    spaces = copy.deepcopy((env.observation_space, env.action_space))
    return agent_class(*(spaces if _takes_spaces(agent_class) else ()), **settings)


def _tables(name: str) -> dict[str, Any]:
    text = Path(__file__).with_name("tuned.toml").read_text(encoding="utf-8")
    return dict(tomllib.loads(text).get(name, {}))


def _tuned(name: str, env_id: str) -> dict[str, Any]:
    tables = _tables(name)
    settings = {key: value for key, value in tables.items() if not isinstance(value, dict)}
    for env_ids, table in tables.items():
        settings |= table if _matches(env_id, env_ids) else {}
    return settings


def _matches(env_id: str, patterns: str) -> bool:
    return any(fnmatchcase(env_id, pattern) for pattern in patterns.split())


def _takes_spaces(agent_class: type) -> bool:
    leading = list(parameters_of(agent_class).values())[:_SPACES]
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in leading):
        return True
    return len(leading) == _SPACES and all(
        parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        and (parameter.default is parameter.empty or "space" in parameter.name)
        for parameter in leading
    )


def _settings_of(agent_class: type) -> dict[str, inspect.Parameter]:
    parameters = list(parameters_of(agent_class).items())
    return dict(parameters[_SPACES:] if _takes_spaces(agent_class) else parameters)
