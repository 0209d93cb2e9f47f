import dataclasses

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents import TrainingData
from agents.puzzle.path_map.agent import PathMap
from agents.puzzle.path_map.maps import DiscScores, true_maps
from envs import UserError
from envs.phyre import Body, Task, load_task
from envs.phyre.actions import from_pixels, to_pixels
from envs.phyre.data.catalog import published_solutions
from runners import evaluate
from tests.agents.test_rankers import WITHIN, template

DROP = Task(
    "drop", [Body.ball(18, 204, radius=8, dynamic=True), Body.ball(250, 250, radius=3)], (0, 1)
)


def fitted(tasks, steps, **settings):
    env = gymnasium.make(WITHIN, tasks=tasks, obs_mode="pixels")
    torch.manual_seed(0)
    agent = PathMap(env.observation_space, env.action_space, batch_scenes=4, **settings)
    agent.fit(TrainingData(lambda: env, 0, steps), lambda step, figures: None)
    return agent, env


def test_a_falling_body_leaves_a_stripe_and_solutions_are_averaged():
    actions = from_pixels(np.array([[[102, 102, 10]], [[202, 102, 10]]]) + 0.1)
    base, target, action, placement = true_maps(DROP, actions)
    assert list(np.flatnonzero(base[:, 4])) == list(range(53))
    assert not base[:, 8:].any()
    assert np.array_equal(base, target)
    assert set(action[:25, [25, 50]].ravel()) == {0.5}
    assert placement.sum() == pytest.approx(np.pi * 10**2 / 16, rel=0.03)


@given(st.integers(64, 200), st.integers(40, 200), st.integers(8, 30))
def test_the_ball_that_fits_its_own_placement_map_best_is_itself(x, y, radius):
    ball = np.array([[[x + 0.5, y + 0.5, radius]]])
    score = DiscScores(true_maps(DROP, from_pixels(ball))[-1])
    steps = np.stack(np.meshgrid(*[np.arange(-6, 7)] * 3), -1).reshape(-1, 1, 3)
    others = from_pixels(ball + steps)
    assert abs(to_pixels(others[score(others).argmax()]) - ball).max() <= 2


@pytest.mark.slow
def test_it_learns_and_loads_exactly_as_it_was_saved(tmp_path):
    tasks = template("00015")
    agent, env = fitted(tasks[::2], 400)
    held_out = {"env_kwargs": {"tasks": tasks[1::4], "protocol": "paper"}}
    learned = evaluate(WITHIN, agent, **held_out).summary["auccess"]
    assert learned > evaluate(WITHIN, "sweep", **held_out).summary["auccess"] + 0.3

    agent.save(tmp_path)
    (loaded := dataclasses.replace(agent)).load(tmp_path)
    observation = env.reset(seed=0)[0]
    assert np.array_equal(loaded.predict_maps(observation), agent.predict_maps(observation))


def test_the_papers_size_takes_a_step():
    agent, env = fitted(template("00015")[:1], 1, size="paper", optimizer="adam")
    assert agent.predict_maps(env.reset(seed=0)[0]).shape == (4, 64, 64)


def test_it_learns_from_a_tasks_present_solutions():
    task, weights = load_task(template("00015")[0]), []
    for action in published_solutions(task, 1)[:2]:
        own = Task("own", task.bodies, task.goal, solutions=[tuple(action)])
        weights.append(fitted(own, 1, learning_rate=0.5)[0].network["placement"].logits.weight)
    assert not torch.equal(*weights)


def test_what_it_cannot_play_or_learn_from_is_refused():
    env = gymnasium.make("phyre/TwoBallsWithin-v0", obs_mode="pixels")
    with pytest.raises(UserError, match="one ball"):
        PathMap(env.observation_space, env.action_space)
    with pytest.raises(UserError, match="no training task has one"):
        fitted(DROP, 1)
