import json

import gymnasium
import numpy as np
import pytest

from agents import Agent, TrainingData
from agents.puzzle import PuzzleAgent
from agents.puzzle.finite_diff import FiniteDifference
from agents.puzzle.memory import Memory
from envs import UserError
from envs.phyre import OutcomeTable, outcomes, standard_actions
from envs.phyre.data import catalog
from envs.phyre.data.folds import load_fold
from runners import evaluate
from runners.plan.planner import plan_folds
from runners.plan.request import EvalRequest

WITHIN, CROSS = "phyre/BallWithin-v0", "phyre/BallCross-v0"


def score(env, agent, **options):
    summary = evaluate(env, agent, **options).summary
    assert "error" not in summary["outcomes"]
    return summary["auccess"]


@pytest.mark.slow
def test_sweep_gets_the_official_rand_score():
    assert score(WITHIN, "sweep", workers=2) == pytest.approx(0.1344, abs=5e-5)


@pytest.mark.parametrize(("split", "learns_from"), [("test", "trainval"), ("dev", "train")])
@pytest.mark.parametrize("agent", ["kde", "finite-diff", "memory"])
def test_nothing_about_an_evaluated_task_reaches_fit(monkeypatch, agent, split, learns_from):
    """Every solution and every label comes through these two functions."""
    opened = set()

    def solutions(task, balls, original=catalog.published_solutions):
        opened.add(task.id)
        return original(task, balls)

    def statuses(self, task_id, count, threads=None):
        opened.add(task_id)
        return np.ones(count, np.int8)

    monkeypatch.setattr(catalog, "published_solutions", solutions)
    monkeypatch.setattr(OutcomeTable, "statuses", statuses)
    score(WITHIN, agent, fold=3, split=split, episodes=2)
    assert opened == set(getattr(load_fold("ball_within_template", 3), learns_from))


def test_only_a_privileged_agent_is_handed_the_env():
    handed = []

    class Spy(Agent):
        def act(self, observation):
            handed.append(hasattr(self, "env"))
            return [0.5, 0.9, 0]

    for privileged in (False, True):
        Spy.privileged = privileged
        evaluate(WITHIN, Spy, episodes=1, env_kwargs={"max_attempts": 1})
    assert handed == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "margin"), [(CROSS, 0.28), ("phyre/TwoBallsWithin-v0", 0.65), ("phyre/Tools-v0", 0.03)]
)
def test_kde_beats_the_sweep(env, margin):
    options = {"episodes": 60, "split": "dev", "workers": 2}
    assert score(env, "kde", **options) > score(env, "sweep", **options) + margin


@pytest.mark.slow
def test_finite_differences_beat_their_sampler_on_unseen_templates():
    climbing, sampling = (score(CROSS, agent, workers=2) for agent in ("finite-diff", "kde"))
    assert climbing > sampling
    assert (climbing, sampling) == pytest.approx((0.451, 0.436), abs=0.005)


@pytest.mark.parametrize("update", ["basic", "ars"])
def test_a_climb_goes_uphill(shelf, update):
    env, peak = gymnasium.make(WITHIN, tasks=shelf), np.array([0.75, 0.7, 0.4])
    agent, gains = FiniteDifference(env.observation_space, env.action_space, update=update), []
    random = np.random.default_rng(0)
    for _ in range(50):
        start, offsets = random.random(3), random.normal(0, 0.02, (4, 3))
        probes = start + offsets[:, None] * np.array([1, -1])[:, None]
        move = agent._move(offsets, -np.linalg.norm(probes - peak, axis=-1))
        gains.append(move @ (peak - start))
    assert min(gains) > 0


@pytest.mark.usefixtures("empty_tables")
def test_memory_first_tries_what_solved_the_training_tasks():
    tasks = catalog.task_ids("ball")[:10]
    env = gymnasium.make(WITHIN, tasks=tasks)
    agent = Memory(env.observation_space, env.action_space, actions=200)
    agent.fit(TrainingData(lambda: env, 0), None)
    observation, info = env.reset(seed=0)
    agent.reset(seed=0, info=info)
    tried = [agent.act(observation) for _ in range(200)]
    wins = sum(outcomes(task, tried) == 1 for task in tasks)
    assert wins[0] == wins.max() > 0
    assert np.count_nonzero(wins[: np.count_nonzero(wins)]) == np.count_nonzero(wins)
    assert sorted(map(tuple, tried)) == sorted(map(tuple, standard_actions(200)))


@pytest.mark.parametrize("published", [True, False])
def test_the_oracle_needs_one_attempt(published):
    assert score(WITHIN, "oracle", episodes=10, agent_kwargs={"published": published}) == 1


def played(agent, env=WITHIN, **keywords):
    options = {"tasks": "00000:000", "max_attempts": 5, **keywords}
    run = evaluate(env, agent, env_kwargs=options, log_steps=["action"], diagnose=0)
    assert "error" not in run.summary["outcomes"]
    return np.array(json.loads((run.path / run.episodes[0]["step_log"]).read_text())["action"])


@pytest.mark.parametrize("protocol", ["full", "paper"])
def test_the_object_prior_keeps_listed_actions_in_line_with_a_dynamic_body(protocol):
    spans = [body.bounds for body in catalog.load_task("00000:000").bodies]
    listed = standard_actions(200)
    kept = [a for a in listed if any(s.left - 5 <= 255 * a[0] <= s.right + 5 for s in spans)]
    actions = played("object-prior", protocol=protocol)
    assert len(kept) < 100
    np.testing.assert_array_equal(actions, kept[: len(actions)])


@pytest.mark.parametrize("parent", [object, Agent, PuzzleAgent])
def test_a_class_that_only_scores_actions_ranks_the_standard_list(parent):
    class Highest(parent):
        candidates = 300

        def score_actions(self, observation, actions):
            return actions[:, 1]

    actions, listed = played(Highest), standard_actions(300)
    np.testing.assert_array_equal(actions, listed[np.argsort(-listed[:, 1])][: len(actions)])
    with pytest.raises(UserError, match="PHYRE only"):
        evaluate("CartPole-v1", Highest)


@pytest.mark.parametrize(
    ("agent", "name", "env", "length"),
    [("dqn", "candidates", CROSS, 1000), ("memory", "actions", "phyre/TwoBallsWithin-v0", 100_000)],
)
def test_the_papers_list_length_depends_on_the_setup(agent, name, env, length):
    (plan,) = plan_folds(EvalRequest(env, agent, agent_kwargs={name: "paper"}))
    assert plan.agent.settings[name] == length
    with pytest.raises(UserError, match="Give a number"):
        evaluate("phyre/Tools-v0", agent, agent_kwargs={name: "paper"})
