import dataclasses

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents import TrainingData, registry
from agents.checkpoints import PRETRAINED, Checkpoint
from agents.puzzle.landmarks import landmarks_of
from agents.puzzle.perception.scene import perceive
from agents.puzzle.rankers import labels, ranker, variations
from agents.puzzle.rankers.layout import describe_balls, layout_of
from agents.puzzle.rankers.search import keys_of, mutate, refine
from agents.puzzle.solutions import SolutionBank, gather_solutions
from agents.registry import find_agent
from envs import UserError
from envs.phyre import NO_BALL, Body, Task, load_task, outcomes, standard_actions
from envs.phyre.actions import are_valid, from_pixels, to_balls
from envs.phyre.data import catalog
from envs.phyre.data.folds import load_fold
from envs.phyre.geometry import obstacles_of
from envs.phyre.observations import encode_pixels, scene_of
from runners import evaluate
from runners.training import train
from tests.runners.toys import results

WITHIN, CROSS = "phyre/BallWithin-v0", "phyre/BallCross-v0"
SHIPPED = sorted(PRETRAINED.glob("*/phyre-*/"))
QUICK = {"labels": 100, "batch_scenes": 8, "batch_actions": 16, "candidates": 1000}

ball_tasks = st.integers(0, 2499).map(lambda index: load_task(catalog.task_ids("ball")[index]))
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def template(name, tier="ball"):
    return [task for task in catalog.task_ids(tier) if task.startswith(name)]


def fitted(name, tasks, steps, env_id=WITHIN, **settings):
    kind = find_agent(name)
    env = gymnasium.make(env_id, tasks=tasks, **kind.env_kwargs)
    torch.manual_seed(0)
    agent = kind(env.observation_space, env.action_space, **QUICK | settings)
    agent.fit(TrainingData(lambda: env, 0, steps), lambda step, figures: None)
    return agent, env


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ranker", "dqn", "forward", "rpin"])
def test_a_ranker_learns_and_loads_exactly_as_it_was_saved(name, tmp_path):
    tasks = template("00015")
    agent, env = fitted(name, tasks[::2], 200)
    held_out = {"env_kwargs": {"tasks": tasks[1::4]}, "diagnose": 0}
    learned = evaluate(WITHIN, agent, **held_out).summary["auccess"]
    assert learned > evaluate(WITHIN, "sweep", **held_out).summary["auccess"] + 0.3

    agent.save(tmp_path)
    (loaded := dataclasses.replace(agent)).load(tmp_path)
    question = env.reset(seed=0)[0], standard_actions(50)
    assert np.array_equal(loaded.score_actions(*question), agent.score_actions(*question))


@pytest.mark.parametrize("name", ["ranker", "dqn", "forward", "rpin"])
def test_a_ranker_serves_two_balls(name):
    tasks = template("00100", "two_balls")[:2]
    agent, _ = fitted(name, tasks, 2, "phyre/TwoBallsWithin-v0")
    options = {"tasks": tasks[0], "max_attempts": 3}
    run = evaluate("phyre/TwoBallsWithin-v0", agent, env_kwargs=options, diagnose=0)
    assert run.episodes[0]["attempts"] > 0


@pytest.mark.slow
def test_the_papers_dqn_is_a_resnet_18():
    agent, _ = fitted("dqn", template("00015")[:1], 1, size="paper", batch_scenes=2)
    weights = sum(weight.numel() for weight in agent.network.resnet.parameters())
    assert weights == 11_176_512 + 2 * 64 * 7 * 7  # two more colours than RGB


