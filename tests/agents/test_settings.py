"""A setting that a learner accepts changes what it learns, or the learner says that it does not."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from agents import TrainingData
from agents.control.sb3.drq import DrQ
from agents.control.sb3.recurrent_ppo import RecurrentPpo
from agents.control.sb3.sac import Sac
from agents.registry import default_settings
from envs import UserError
from runners import collect_demos, train_agent

IMAGE, VECTOR = spaces.Box(0, 255, (8, 8, 3), np.uint8), spaces.Box(-1, 1, (6,))
BOTH = spaces.Dict(image=IMAGE, arm=VECTOR)
SHARED = {"width": 5, "learning_rate": 0.1, "gamma": 0.5, "batch_size": 2, "envs": 2}
SHARED |= {"anneal": True, "horizon": 2, "normalize": False}
OFF_POLICY = SHARED | {"update_every": 3, "n_steps": 2, "entropy": 0.5, "auto_entropy": False}
OFF_POLICY |= {"learning_starts": 5, "buffer_size": 3}
SMALL = {"width": 4, "batch_size": 4}


class Draws(gymnasium.Env):
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, space):
        self.observation_space = space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed or 0)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action[0]), False, False, {}


def learned(kind, space, on_progress=None, **settings):
    usual = {"rollout": 4} if kind is RecurrentPpo else {"learning_starts": 3}
    agent = kind(space, Draws.action_space, **SMALL | usual | settings)
    report = on_progress or (lambda *_: None)
    agent.fit(TrainingData(lambda: Draws(space), 0, 8), lambda *args: report(agent, *args))
    return b"".join(weight.detach().numpy().tobytes() for weight in agent.policy.parameters())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "space", "changes"),
    [
        (Sac, VECTOR, OFF_POLICY | {"points": [0, 1], "options": {"tau": 0.5}}),
        (
            DrQ,
            IMAGE,
            OFF_POLICY
            | {"shift": 0, "views": 2, "channels": 4, "features": 3}
            | {"options": {"target_update_interval": 2}},
        ),
        (
            RecurrentPpo,
            VECTOR,
            SHARED | {"rollout": 8, "memory": 3, "points": [0, 1], "options": {"n_epochs": 1}},
        ),
    ],
)
def test_every_setting_changes_the_weights(kind, space, changes):
    untried = default_settings(kind).keys() - changes.keys()
    assert untried <= {"device", "points"}  # drq refuses points, which need a flat observation
    usual = learned(kind, space)
    assert learned(kind, space) == usual
    changes = {k: v for k, v in changes.items() if k != "normalize" or space is not IMAGE}
    assert [k for k, v in changes.items() if learned(kind, space, **{k: v}) == usual] == []


def test_drq_anneals_each_of_its_optimisers():
    rates = {}

    def note(agent, step, _):
        model = agent._model
        optimizers = model.actor.optimizer, model.critic.optimizer, model.ent_coef_optimizer
        rates[step] = [optimizer.param_groups[0]["lr"] for optimizer in optimizers]

    learned(DrQ, BOTH, note, anneal=True, learning_rate=0.08)
    assert rates[7] == pytest.approx([0.02] * 3)  # its last update came after step 6 of 8


@pytest.mark.parametrize(("envs", "update_every"), [(4, 6), (6, 4), (16, 8), (1, 3)])
def test_update_every_holds_for_any_number_of_envs(envs, update_every):
    agent = Sac(VECTOR, Draws.action_space, envs=envs, update_every=update_every)
    settings = agent.settings(VECTOR, training=True)
    assert envs * settings["train_freq"] == update_every * settings["gradient_steps"]


def test_a_setting_that_can_have_no_effect_is_pointed_out(capsys):
    learned(DrQ, BOTH, n_steps=3, anneal=True, options={"learning_rate": 0.1})
    collect_demos("Pendulum-v1", "random", episodes=1, out="demos")
    options = {"steps": 1, "workers": 1, "eval_episodes": 1, "agent_kwargs": {"signals": False}}
    train_agent("Pendulum-v1", "bc", demos="demos", out="run", **options)
    warnings = capsys.readouterr().err
    assert "n_steps has no effect" in warnings
    assert "options replaces the algorithm's learning_rate" in warnings
    assert "signals has no effect" in warnings
    with pytest.raises(UserError, match="use_sde"):
        learned(DrQ, IMAGE, options={"use_sde": True})


def test_recurrent_ppo_refuses_a_last_minibatch_of_one_step():
    with pytest.raises(UserError, match="minibatch of one step"):
        learned(RecurrentPpo, VECTOR, rollout=5)


def test_sac_saves_and_resumes_a_buffer_that_optimises_memory(tmp_path):
    options = {"optimize_memory_usage": True}
    options |= {"replay_buffer_kwargs": {"handle_timeout_termination": False}}
    buffers = []

    def save(agent, step, _):
        if step == 6:
            agent.save(tmp_path)
            buffers.append(agent._model.replay_buffer.observations[:5].copy())

    learned(Sac, VECTOR, save, options=options)
    agent = Sac(VECTOR, Draws.action_space, **SMALL, learning_starts=3, options=options)
    agent.load(tmp_path)
    agent.fit(
        TrainingData(lambda: Draws(VECTOR), 0, 8, start=6),
        lambda *_: buffers.append(agent._model.replay_buffer.observations[:5].copy()),
    )
    assert np.array_equal(buffers[0], buffers[-1])
