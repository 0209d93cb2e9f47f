"""The `tasks` keyword, as a folder and as a dict by split."""

import json
from pathlib import Path

import gymnasium
import pytest

import runners
from agents.checkpoints import Checkpoint
from envs import UserError
from envs.phyre import load_task, outcomes
from envs.phyre.data import catalog

BALL = "phyre/BallWithin-v0"


def shelf(number, **changes):
    x, y = 60 + 13 * number, 60 + 9 * number
    ball = {"x": x, "y": y + 10.5, "radius": 8, "dynamic": True}
    boards = [{"x": 128, "y": 2.5, "width": 256}, {"x": x, "y": y, "width": 60}]
    bodies = [ball, *(board | {"height": 5} for board in boards)]
    return {"id": f"shelf:{number}", "bodies": bodies, "goal": [0, 1]} | changes


SPLITS = {"train": [shelf(0), shelf(2), shelf(4)], "dev": [shelf(1)], "test": [shelf(3), shelf(5)]}


def ids(tasks, split):
    return [each[6:] for each in gymnasium.make(BALL, tasks=tasks, split=split).unwrapped.task_ids]


@pytest.fixture
def folders():
    for split, tasks in SPLITS.items():
        Path(split).mkdir()
        for task in tasks:
            Path(split, f"{task['id'][6:]}.JSON").write_text(json.dumps(task))
        Path(split, "._0.json").write_bytes(b"\0\5")  # as macOS leaves them
        Path(split, "notes.txt").write_text("not a task")
    return {split: split for split in SPLITS}


def test_each_split_has_its_own_tasks_and_no_others(folders):
    for tasks in (SPLITS, folders):
        found = ["".join(ids(tasks, split)) for split in ("train", "dev", "trainval", "test")]
        assert found == ["024", "1", "0241", "35"]
    assert ids(Path("test"), "train") == ["3", "5"]
    env = gymnasium.make(BALL, tasks=SPLITS).unwrapped
    for ask in (env.solutions, lambda task_id: env.reset(options={"task_id": task_id})):
        with pytest.raises(UserError, match="shelf:3"):
            ask("shelf:3")


def test_a_template_stands_for_its_official_tasks():
    tasks = {"train": ["00004", "00000:000"], "test": "00005"}
    train, test = (gymnasium.make(BALL, tasks=tasks, split=split).unwrapped for split in tasks)
    assert [each[:5] for each in train.task_ids] == ["00004"] * 100 + ["00000"]
    assert [each[:5] for each in test.task_ids] == ["00005"] * 100
    for split in ("train", "test"):
        official = gymnasium.make(BALL, split=split, fold=3).unwrapped.task_ids
        named = gymnasium.make(BALL, split=split, fold=3, tasks=["00004", "01000"]).unwrapped
        share = [each for each in official if each.startswith("00004")]
        assert named.task_ids == (*share, *catalog.templates()["01000"])
    with pytest.raises(UserError, match="Unknown template '0004'"):
        gymnasium.make(BALL, tasks="0004")


def test_all_splits_have_one_observation_space():
    crowd = [{"x": 3 * n + 5, "y": 240, "width": 2, "height": 2} for n in range(70)]
    tasks = SPLITS | {"test": shelf(3, bodies=shelf(3)["bodies"] + crowd)}
    train, test = (gymnasium.make(BALL, tasks=tasks, split=split) for split in ("train", "test"))
    assert train.observation_space == test.observation_space
    assert train.observation_space["objects"].shape[0] == 73


def test_solutions_of_a_users_task_are_found_by_search():
    solutions = gymnasium.make(BALL, tasks=SPLITS).unwrapped.solutions("shelf:2")
    assert outcomes(shelf(2), solutions).tolist() == [1] * 10


@pytest.mark.parametrize(("split", "learns_from"), [("test", "0124"), ("dev", "024")])
def test_an_agent_is_fitted_on_the_users_own_training_tasks(split, learns_from):
    class Notes:
        def fit(self, data, on_progress):
            seen.extend(data.make_env().unwrapped.task_ids)

        def act(self, observation):
            return [0.9, 0.9, 0]

    seen = []
    runners.evaluate(BALL, Notes, split=split, env_kwargs={"tasks": SPLITS, "max_attempts": 1})
    assert "".join(sorted(each[6:] for each in seen)) == learns_from


@pytest.mark.usefixtures("empty_tables")
@pytest.mark.parametrize("agent", ["kde", "memory"])
def test_the_built_in_agents_learn_from_them_alone(agent, monkeypatch):
    monkeypatch.delattr(catalog, "published_solutions")
    fitted, blind = (
        runners.evaluate(BALL, name, env_kwargs={"tasks": SPLITS}) for name in (agent, "sweep")
    )
    assert fitted.summary["seen_in_training"] is False
    assert fitted.summary["auccess"] > blind.summary["auccess"]


def test_a_checkpoint_brings_its_splits_and_knows_what_it_saw(folders):
    run = runners.train_agent(BALL, "kde", env_kwargs={"tasks": folders}, out="run")
    assert Checkpoint(run.path).config["chosen_on"] == ["shelf:1"]
    tested = runners.evaluate(BALL, "kde", checkpoint="run", out="tested")
    assert [episode["case"] for episode in tested.episodes] == ["shelf:3", "shelf:5"]
    with pytest.raises(UserError, match="--allow-seen"):
        runners.evaluate(BALL, "kde", checkpoint="run", split="train")
    Path("train/0.JSON").write_text(json.dumps(shelf(6)))
    with pytest.raises(UserError, match=r"provenance\.tasks\.train"):
        runners.evaluate(BALL, "kde", checkpoint="run", out="tested", resume=True)


def test_a_training_does_without_dev_and_says_what_it_cannot_pass_on(capsys):
    tasks = {"train": load_task(shelf(0)), "test": load_task(shelf(3))}
    run = runners.train_agent(BALL, "kde", env_kwargs={"tasks": tasks}, out="run")
    assert run.summary["best"] is None
    runners.evaluate(BALL, "kde", checkpoint="run", env_kwargs={"tasks": tasks})
    assert "Warning" not in capsys.readouterr().err
    runners.evaluate(BALL, "kde", checkpoint="run", episodes=1)
    assert "env keywords that are not given here: ['tasks']" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ({"test": shelf(3)}, "no train split"),
        ({"train": shelf(0)}, "no test split"),
        (SPLITS | {"val": shelf(6)}, "Unknown split in tasks 'val'"),
        (SPLITS | {"dev": []}, "dev split of tasks is empty"),
        (SPLITS | {"test": shelf(6, id="shelf:0")}, "same id"),
        (SPLITS | {"test": shelf(0, id="other")}, "same scene"),
        ("nowhere", "no folder nowhere"),
        (".", "must hold from 1"),
    ],
)
def test_mistakes_name_their_fix(tasks, message):
    with pytest.raises(UserError, match=message):
        runners.evaluate(BALL, "kde", env_kwargs={"tasks": tasks})
