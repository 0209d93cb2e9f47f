import json
import pickle
import shutil
import sys
import types
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env

from agents import TrainingData
from agents.checkpoints import Checkpoint
from agents.control import ResidualEnv
from agents.control.experts.dapg import DapgPolicy
from agents.control.imitation.examples import Examples
from agents.control.imitation.keypoints import Keypoints
from agents.control.sb3.sac import Sac
from agents.control.spaces import ObservationSplitter
from agents.demonstrations import Demonstrations
from envs import UserError
from runners import evaluate
from runners.collection import collect
from runners.training import train
from tests.runners.toys import results

PICK = "manip/Pick-v0"
TABLETOP = [PICK, "manip/Push-v0", "manip/Bowl-v0"]
QUICK = {"workers": 1, "eval_episodes": 2}


class Aim(gymnasium.Env):
    """One step, which succeeds if the action is near what was shown, on quite another scale."""

    observation_space = gymnasium.spaces.Box(100, 300, (1,))
    action_space = gymnasium.spaces.Box(0, 4, (1,))

    def __init__(self, dense=True):
        self.dense = dense

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.uniform(100, 300, 1).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        error = abs(float(action[0] - self.shown[0] / 100))
        return (
            self.shown.copy(),
            -error if self.dense else float(error < 0.3),
            True,
            False,
            {"is_success": error < 0.3},
        )


class Aimer:
    def __init__(self, offset: float = 0.0):
        self.offset = offset

    def act(self, observation):
        return observation / 100 + self.offset


AIM = "Aim-v0"
gymnasium.register(AIM, f"{__name__}:Aim")


@pytest.fixture(scope="module")
def askew(tmp_path_factory):
    """A bc run on Aim, from a demonstrator who always just misses."""
    folder = tmp_path_factory.mktemp("askew")
    options = {"agent_kwargs": {"offset": 0.5}, "keep_failed": True}
    collect(AIM, Aimer, episodes=40, out=folder / "demos", **options)
    return train(AIM, "bc", demos=folder / "demos", steps=200, out=folder / "bc", **QUICK).path


def success(env_id, agent, episodes=20, **options):
    return evaluate(env_id, agent, episodes=episodes, **options).summary["success_rate"]


@pytest.mark.parametrize("env_id", [*TABLETOP, "adroit/Door-v0"])
def test_the_scripts_succeed_where_chance_does_not(env_id):
    summary = evaluate(env_id, "scripted", episodes=10).summary
    assert summary["privileged"]
    assert summary["success_rate"] == 1
    assert success(env_id, "random", 10) == 0


@pytest.mark.slow
def test_bc_learns_to_pick_from_pixels():
    keywords = {"obs_mode": "pixels", "image_size": 32}
    collect(PICK, "scripted", episodes=40, noise=0.3, env_kwargs=keywords, out="demos")
    run = train(PICK, "bc", demos="demos", steps=600, eval_every=600, out="bc", **QUICK)
    assert "train/held_out_loss" in (run.path / "progress.jsonl").read_text()
    assert success(PICK, "bc", checkpoint="bc") >= 0.5
    seeds = Checkpoint("bc").config["trained_on"]["demonstration_seeds"]
    assert seeds == sorted(demo.seed for demo in Demonstrations("demos"))


def test_frames_are_stacked_alike_in_training_and_in_play():
    keywords = {"obs_mode": "pixels", "image_size": 16, "depth": True, "mask": True}
    collect(PICK, "scripted", episodes=2, env_kwargs=keywords, out="demos")
    train(PICK, "bc", demos="demos", steps=2, agent_kwargs={"frames": 3}, out="bc", **QUICK)
    demos = Demonstrations("demos")
    examples = Examples(demos, ObservationSplitter(demos.observation_space), 0.5, 0)
    assert {len(examples.held_out), len(examples.training)} == set(demos.lengths)
    batch = examples.batch(demos.lengths[0] + np.arange(4), 3, np.array([0, 1000]))
    assert np.array_equal(batch.actions[0], demos[1].actions[[0, -1]])

    env = ResidualEnv(gymnasium.make(PICK, **keywords), "bc/checkpoints/best")
    agent = env._base.agent
    agent.reset(seed=0, info={})
    features = agent.policy.features(agent.policy.encode(batch.pictures), batch.vectors)
    for step, trained_on in enumerate(features):
        agent.act(demos[1].observation(step))
        assert agent.features == pytest.approx(trained_on.detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("fine", [False, True])
def test_a_shifted_picture_gives_the_same_keypoints(fine):
    torch.manual_seed(0)
    eyes, picture = Keypoints((64, 64, 3), 1, 4, fine=fine), np.zeros((1, 1, 64, 64, 3))
    picture[..., 20:24, 36:40, :] = 1000
    points = eyes(picture).points
    assert torch.allclose(eyes(picture, (12, -12)).points, points, atol=1e-3)
    assert not torch.allclose(eyes(np.roll(picture, 4, 2)).points, points, atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "steps", "settings"),
    [
        ("sac", 500, {"learning_starts": 50, "entropy": 0.02, "learning_rate": 3e-3}),
        ("ppo", 2500, {"rollout": 250, "batch_size": 50, "learning_rate": 3e-3}),
    ],
)
def test_sb3_learns_and_keeps_its_statistics_in_the_checkpoint(agent, steps, settings):
    settings |= {"width": 32}
    run = train(AIM, agent, steps=steps, agent_kwargs=settings, out="run", **QUICK)
    assert run.summary["steps"] == steps
    assert success(AIM, agent, checkpoint="run/checkpoints/last") >= 0.9
    with pytest.raises(UserError, match="another value of normalize"):
        evaluate(AIM, agent, checkpoint="run", agent_kwargs={"normalize": False})


