"""An env's `info` is the user's text. No key or value in it may crash a run, or change our columns."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.demonstrations import Demonstrations
from envs.benchmark import success_of
from runners import Run, collect_demos, evaluate, train_agent
from runners.datasets.curation import describe
from runners.plan.cases import Cases
from runners.plan.recipes import EnvRecipe
from runners.rollout.loop import Job
from runners.store.episode_log import EpisodeLog
from runners.store.reader import OWN_KEYS
from tests.runners.toys import Climber, Countdown, OnlyActs, results


class Reporter(Countdown):
    def __init__(self, info):
        super().__init__()
        self.info = info

    def step(self, action):
        return *super().step(action)[:4], self.info


class Practises(Climber):
    def fit(self, data, on_progress):
        with data.make_env() as env:
            env.reset(seed=0)
            while not env.step(self.act(None))[2]:
                pass
        super().fit(data, on_progress)


gymnasium.register("Reporter-v0", Reporter, disable_env_checker=True)


def played(info):
    env = EnvRecipe.named("Reporter-v0").with_kwargs(info=info)
    (episode,) = Job(env, OnlyActs()).run(Cases(Countdown(), "eval", 0, None, 1))
    return episode


@pytest.mark.parametrize(
    ("info", "verdict"),
    [
        ({}, None),
        ({"success": 1.0}, True),
        ({"success": np.float32(0)}, False),
        ({"success": torch.tensor([True])}, True),
        ({"is_success": False, "success": True}, False),
        ({"is_success": float("nan")}, False),
        ({"is_success": float("inf")}, False),
        ({"is_success": 0.5}, False),
        ({"is_success": -1}, False),
        ({"is_success": None}, False),
        ({"is_success": []}, False),
        ({"is_success": np.array([True, False])}, False),
        ({"is_success": np.array([True, True])}, True),
        ({"is_success": "False"}, None),
        ({"success": {"arm": True}}, None),
    ],
)
def test_what_counts_as_a_success(info, verdict):
    assert success_of(info) is verdict
    assert played(info)["success"] is verdict


KEYS = [*OWN_KEYS, "error", "means", "means.x", "video", "step_log", "_files", "diagnostics", 3]
KEYS += ["rotation", "target_rotation", "symmetries", "shortest_path", "path_length", "spl", "a/b"]
VALUES = st.sampled_from([0.3, 7, float("nan"), "error", None, [1, 2], np.zeros(4), {"x": 1}])


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=8))
def test_no_key_changes_our_columns(info):
    plain, episode = (played(each | {"is_success": False}) for each in ({}, info))
    for key in set(OWN_KEYS) - {"outcome", "seconds"}:
        assert episode[key] == plain[key]
    assert episode["outcome"] != "error"
    assert episode.keys().isdisjoint(["error", "video", "step_log", "_files", "means.x"])
    assert not isinstance(episode.get("spl"), str)


@pytest.mark.parametrize("reason", ["error", "success"])
def test_an_envs_own_reason_does_not_pass_for_ours(reason):
    info = {"is_success": False, "outcome": reason}
    summary = evaluate("Reporter-v0", "random", episodes=3, env_kwargs={"info": info}).summary
    assert (summary["outcomes"], summary["success_rate"]) == ({f"info.{reason}": 3}, 0)


def test_plain_angles_are_kept_and_give_no_rotation_error():
    episode = played({"rotation": 0.3, "target_rotation": 0.5})
    assert (episode["rotation"], "rotation_error" in episode) == (0.3, False)


def test_a_trainings_log_keeps_its_phase_and_step():
    options = {"env_kwargs": {"info": {"step": 1000, "phase": "reach"}}, "eval_episodes": 1}
    episodes = train_agent("Reporter-v0", Practises, steps=2, out="run", **options).episodes
    assert [(e["phase"], e["step"]) for e in episodes] == [("train", 0), ("dev", 1), ("dev", 2)]
    assert {(e["info.phase"], e["info.step"]) for e in episodes} == {("reach", 1000)}


class SaysSuccess(gymnasium.Wrapper):
    """As Meta-World does."""

    def step(self, action):
        *result, info = self.env.step(action)
        return *result, {"success": float(info["is_success"])}


gymnasium.register("SaysSuccess-v0", lambda: SaysSuccess(Countdown()))


@pytest.mark.parametrize("command", [evaluate, collect_demos])
def test_episodes_that_were_stored_without_their_verdict_are_played_again(command, monkeypatch):
    whole = command("SaysSuccess-v0", "random", episodes=6, out="whole")
    with monkeypatch.context() as first_release:
        first_release.setattr("runners.rollout.recorders.success_of", lambda info: None)
        first_release.setattr(EpisodeLog, "check_that_some_worked", interrupt)
        with pytest.raises(KeyboardInterrupt):
            command("SaysSuccess-v0", "random", episodes=6, out="run")
    assert [episode["success"] for episode in Run("run").episodes] == [None] * 6
    resumed = command("SaysSuccess-v0", "random", episodes=6, out="run", resume=True)
    assert (results(resumed), resumed.summary) == (results(whole), whole.summary)
    assert 0 < resumed.summary["success_rate"] < 1


def test_a_best_checkpoint_without_a_success_rate_is_compared_by_its_return(monkeypatch):
    options = {"steps": 10, "eval_episodes": 6, "agent_kwargs": {"peak": 2}, "out": "run"}
    fit = Climber.fit
    with monkeypatch.context() as first_release:
        first_release.setattr("runners.rollout.recorders.success_of", lambda info: None)
        first_release.setattr(
            Climber,
            "fit",
            lambda self, data, log: interrupt(fit(self, replace(data, steps=3), log)),
        )
        with pytest.raises(KeyboardInterrupt):
            train_agent("SaysSuccess-v0", Climber, **options)
    assert (
        train_agent("SaysSuccess-v0", Climber, resume=True, **options).summary["best"]["step"] == 2
    )


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_dataset_counts_its_successes_by_that_key_too():
    run = collect_demos("SaysSuccess-v0", "random", episodes=6, keep_failed=True, out="run")
    wins = sum(episode["steps"] % 2 == 0 for episode in run.episodes)
    assert describe(Demonstrations(run.path))["Successes"] == str(wins)


def test_odd_keys_and_scores_stop_neither_an_evaluation_nor_a_training(monkeypatch):
    monkeypatch.setattr(Reporter, "metadata", Countdown.metadata | {"scores": ["errors"]})
    info = {"k\ud800": 1.0, "$^$": 1, "vast": 10**400, "big": 1e300, "errors": 0.25}
    options = {"env_kwargs": {"info": info}}
    run = evaluate("Reporter-v0", "random", episodes=2, log_steps=list(info), **options)
    assert run.summary["info.errors"] == 0.25
    run = train_agent("Reporter-v0", Practises, steps=1, eval_episodes=1, out="run", **options)
    assert run.summary["best"] == {"step": 1, "figure": "info.errors", "value": 0.25}


def test_a_success_may_be_a_tensor_with_a_gradient():
    assert played({"is_success": torch.ones(1, requires_grad=True)})["success"] is True
