"""What matters on a GPU, as far as a machine with none can tell. `meta` stands in for one."""

import gymnasium
import numpy as np
import pytest
import torch

from agents import TrainingData, networks
from agents.checkpoints import Checkpoint
from agents.control import ResidualEnv
from agents.puzzle.rankers.generalist import agent as generalist
from runners import evaluate
from runners.training import train
from tests.agents.test_rankers import WITHIN

PICK = "manip/Pick-v0"
CPU = {"device": "cpu"}


@pytest.fixture
def unusable_gpu(monkeypatch):
    """A network that is left to `auto` can give no result."""
    monkeypatch.setattr(
        networks, "find_device", lambda name: torch.device("meta" if name == "auto" else name)
    )


@pytest.mark.usefixtures("unusable_gpu")
def test_a_residuals_base_is_on_the_residuals_device():
    options = {"steps": 2, "workers": 1, "eval_episodes": 1, "agent_kwargs": CPU}
    train(PICK, "residual", base="bc", out="run", **options)
    run = evaluate(PICK, "residual", checkpoint="run", episodes=1, agent_kwargs=CPU)
    assert run.summary["success_rate"] == 1


@pytest.mark.usefixtures("unusable_gpu")
def test_a_residual_env_puts_its_base_on_the_given_device():
    env = ResidualEnv(gymnasium.make(PICK, obs_mode="pixels"), "bc", **CPU)
    assert np.isfinite(env.reset(seed=0)[0]).all()


@pytest.mark.usefixtures("unusable_gpu")
def test_the_generalists_base_is_on_the_generalists_device(monkeypatch):
    env, logits = gymnasium.make(WITHIN), []
    agent = generalist.Generalist(env.observation_space, env.action_space, width=8, **CPU)

    def generate(count, score, digest):
        logits.extend(score(agent.encode(env.reset(seed=0)[0]), np.full((1, 3), 0.5)))
        return []

    monkeypatch.setattr(generalist, "generated_scenes", generate)
    agent.gather(
        TrainingData(None, 0, 1, base=str(Checkpoint.pretrained("ranker", WITHIN, 0).path))
    )
    assert np.isfinite(logits).tolist() == [True]