@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_a_resumed_training_gives_the_same_weights(optimizer, monkeypatch):
    monkeypatch.setattr(ranker, "_MINING_STARTS", 0)
    monkeypatch.setattr(ranker, "_MINING_PERIOD", 4)
    options = {
        "env_kwargs": {"tasks": template("00015")[:12]},
        "agent_kwargs": QUICK | {"width": 16, "variations": 1, "optimizer": optimizer},
        **{"steps": 15, "eval_every": 6, "workers": 1},
    }
    whole = train(WITHIN, "ranker", out="whole", **options)

    def interrupted(self, step, random, original=ranker.Ranker.lessons_for):
        if step == 9:
            raise KeyboardInterrupt
        return original(self, step, random)

    with monkeypatch.context() as patch:
        patch.setattr(ranker.Ranker, "lessons_for", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(WITHIN, "ranker", out="cut", **options)
    assert Checkpoint("cut").config["step"] == 6
    resumed = train(WITHIN, "ranker", out="cut", resume=True, **options)
    assert Checkpoint(resumed.path).digest == Checkpoint(whole.path).digest


def test_a_training_resumes_after_its_settings_were_tuned_anew(monkeypatch):
    options = {"agent_kwargs": QUICK, "steps": 2, "out": "run", "resume": True}
    options["env_kwargs"] = {"tasks": template("00015")[:2]}
    for tuned in ({"width": 8}, {"width": 16, "spread": 1.5}):
        monkeypatch.setattr(registry, "tuned_settings", lambda *_, tuned=tuned: tuned)
        run = train(WITHIN, "ranker", **options)
        settings = Checkpoint(run.path).config["agent_kwargs"]
        assert (settings["width"], settings["spread"]) == (8, 3)
    with pytest.raises(UserError, match="width was 8"):
        train(WITHIN, "ranker", **options | {"agent_kwargs": QUICK | {"width": 16}})


@pytest.mark.slow
def test_only_training_tasks_are_labelled_or_varied(monkeypatch):
    simulated = set()

    def spy(task, actions, threads):
        simulated.add(task.id)
        return -np.ones(len(actions))

    monkeypatch.setattr(labels, "outcomes", spy)
    monkeypatch.setattr(labels, "cached", lambda kind, name, compute: compute())
    monkeypatch.setattr(ranker, "_MINING_STARTS", 0)
    settings = {"labels": 10, "width": 8, "candidates": 10, "refine": 0, "mining": 1}
    settings |= {"variations": 1, "members": 1}
    train(CROSS, "ranker", fold=1, steps=1, eval_episodes=1, agent_kwargs=settings, out="run")
    allowed = load_fold("ball_cross_template", 1).train
    assert simulated == set(allowed) == set(Checkpoint("run").config["trained_on"]["cases"])


def test_every_simulation_at_test_time_is_a_counted_attempt(monkeypatch):
    from envs.phyre.engines.fast import KernelEngine

    runs, original = [], KernelEngine.rollout

    def counted(self, task, balls, **options):
        runs.extend(balls)
        return original(self, task, balls, **options)

    monkeypatch.setattr(KernelEngine, "rollout", counted)
    monkeypatch.delattr(KernelEngine, "statuses")
    run = evaluate(CROSS, "ranker", pretrained=True, episodes=5, diagnose=0)
    assert "error" not in run.summary["outcomes"]
    assert len(runs) == sum(episode["attempts"] for episode in run.episodes)


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(p, marks=() if p.name.endswith("BallWithin-v0-fold0") else pytest.mark.slow)
        for p in SHIPPED
    ],
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_shipped_checkpoint_is_small_plays_and_saw_no_test_task(path):
    config = Checkpoint(path).config
    assert sum(file.stat().st_size for file in path.iterdir()) < 1.5e6
    setup = gymnasium.spec(config["env"]).kwargs["setup"]
    assert config["trained_on"]["cases"] == list(load_fold(setup, config["fold"]).trainval)
    options = {"fold": config["fold"], "episodes": 10, "diagnose": 0}
    run = evaluate(config["env"], config["agent"], pretrained=True, **options)
    assert run.summary["auccess"] > evaluate(config["env"], "sweep", **options).summary["auccess"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "agent", "protocol", "settings", "published"),
    [
        (WITHIN, "ranker", "paper", {}, 0.906),
        (WITHIN, "ranker", "paper", {"recall": 0}, 0.863),
        (CROSS, "ranker", "paper", {}, 0.735),
        (WITHIN, "ranker", "full", {}, 0.914),
        (CROSS, "ranker", "full", {"generated": 0}, 0.669),
        (WITHIN, "dqn", "full", {}, 0.776),
        (WITHIN, "forward", "full", {}, 0.799),
        (WITHIN, "rpin", "paper", {}, 0.727),
        (WITHIN, "path-map", "paper", {}, 0.665),
        ("phyre/TwoBallsCross-v0", "ranker", "paper", {}, 0.423),
    ],
)
def test_a_shipped_ranker_gets_its_published_score_on_fold_0(
    env, agent, protocol, settings, published
):
    """Another CPU may round a logit differently, which changes a few episodes."""
    options = {"agent_kwargs": settings, "env_kwargs": {"protocol": protocol}}
    run = evaluate(env, agent, pretrained=True, workers=2, diagnose=0, **options)
    assert run.summary["auccess"] == pytest.approx(published, abs=0.007)


def test_a_training_task_with_no_room_for_a_ball_is_named():
    full = Task(
        "full", [Body.box(128, 1, 9, 2, dynamic=True), Body.box(128, 129, 256, 254)], (0, 1)
    )
    with pytest.raises(UserError, match="No ball fits into the task full"):
        fitted("ranker", full, 1)


def test_a_slow_learner_needs_a_checkpoint():
    with pytest.raises(UserError, match=r"--pretrained .* --checkpoint"):
        evaluate(WITHIN, "ranker")
    with pytest.raises(UserError, match=r"BallWithin-v0 fold 0, 1, 2"):
        evaluate(WITHIN, "ranker", pretrained=True, fold=7)
    with pytest.raises(UserError, match="another size"):
        evaluate(WITHIN, "ranker", pretrained=True, agent_kwargs={"width": 8})


