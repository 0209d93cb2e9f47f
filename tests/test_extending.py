"""An outside package adds tasks and agents: `examples/my_zoo`, installed as a user would."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import runners
from agents.demonstrations import Demonstrations
from agents.demonstrations.replay import checked_replay
from envs import UserError
from runners.datasets.replay import recipe_of
from tests.conftest import ROOT

CARRY, LOOP, SHELVES = (f"my_zoo:mine/{name}-v0" for name in ("Carry", "RopeLoop", "Shelves"))


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, ROOT / "examples" / "my_zoo"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(target)
        patch.setenv("PYTHONPATH", str(target))
        yield
    for name in [name for name in gymnasium.registry if name.startswith("mine/")]:
        del gymnasium.registry[name]
    for name in [name for name in sys.modules if name.startswith("my_zoo")]:
        del sys.modules[name]


@pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*different from the unwrapped")
@pytest.mark.parametrize("env_id", [CARRY, LOOP, SHELVES])
def test_its_envs_pass_the_checker(env_id):
    check_env(gymnasium.make(env_id, obs_mode="pixels", image_size=16), skip_render_check=True)


def test_its_agent_demonstrates_its_tabletop_task():
    assert runners.evaluate(CARRY, "random", episodes=3).summary["success_rate"] == 0
    run = runners.collect_demos(CARRY, "my_zoo.carry:Carrier", episodes=5, out="demos")
    assert (run.summary["success_rate"], run.summary["privileged"]) == (1, True)


@pytest.mark.slow
def test_the_planner_solves_its_soft_task_in_a_worker():
    settings = {"agent_kwargs": {"threads": 1}, "workers": 1, "episodes": 1}
    assert runners.evaluate(LOOP, "cem", **settings).summary["success_rate"] == 1


def test_its_ranker_learns_its_own_puzzles():
    ranker = "my_zoo.ranker:OffsetRanker"
    settings = {"optimizer": "adam", "learning_rate": 0.02, "candidates": 2000, "labels": 100}
    runners.train_agent(
        SHELVES, ranker, steps=200, eval_every=200, agent_kwargs=settings, workers=1, out="run"
    )
    learned = runners.evaluate(SHELVES, ranker, checkpoint="run", diagnose=0)
    assert [episode["case"] for episode in learned.episodes] == [
        f"shelf:{n}" for n in range(25, 35)
    ]
    assert (
        learned.summary["auccess"]
        > 0.9
        > runners.evaluate(SHELVES, "sweep").summary["auccess"] + 0.2
    )


def test_a_dataset_of_its_soft_task_replays_and_cannot_name_code_to_import():
    runners.collect_demos(LOOP, "random", episodes=1, keep_failed=True, out="demos")
    demos = Demonstrations("demos")
    assert len(list(checked_replay(recipe_of(demos, None).make(), demos[0]))) == 31
    path = Path("demos/data/metadata.json")
    path.write_text(path.read_text().replace("my_zoo.rope_loop:RopeLoop", "other:Task"))
    assert "other:Task" in json.loads(path.read_text())["env_spec"]
    with pytest.raises(UserError, match="would import other:Task"):
        recipe_of(Demonstrations("demos"), None)


@pytest.mark.parametrize("name", ["ClothFolds", "json:JSONDecoder", "nowhere:Task"])
def test_what_is_no_soft_task_is_refused(name):
    with pytest.raises(UserError, match="soft task"):
        gymnasium.make("soft/ClothFold-v0", name=name)