@pytest.mark.parametrize("agent", ["sac", "ppo"])
def test_sb3_takes_pixels(agent):
    settings = {"batch_size": 4} | (
        {"rollout": 8} if agent == "ppo" else {"learning_starts": 6, "buffer_size": 9}
    )
    keywords = {"obs_mode": "pixels", "image_size": 36, "max_episode_steps": 3}
    train(
        PICK,
        agent,
        steps=8,
        eval_every=8,
        env_kwargs=keywords,
        agent_kwargs=settings,
        out="run",
        **QUICK,
    )
    assert evaluate(PICK, agent, checkpoint="run", episodes=1).summary["outcomes"] == {
        "time_limit": 1
    }


def test_sac_resumes_with_its_replay_buffer_and_optimisers(tmp_path):
    env = gymnasium.make("Pendulum-v1")
    first, second = (
        Sac(env.observation_space, env.action_space, width=8, learning_starts=20) for _ in "ab"
    )
    first.fit(TrainingData(lambda: env, 0, 31), lambda step, _: step == 30 and first.save(tmp_path))
    second.load(tmp_path)
    found = []

    def look(step, figures):
        model = second._model
        moments = next(iter(model.critic.optimizer.state.values()))
        found.append((step, model.replay_buffer.size(), int(moments["step"])))

    second.fit(TrainingData(lambda: env, 0, 32, start=30), look)
    assert found == [(31, 29, 9), (32, 30, 10)]


@pytest.mark.slow
def test_a_residual_starts_as_its_base_and_learns_from_a_sparse_reward(askew):
    base, sparse = shutil.copytree(askew, "base"), {"dense": False}
    assert success(AIM, "bc", checkpoint=base) == 0
    train(AIM, "residual", base=base, steps=3, out="young", **QUICK)
    played = [
        evaluate(AIM, a, checkpoint=c, episodes=3) for a, c in (("bc", base), ("residual", "young"))
    ]
    assert played[0].summary["mean_return"] == pytest.approx(
        played[1].summary["mean_return"], abs=1e-6
    )

    settings = {"learning_starts": 100, "update_every": 2, "width": 32, "learning_rate": 3e-3}
    train(
        AIM,
        "residual",
        base=base,
        steps=700,
        env_kwargs=sparse,
        agent_kwargs=settings,
        out="run",
        **QUICK,
    )
    shutil.rmtree(base)
    keys = ["base_action", "residual_action", "action"]
    run = evaluate(
        AIM, "residual", checkpoint="run/checkpoints/last", episodes=20, log_steps=keys, workers=1
    )
    assert run.summary["success_rate"] >= 0.9
    log = {
        k: v[0][0]
        for k, v in json.loads((run.path / run.episodes[0]["step_log"]).read_text()).items()
    }
    assert log["action"] == pytest.approx(log["base_action"] + log["residual_action"], abs=1e-5)


def test_a_residual_can_be_fitted_to_demonstrations(askew):
    collect(AIM, Aimer, episodes=30, out="demos")
    train(AIM, "residual", base=askew, demos="demos", steps=100, out="run", **QUICK)
    assert success(AIM, "residual", checkpoint="run/checkpoints/last") == 1


def test_a_residual_on_a_script_is_marked_privileged():
    collect(PICK, "scripted", episodes=2, out="demos")
    train(
        PICK,
        "residual",
        base="scripted",
        demos="demos",
        steps=5,
        agent_kwargs={"hold": 2, "points": [0, 1]},
        out="run",
        **QUICK,
    )
    run = evaluate(PICK, "residual", checkpoint="run", episodes=3)
    assert run.summary["privileged"]
    assert [e["steps"] for e in results(run)] == [
        e["steps"] for e in evaluate(PICK, "scripted", episodes=3).episodes
    ]


def test_any_sb3_algorithm_trains_on_the_residual_env():
    env = ResidualEnv(gymnasium.make(PICK, obs_mode="pixels"), "bc", scale=0.5, hold=2)
    check_env(env)
    env.reset(seed=0)
    info = env.step(np.full(4, 0.2))[4]
    assert info["total_action"] == pytest.approx(np.clip(info["base_action"] + 0.1, -1, 1))
    assert PPO("MlpPolicy", env, n_steps=64).learn(64).ep_info_buffer