@pytest.mark.slow
def test_online_learning_is_marked_and_helps_on_a_new_template():
    tasks = [task for task in load_fold("ball_cross_template", 0).test if task[:5] == "00015"][:40]
    options = {"pretrained": True, "diagnose": 0, "env_kwargs": {"tasks": tasks}}
    offline, online = (
        evaluate(CROSS, "ranker", agent_kwargs={"online": each, "generated": 0}, **options).summary
        for each in (False, True)
    )
    assert (offline["online"], online["online"]) == (False, True)
    assert online["auccess"] > offline["auccess"]


@pytest.mark.slow
def test_diagnostics_change_no_episode_and_draw_the_predictions():
    options = {"pretrained": True, "episodes": 2, "videos": 1}
    run = evaluate(WITHIN, "forward", **options)
    figures = run.summary["diagnostics"]
    assert 0 < figures["error_1s"] < figures["error_4s"]
    assert (run.path / run.episodes[0]["video"]).with_suffix(".png").exists()
    stripped = [{k: v for k, v in e.items() if k != "diagnostics"} for e in results(run)]
    assert stripped == results(evaluate(WITHIN, "forward", diagnose=0, **options))


def mirror_image(task):
    bodies = [
        dataclasses.replace(
            body,
            x=256 - body.x,
            angle=-body.angle,
            polygons=[[(-x, y) for x, y in polygon[::-1]] for polygon in body.polygons],
        )
        for body in task.bodies
    ]
    return Task(task.id, bodies, task.goal)


@given(ball_tasks)
def test_a_mirrored_scene_is_described_in_the_same_words(task):
    actions = standard_actions(60)
    balls = to_balls(actions[are_valid(obstacles_of(task), actions)].astype(float))[0]
    layouts = [layout_of(scene_of(each)) for each in (task, mirror_image(task))]
    both = np.array([balls, balls * (-1, 1, 1) + (256, 0, 0)]) + np.array([0.1, 0.1, 0])
    _, features, _ = describe_balls(layouts, from_pixels(both))
    assert np.isfinite(features).all()
    # Ties, such as a ball right above the green one, may be broken either way.
    assert np.isclose(features[0], features[1], atol=1e-3).mean() > 0.95
    assert np.allclose(layouts[0].tokens, layouts[1].tokens[::-1], atol=1e-3)


@given(st.floats(20, 236), st.floats(60, 200), st.floats(2, 20), st.floats(-0.5, 0.5))
def test_a_drop_ends_where_the_ball_meets_the_slope(x, height, radius, angle):
    ramp = Body.box(128, 20, 900, 2, angle=angle)
    y = 20 + (x - 128) * np.tan(angle) + (radius + 1) / np.cos(angle)
    task = Task("ramp", [Body(x, y + height, True, radius=radius), ramp], (0, 1))
    if y > radius + 0.1 and y + height < 230:
        green = layout_of(scene_of(task)).bodies[0]
        assert green["drop"] == pytest.approx(height, abs=0.1)
        assert green["slope"] == pytest.approx(-np.sin(angle), abs=0.01)


@given(ball_tasks, seeds)
def test_a_variation_keeps_the_goal_and_needs_a_ball(task, random):
    siblings = [load_task(other) for other in template(task.template)[:30]]
    for varied in (variations.disturb(task, random), variations.blend(task, siblings, random)):
        assert [varied.colors[i] for i in varied.goal] == [task.colors[i] for i in task.goal]
        assert outcomes(varied, [NO_BALL])[0] == -1


@given(seeds, st.integers(1, 2))
def test_refinement_climbs_and_repeats_nothing(random, balls):
    start, peak = standard_actions(100, balls), standard_actions(101, balls)[-1]

    def score(actions):
        return -100 * np.linalg.norm(actions - peak, axis=1)

    def is_valid(actions):
        return to_balls(actions.astype(float))[1]

    actions, logits = refine(start, score, is_valid, 4, 400, random)
    assert logits.max() > score(start[is_valid(start)]).max()
    assert len(set(keys_of(actions))) == len(actions)
    assert balls == 2 or to_balls(mutate(start, 200, random).astype(float))[1].all()


def test_one_checkpoint_plays_from_geometry_and_from_pixels():
    for protocol in ("full", "paper"):
        options = {"episodes": 25, "diagnose": 1, "env_kwargs": {"protocol": protocol}}
        summary = evaluate(WITHIN, "ranker", pretrained=True, **options).summary
        assert summary["auccess"] > 0.75
        assert "first_diagnostics_error" not in summary


def test_recall_finds_a_scenes_template_by_its_picture_and_none_for_a_strange_scene():
    tasks = [task for name in ("00004", "00007", "00023") for task in template(name)]
    bank = SolutionBank(gather_solutions(gymnasium.make(WITHIN, tasks=tasks[::2]).unwrapped))
    for task in map(load_task, tasks[1::50]):
        recalled = bank.from_similar_scenes(perceive(encode_pixels(task, 256)))
        named = bank.from_template(landmarks_of(scene_of(task)), task.template)
        distances = abs(recalled.points[:, None] - named.points).max((2, 3)).min(1)
        assert np.average(distances < 1, weights=recalled.weights) > 0.9
    assert bank.from_similar_scenes(scene_of(load_task("00020:007"))) is None
