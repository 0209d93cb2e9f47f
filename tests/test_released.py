"""A program written against a release keeps working.

`data/released.json` lists what release 0.1.0 offered, and `data/released-VERSION.json` what each
later release added.
"""

import importlib
import inspect
import json
import pickle
import pkgutil
import re
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import runners
from agents.registry import AGENTS, find_agent
from envs.phyre import OutcomeTable
from softgym.registered_env import env_arg_dict

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(DATA.glob("released*.json"))}


def pinned(section):
    """Each release's entries, as pairs. A name comes again if a release added to it."""
    return [pair for release in RELEASES.values() for pair in release.get(section, {}).items()]


def arguments_for(path):
    """What makes an instance of a class whose attributes are pinned."""
    return {
        "envs.phyre:OutcomeTable": {},
        "envs.phyre.env:PhyreEnv": {"setup": "ball_within_template"},
        "envs.manipulation.tabletop:Pick": {},
        "envs.manipulation.adroit:Door": {},
        "runners:Run": {"path": DATA / "formats" / "v1" / "run"},
        "phyre:ActionSimulator": {"tasks": [], "action_mapper": "ball"},
        "phyre:Evaluator": {"task_ids": []},
        "phyre:FeaturizedObjects": {"featurized_objects": np.zeros((1, 1, 14))},
        "phyre:Simulation": {},
        "phyre:SimulationCache": {"cache_dir": OutcomeTable()},
        "softgym.action_space.action_space:Picker": {},
        "softgym.envs.rope_flatten:RopeFlattenEnv": env_arg_dict["RopeFlatten"]
        | {"num_variations": 1},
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


def exported_names():
    for folder in ("envs", "agents", "runners", "shims"):
        for path in (ROOT / folder).rglob("*.py"):
            if re.search(r"^__all__\b", path.read_text(encoding="utf-8"), re.MULTILINE):
                dotted = ".".join(path.relative_to(ROOT).with_suffix("").parts)
                module = dotted.removeprefix("shims.").removesuffix(".__init__")
                yield from (f"{module}:{name}" for name in importlib.import_module(module).__all__)


def built_in_env_ids():
    """Other tests register envs of their own, so this asks a new process."""
    code = "import gymnasium as g; n = set(g.registry); import envs; print(*set(g.registry) - n)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


@pytest.mark.parametrize(
    ("section", "offered"),
    [("names", exported_names), ("agents", AGENTS.keys), ("envs", built_in_env_ids)],
    ids=["names", "agents", "envs"],
)
def test_nothing_public_is_unpinned(section, offered):
    """To make something public, add it to the file of the next release. That promises it for ever."""
    assert set(offered()) - {name for name, _ in pinned(section)} == set()