@pytest.mark.parametrize(
    ("env_id", "agent", "options", "message"),
    [
        (PICK, "bc", {}, "bc needs --demos"),
        (PICK, "residual", {}, "residual needs --base"),
        (PICK, "sac", {"base": "scripted"}, "no use for --base"),
        (PICK, "bc", {"demos": "nowhere"}, "holds no dataset"),
        (PICK, "bc", {"demos": "demos"}, "physzoo demos render"),
        (
            PICK,
            "residual",
            {"base": "bc", "env_kwargs": {"image_size": 32}},
            "keywords and wrappers",
        ),
        (
            PICK,
            "residual",
            {"base": "scripted", "env_kwargs": {"obs_mode": "pixels"}},
            "obs_mode=state",
        ),
        (AIM, "residual", {"base": "scripted"}, "There are scripts for"),
        (
            PICK,
            "residual",
            {"base": "bc", "agent_kwargs": {"demos_for": "replay"}},
            "needs --demos",
        ),
        ("CartPole-v1", "sac", {}, "Stable-Baselines3 refuses"),
        (PICK, "ppo", {"agent_kwargs": {"options": {"speed": 1}}}, "'speed'"),
    ],
)
def test_mistakes_name_their_fix(env_id, agent, options, message, askew):
    shutil.copytree(askew.with_name("demos"), "demos")
    with pytest.raises(UserError, match=message):
        train(env_id, agent, out="run", **options)
    assert not list(Path("run").glob("[!.]*")), "the corrected command needs the same --out"


def test_what_comes_from_another_task_is_pointed_out(capsys):
    collect(PICK, "scripted", episodes=1, env_kwargs={"obs_mode": "pixels"}, out="demos")
    train("manip/Push-v0", "bc", demos="demos", steps=1, out="bc", **QUICK)
    assert f"demonstrations are from {PICK}" in capsys.readouterr().err
    evaluate(PICK, "bc", checkpoint="bc", episodes=1)
    assert "trained on manip/Push-v0" in capsys.readouterr().err
    with pytest.raises(UserError, match=r"write --base \./bc"):
        train(PICK, "residual", base="bc", out="run")


def test_a_dapg_policy_file_plays_without_its_library(monkeypatch):
    for name in (
        "mjrl",
        "mjrl.policies",
        "mjrl.policies.gaussian_mlp",
        "mjrl.utils",
        "mjrl.utils.fc_network",
    ):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))

    def instance(module, name, parent):
        setattr(sys.modules[module], name, kind := type(name, (parent,), {"__module__": module}))
        return kind()

    policy = instance("mjrl.policies.gaussian_mlp", "MLP", object)
    policy.model = network = instance("mjrl.utils.fc_network", "FCNetwork", torch.nn.Module)
    network.fc_layers = torch.nn.ModuleList([torch.nn.Linear(46, 8), torch.nn.Linear(8, 26)])
    network.in_shift, network.in_scale = torch.rand(46), 1 + torch.rand(46)
    network.out_shift, network.out_scale = torch.rand(26), torch.rand(26)
    Path("hammer.pickle").write_bytes(pickle.dumps(policy, 3))
    monkeypatch.delitem(sys.modules, "mjrl.policies.gaussian_mlp")

    state, (first, last) = torch.rand(46), network.fc_layers
    expected = last(first((state - network.in_shift) / network.in_scale).tanh())
    expected = (expected * network.out_scale + network.out_shift).detach().numpy()
    assert DapgPolicy(Path("hammer.pickle"))(state.numpy()) == pytest.approx(expected, abs=1e-5)
    run = evaluate("adroit/Hammer-v0", "scripted", checkpoint="hammer.pickle", episodes=1)
    assert run.summary["outcomes"] == {"time_limit": 1}
    short = {"env_kwargs": {"max_episode_steps": 5, "reward": "dense"}, "eval_every": 2}
    train(
        "adroit/Hammer-v0", "residual", base="hammer.pickle", steps=2, out="run", **short, **QUICK
    )
    base = evaluate(
        "adroit/Hammer-v0",
        "scripted",
        checkpoint="hammer.pickle",
        episodes=1,
        env_kwargs=short["env_kwargs"],
    )
    Path("hammer.pickle").rename("moved.pickle")
    run = evaluate("adroit/Hammer-v0", "residual", checkpoint="run", episodes=1)
    assert run.summary["privileged"]
    assert run.summary["mean_return"] == pytest.approx(base.summary["mean_return"], abs=1e-5)
    Path("moved.pickle").rename("hammer.pickle")
    with pytest.raises(UserError, match="for another env"):
        evaluate("adroit/Pen-v0", "scripted", checkpoint="hammer.pickle")
    with pytest.raises(UserError, match="give a DAPG policy file"):
        evaluate("adroit/Pen-v0", "scripted")
    Path("list.pickle").write_bytes(pickle.dumps([1]))
    with pytest.raises(UserError, match="not a DAPG policy"):
        evaluate("adroit/Pen-v0", "scripted", checkpoint="list.pickle")
