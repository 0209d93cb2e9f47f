"""A program written against a release keeps working.

`data/released.json` lists what release 0.1.0 offered, and `data/released-VERSION.json` what each
later release added.
"""

import inspect
import json
import pickle
import pkgutil
import re
import runpy
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import runners
from agents.registry import find_agent
from envs.phyre import OutcomeTable
from softgym.registered_env import env_arg_dict

DATA = Path(__file__).parent / "data"
RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(DATA.glob("released*.json"))}


def pinned(section):
    """Each release's entries, as pairs. A name comes again if a release added to it."""
    return [pair for release in RELEASES.values() for pair in release.get(section, {}).items()]


def arguments_for(path):
    """What makes an instance of a class whose attributes are pinned."""
    return {
        "envs.phyre:OutcomeTable": {},
        "envs.phyre.env:PhyreEnv": {"setup": "ball_within_template"},
        "runners:Run": {"path": DATA / "formats" / "v1" / "run"},
        "phyre:ActionSimulator": {"tasks": [], "action_mapper": "ball"},
        "phyre:Evaluator": {"task_ids": []},
        "phyre:FeaturizedObjects": {"featurized_objects": np.zeros((1, 1, 14))},
        "phyre:Simulation": {},
        "phyre:SimulationCache": {"cache_dir": OutcomeTable()},
        "softgym.action_space.action_space:Picker": {},
        "softgym.envs.rope_flatten:RopeFlattenEnv": env_arg_dict["RopeFlatten"],
    }[path]


def check_accepts(function, released):
    """Each parameter keeps its name, its default, and its place if it has one. New ones are optional."""
    parameters = inspect.signature(function).parameters
    texts = {
        # One that was required may gain a default, which no call can have relied on.
        name: name if p.default is p.empty or name in released else f"{name}={p.default!r}"
        for name, p in parameters.items()
        if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    }
    positional = released[: released.index("*")] if "*" in released else released
    now = [text for name, text in texts.items() if parameters[name].kind.name != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    assert set(released) - {"*"} <= set(texts.values())
    assert all("=" in text for text in set(texts.values()) - set(released))


def test_every_released_name_takes_its_released_arguments(subtests):
    for path, parameters in pinned("names"):
        with subtests.test(path):
            found = pkgutil.resolve_name(path)
            if parameters is not None:
                check_accepts(found, parameters)


def test_every_released_class_gives_its_instances_their_released_attributes(subtests):
    for path, attributes in pinned("attributes"):
        with subtests.test(path):
            instance = pkgutil.resolve_name(path)(**arguments_for(path))
            assert [name for name in attributes if not hasattr(instance, name)] == []


@pytest.mark.parametrize(("name", "settings"), pinned("agents"))
def test_a_released_agent_takes_its_released_settings(name, settings):
    check_accepts(find_agent(name), settings)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize(("command", "released"), pinned("flags"))
def test_a_released_command_has_its_released_flags(command, released, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [*command.split(), "--help"])
    with pytest.raises(SystemExit) as end:
        runpy.run_module(f"runners.{sys.argv[0]}", run_name="__main__")
    assert not end.value.code
    flags = re.findall(r"^\W+?(--[a-z-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(released) <= set(flags)


@pytest.mark.parametrize("name", runners.__all__)
def test_the_runners_functions_can_be_sent_to_another_process(name):
    assert pickle.loads(pickle.dumps(getattr(runners, name))) is getattr(runners, name)


def test_every_released_env_id_names_the_same_env():
    specs = [(name, gymnasium.spec(name)) for name, _ in pinned("envs")]
    now = [(name, [s.entry_point, s.kwargs, s.max_episode_steps]) for name, s in specs]
    assert now == pinned("envs")
