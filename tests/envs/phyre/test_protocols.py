"""Under `protocol=paper`, nothing but pictures and verdicts reaches the agent."""

import json
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

from envs import UserError
from envs.phyre import Body, Task
from runners import evaluate
from runners.reporting.output import report

BALL, PAPER = "phyre/BallWithin-v0", {"protocol": "paper"}


class Witness:
    """Keeps all that it is given."""

    def __init__(self):
        self.seen = []

    def reset(self, *, seed, info):
        self.seen.append(info)
        self.actions = iter([(0.9, 0.9, 0.1), (0.2, 0.01, 0.5), (0.7, 0.5, 0.3)])

    def act(self, observation):
        self.seen.append(observation)
        return next(self.actions)

    def observe(self, step):
        self.seen.append(step)


@pytest.mark.parametrize(
    "keywords", [{}, {"frame_stride": 100, "frame_keys": ["frames", "images"]}]
)
def test_two_tasks_that_look_alike_cannot_be_told_apart(keywords):
    """They differ in their ids, in a hidden body, and in the goal's place by part of a pixel."""

    def witnessed(name, shift, hidden, **protocol):
        goal = Body.box(200 + shift, 100, width=20, height=20)
        task = Task(
            name, [Body.ball(50, 20, radius=8, dynamic=True), *hidden, goal], (0, len(hidden) + 1)
        )
        options = {"tasks": task, "max_attempts": 2, **keywords, **protocol}
        run = evaluate(BALL, agent := Witness(), env_kwargs=options)
        assert (run.episodes[0]["task_id"], run.episodes[0]["template"]) == (name, name[:3])
        assert len(agent.seen) == 7
        return [pickle.dumps(each) for each in agent.seen]

    one, other = ("one:0", 0.1, []), ("two:1", 0.2, [Body.ball(200, 100, radius=3)])
    assert witnessed(*one, **PAPER) == witnessed(*other, **PAPER)
    assert not set(witnessed(*one)) & set(witnessed(*other))


def test_it_is_a_sound_env_that_shows_frames_on_request():
    env = gymnasium.make(BALL, frame_stride=250, **PAPER).unwrapped
    check_env(env, skip_render_check=True)
    assert set(env.reset(seed=0)[0]) == {"pixels", "attempts"}
    info = env.step([0.5, 0.9, 0.1])[4]
    assert set(info) == {"attempts", "is_success", "auccess", "status", "frame_count", "frames"}
    assert info.get("template") is None


@pytest.mark.parametrize(
    "keywords",
    [
        {"obs_mode": "objects"},
        {"paths": True},
        {"image_size": 512},
        {"frame_stride": 60, "frame_keys": "masks"},
        {"frame_stride": 60, "frame_keys": ["frames", "boxes", "masks"]},
    ],
)
def test_a_keyword_that_shows_more_is_refused(keywords):
    with pytest.raises(UserError, match="protocol=full"):
        gymnasium.make(BALL, **PAPER, **keywords)


class Nosy(Witness):
    def reset(self, *, seed, info):
        self.template = info["template"]


@pytest.mark.parametrize("agent", ["kde", "finite-diff", "forward", "oracle", Nosy])
def test_an_agent_that_needs_more_is_refused(agent):
    with pytest.raises(UserError, match="protocol=full"):
        evaluate(BALL, agent, episodes=1, env_kwargs=PAPER)


def test_a_fit_sees_all_of_its_training_tasks():
    class Learner:
        def fit(self, data, on_progress):
            observation, info = data.make_env(obs_mode="objects").reset(seed=0)
            assert observation["objects"].any()
            assert info["template"]

        def act(self, observation):
            return np.array([0.5, 0.9, 0.1])

    run = evaluate(BALL, Learner, episodes=1, env_kwargs=PAPER | {"max_attempts": 1})
    recorded = run.config["env_kwargs"]
    assert (recorded["protocol"], recorded["obs_mode"]) == ("paper", "pixels")


def test_a_report_keeps_the_protocols_apart(tmp_path, capsys):
    def run(agent, **keywords):
        return evaluate(BALL, agent, episodes=3, env_kwargs={"max_attempts": 2, **keywords}).path

    runs = [run("sweep"), run("object-prior", **PAPER), older := run("random")]
    header = json.loads((older / "run.json").read_text())
    del header["config"]["env_kwargs"]["protocol"]
    (older / "run.json").write_text(json.dumps(header))
    report(runs, ["a", "a", "b"], "table", tmp_path / "report", False, 0)
    assert "played under paper and full" in " ".join(capsys.readouterr().out.split())
    setups = pd.read_csv(tmp_path / "report" / "scores.csv")["setup"]
    assert list(setups) == [f"{BALL} (protocol={name})" for name in ("full", "paper", "full")]
