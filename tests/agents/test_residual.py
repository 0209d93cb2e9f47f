import json
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from agents import TrainingData, registry
from agents.checkpoints import Checkpoint
from agents.control.residual.agent import Residual
from agents.control.residual.learners import AnchoredTD3, CautiousSAC
from agents.demonstrations import Demonstrations
from runners import evaluate
from runners.collection import collect
from runners.training import train

SMALL = {"width": 32, "batch_size": 64, "learning_starts": 100, "learning_rate": 3e-3}


class Walk(gymnasium.Env):
    """Get to 1 in 12 steps, which takes a mean action of 0.5. `pay` scales a reward for progress."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, pay=0.0):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([self.np_random.uniform(-0.02, 0.02), 0], np.float32)
        return self.state, {}

    def step(self, action):
        self.state = self.state + np.array([action[0] / 6, 1], np.float32)
        success = bool(self.state[0] >= 1)
        reward = self.pay * float(action[0]) if self.pay else float(success)
        return self.state, reward, False, False, {"is_success": success}


class Steady:
    def __init__(self, speed: float = 0.7):
        self.speed = speed

    def act(self, observation):
        return np.array([self.speed], np.float32)


WALK = "Walk-v0"
gymnasium.register(WALK, f"{__name__}:Walk", max_episode_steps=12)


def dev_rates(run):
    rows = map(json.loads, (run.path / "progress.jsonl").read_text().splitlines())
    return {row["step"]: row["dev/success_rate"] for row in rows if "dev/success_rate" in row}


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    return collect(WALK, Steady, episodes=4, workers=1, out=tmp_path_factory.mktemp("demos")).path


@pytest.fixture(scope="module", params=["bc", "flow"])
def base(request, demos, tmp_path_factory):
    options = {"steps": 150, "eval_every": 150, "eval_episodes": 1, "workers": 1}
    out, settings = tmp_path_factory.mktemp("base"), {"width": 16}
    return train(WALK, request.param, demos=demos, agent_kwargs=settings, out=out, **options).path


def test_residuals_on_bases_that_differ_only_by_seed_are_seeds_of_one_agent(demos):
    options = {"steps": 1, "eval_episodes": 1, "workers": 1}

    def recipe(seed, width):
        options["seed"], name = seed, f"{seed}-{width}"
        train(WALK, "bc", demos=demos, agent_kwargs={"width": width}, out=f"b{name}", **options)
        train(WALK, "residual", base=f"b{name}", agent_kwargs=SMALL, out=name, **options)
        return json.loads(Path(name, "checkpoints/best/config.json").read_text())["recipe"]

    assert recipe(0, 8) == recipe(1, 8) != recipe(1, 16)


def test_the_base_stays_the_best_where_training_only_does_harm(base):
    settings = SMALL | {"learning_starts": 10, "scale": 2, "until_success": False}
    options = {"steps": 120, "eval_every": 120, "eval_episodes": 4, "workers": 1}
    backwards = {"pay": -1}
    run = train(
        WALK,
        "residual",
        base=base,
        agent_kwargs=settings,
        env_kwargs=backwards,
        out="run",
        **options,
    )
    assert dev_rates(run) == {0: 1, 120: 0}
    assert Checkpoint("run").step == 0
    assert evaluate(WALK, "residual", checkpoint="run", episodes=4).summary["success_rate"] == 1


def test_a_run_that_is_cut_off_after_its_base_evaluates_that_once(base, monkeypatch):
    options = {"base": base, "steps": 2, "eval_every": 2, "eval_episodes": 1, "workers": 1}
    with monkeypatch.context() as patch:
        patch.setattr(AnchoredTD3, "learn", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            train(WALK, "residual", out="run", **options)
    train(WALK, "residual", out="run", resume=True, **options)
    assert Path("run/progress.jsonl").read_text().count("dev/success_rate") == 2


def test_a_run_resumes_with_a_setting_that_is_no_longer_tuned(base, monkeypatch):
    options = {"base": base, "steps": 2, "eval_every": 2, "eval_episodes": 1, "workers": 1}
    with monkeypatch.context() as patch:
        patch.setattr(AnchoredTD3, "learn", Mock(side_effect=KeyboardInterrupt))
        patch.setattr(registry, "tuned_settings", lambda *_: {"entropy": 0, "horizon": 7})
        with pytest.raises(KeyboardInterrupt):
            train(WALK, "residual", out="run", **options)
    train(WALK, "residual", out="run", resume=True, **options)
    settings = Checkpoint("run/checkpoints/last").config["agent_kwargs"]
    assert (settings["horizon"], settings["hold"]) == (7, 1)


def fitted(steps, pay=0.0, demos=None, look=lambda agent: None, **settings):
    env, td3 = gymnasium.make(WALK, pay=pay), {"entropy": 0, "layer_norm": True, "update_every": 1}
    agent = Residual(env.observation_space, env.action_space, **SMALL | td3 | settings)
    data = TrainingData(
        lambda **kwargs: gymnasium.make(WALK, pay=pay, **kwargs),
        0,
        steps,
        demos=demos,
        base=Steady(0.45),
    )
    agent.fit(data, lambda step, _: step == 1 and look(agent))
    return agent


def first_action(agent):
    agent.reset(seed=0, info={})
    return agent.act(np.zeros(2, np.float32))[0]


@pytest.mark.slow
@pytest.mark.parametrize("pay", [0, 1e-2, 1])
def test_it_learns_from_a_sparse_reward_or_a_dense_one_of_any_size(pay):
    agent = fitted(700, pay, scale=0.3, hold=4, exploration=0.5, until_success=not pay)
    assert first_action(agent) > 0.6


def test_a_heavy_anchor_holds_it_to_its_base():
    free, held = (fitted(120, 1, learning_starts=20, anchor=anchor) for anchor in (0, 1000))
    assert first_action(free) > 0.6
    assert first_action(held) == pytest.approx(0.45, abs=0.03)


def test_demonstrations_enter_the_buffer_as_held_residuals_with_this_envs_reward(demos):
    found = []

    def look(agent):
        buffer = agent._model.replay_buffer
        columns = buffer.actions[..., 0], buffer.rewards, buffer.dones
        found.extend(column[: buffer.size(), 0] for column in columns)

    settings = {"demos_for": "replay", "hold": 4, "scale": 0.5}
    fitted(1, 10, Demonstrations(demos), look, **settings)
    residuals, rewards, ends = found
    assert residuals == pytest.approx([0.5] * 12)  # each succeeds on its ninth step
    assert rewards == pytest.approx([28, 28, 7] * 4)
    assert ends.tolist() == [0, 0, 1] * 4
    fitted(1, 10, Demonstrations(demos), look, reward="success", **settings)
    assert found[4].tolist() == [0, 0, 1] * 4


@pytest.mark.parametrize(
    ("settings", "algorithm"),
    [
        ({}, AnchoredTD3),
        ({"entropy": 0.01}, CautiousSAC),
        ({"auto_entropy": True}, CautiousSAC),
        ({"options": {"ent_coef": 0.1}}, CautiousSAC),
    ],
)
def test_asking_for_entropy_brings_sac(settings, algorithm):
    models = []
    fitted(4, look=lambda agent: models.append(agent._model), learning_starts=1, **settings)
    assert type(models[0]) is algorithm
    assert models[0]._n_updates == 3
