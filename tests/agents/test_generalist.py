import dataclasses

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents import TrainingData
from agents.checkpoints import Checkpoint
from agents.puzzle.rankers.generalist import scenes, shipped, tracks
from agents.puzzle.rankers.generalist.agent import Generalist
from agents.puzzle.rankers.generalist.pairs import pair_logits
from agents.puzzle.rankers.layout import layout_of
from agents.puzzle.rankers.ranker import Ranker
from envs import UserError
from envs.phyre import Body, Task, load_task, outcomes, rollout, standard_actions
from envs.phyre.actions import from_pixels
from envs.phyre.observations import scene_of
from runners import evaluate
from runners.training import train

WITHIN, CROSS = "phyre/BallWithin-v0", "phyre/BallCross-v0"
ALONE = {"generated": 1}


def track_of(task, action):
    motion = rollout(task, action)
    return tracks.track_of(motion.rasters()[tracks.SECONDS]), motion.poses[tracks.SECONDS]


@given(st.integers(20, 100), st.integers(60, 200), st.integers(5, 15))
def test_a_track_follows_the_balls_and_measures_the_gap_to_the_goal(x, y, radius):
    wall = Body.box(200, 128, 8, 256)
    task = Task("fall", [Body.ball(x, y, radius, dynamic=True), wall], (0, 1))
    track, poses = track_of(task, from_pixels(np.array([[[150.5, 220.5, 10.5]]]))[0])
    for column, body in ((tracks.GREEN, 0), (tracks.RED, -1)):
        assert np.allclose(track[:, column], poses[:, body, :2] @ (1, 1j), atol=0.4)
    assert np.allclose(track[:, tracks.TO_GOAL], 196 - x - radius, atol=2)
    assert not track[:, [tracks.BLUE, tracks.GRAY]].any()
    assert abs(track[:, tracks.GREEN_AXIS]).max() < 0.15


@pytest.mark.parametrize("stride", [10, 20, 60])
def test_any_stride_within_a_second_gives_the_same_track(stride):
    task, action = load_task("00004:139"), [0.9, 0.9, 0.1]
    env = gymnasium.make(WITHIN, tasks=task, frame_stride=stride, frame_keys=["frames"])
    env.reset(seed=0)
    assert np.array_equal(tracks.track_in(env.step(action)[4]), track_of(task, action)[0])


@torch.inference_mode()
def test_evidence_read_one_failure_at_a_time_adds_up_to_that_of_all():
    network, task = shipped.shipped_network(torch.device("cpu")), load_task("00004:139")
    actions = standard_actions(40)
    failed = np.flatnonzero(outcomes(task, actions) == -1)[:5]
    seen = np.array([[track_of(task, action)[0] for action in actions[failed]]])
    balls = network.read([layout_of(scene_of(task))], actions[None])
    at_once = network.evidence(balls, network.watch(balls.only(failed), seen))
    for count in range(1, 6):
        so_far = network.watch(balls.only(failed[:count]), seen[:, :count])
        latest = network.evidence(balls, so_far.latest())
        assert torch.allclose(latest, at_once[:, :, count - 1 : count], rtol=1e-3, atol=1e-4)


def test_the_shipped_network_has_seen_only_generated_tasks():
    trained_on = Checkpoint(shipped.PATH).config["trained_on"]
    names = [*trained_on["cases"], *trained_on.get("opened", ())]
    assert names
    assert all(name.startswith("random:") for name in names)


def test_alone_it_needs_no_checkpoint_plays_any_fold_from_pixels_and_is_marked():
    options = {"fold": 7, "episodes": 12, "diagnose": 1, "env_kwargs": {"protocol": "paper"}}
    run = evaluate(WITHIN, "ranker", agent_kwargs=ALONE, **options)
    assert run.summary["auccess"] > evaluate(WITHIN, "sweep", **options).summary["auccess"] + 0.25
    assert run.summary["extra_data"]
    assert not run.summary["seen_in_training"]
    assert "first_diagnostics_error" not in run.summary
    assert run.config["env_kwargs"]["frame_stride"] == 60
    assert "frame_stride" not in run.config["incidental"]


def test_a_checkpoint_does_not_ask_for_frames_that_its_evaluation_will_not_read():
    settings = {"labels": 10, "width": 8, "members": 1, "variations": 0}
    train(
        CROSS,
        "ranker",
        steps=1,
        env_kwargs={"tasks": "00004:139"},
        agent_kwargs=settings,
        out="run",
    )
    options = {"checkpoint": "run", "episodes": 1, "diagnose": 0, "env_kwargs": {"max_attempts": 2}}
    for feedback, stride in ((True, 60), (False, 0)):
        run = evaluate(CROSS, "ranker", agent_kwargs={"feedback": feedback}, **options)
        assert run.config["env_kwargs"]["frame_stride"] == stride


def test_a_run_resumes_with_a_setting_typed_as_a_whole_number():
    options = {"pretrained": True, "episodes": 1, "diagnose": 0, "out": "run", "resume": True}
    first, again = (
        evaluate(CROSS, "ranker", agent_kwargs={"generated": g}, **options) for g in (0.0, 0)
    )
    assert again.summary == first.summary


def test_a_ranker_without_it_is_not_marked_and_asks_for_no_frames():
    run = evaluate(CROSS, "ranker", pretrained=True, agent_kwargs={"generated": 0}, episodes=1)
    assert "extra_data" not in run.summary
    assert run.config["env_kwargs"]["frame_stride"] == 0


def test_with_no_frames_it_says_so_and_plays_on(capsys):
    env_kwargs = {"tasks": "00023:008", "frame_stride": 0, "max_attempts": 5}
    run = evaluate(WITHIN, "ranker", agent_kwargs=ALONE, env_kwargs=env_kwargs, diagnose=0)
    assert run.episodes[0]["attempts"] > 1
    assert "error" not in run.summary["outcomes"]
    assert "feedback has no effect without frames" in capsys.readouterr().err


def test_logits_are_mixed_by_the_share():
    env = gymnasium.make(CROSS)
    own = Ranker(env.observation_space, env.action_space, width=8)
    question = env.reset(seed=0)[0], standard_actions(30)
    logits = {}
    for share in (0, 0.25, 1):
        (agent := dataclasses.replace(own, generated=share)).network = own.network
        logits[share] = agent.score_actions(*question)
    assert not np.allclose(logits[0], logits[1], atol=0.1)
    assert np.allclose(logits[0.25], 0.75 * logits[0] + 0.25 * logits[1], atol=1e-4)


def test_what_it_cannot_do_is_refused():
    with pytest.raises(UserError, match="one ball"):
        evaluate("phyre/TwoBallsWithin-v0", "ranker", agent_kwargs=ALONE)
    with pytest.raises(UserError, match="nothing to train"):
        train(WITHIN, "ranker", agent_kwargs=ALONE, out="run")
    with pytest.raises(UserError, match="--pretrained"):
        evaluate(WITHIN, "ranker", agent_kwargs={"generated": 0.5})


@pytest.mark.slow
def test_it_learns_from_generated_scenes_whose_tracked_actions_all_fail(monkeypatch):
    monkeypatch.setattr(scenes, "PER_FILE", 10)
    base, logged = Checkpoint.pretrained("ranker", WITHIN, 0).path, []
    env = gymnasium.make(WITHIN)
    agent = Generalist(env.observation_space, env.action_space, scenes=20, width=32, batch_scenes=8)

    def watch(step, figures):
        logged.append(figures["loss"])
        assert not any(own.labels.solved[: scenes.TRACKED].any() for own in agent.lessons)

    agent.fit(TrainingData(None, 0, 150, base=str(base)), watch)
    assert np.mean(logged[-8:]) < 0.7 * np.mean(logged[:8])


@pytest.mark.parametrize("name", ["00101:000", "00104:003", "00108:002"])
def test_the_score_of_two_balls_depends_on_no_order_of_them_or_of_the_goals_bodies(name):
    task, actions = load_task(name), standard_actions(200, 2)
    env = gymnasium.make("phyre/TwoBallsCross-v0", tasks=name)
    settings = {"generated": 0.5, "feedback": False, "symmetric": True, "width": 8}
    agent = Ranker(env.observation_space, env.action_space, **settings)
    logits = agent.logits(layout_of(scene_of(task)), actions)
    if task.bodies[task.goal[1]].dynamic:
        task = Task(name, task.bodies, task.goal[::-1])
    swapped = agent.logits(layout_of(scene_of(task)), np.roll(actions, 3, 1))
    assert swapped == pytest.approx(logits, abs=1e-4)
    assert logits.std() > 0.5


def test_a_ball_for_each_body_beats_one_ball_for_both():
    def near_the_green_body(layouts, actions):
        distances = abs(255 * actions[..., 0] - layouts[0].bodies["center"][0].real)
        return torch.tensor(-distances / 4)

    task = Task("pair", [Body.ball(x, 8, 8, dynamic=True) for x in (100, 116)], (0, 1))
    each, both = pair_logits(
        near_the_green_body,
        layout_of(scene_of(task)),
        from_pixels(np.array([[[90, 99, 5], [126, 99, 5]], [[108, 99, 5], [250, 99, 5]]])),
    )
    assert each > both + 5


@pytest.mark.slow
def test_it_places_two_balls_with_no_checkpoint():
    options = {"env": "phyre/TwoBallsCross-v0", "split": "dev", "episodes": 40, "diagnose": 0}
    run = evaluate(agent="ranker", agent_kwargs=ALONE | {"feedback": False}, **options)
    assert run.summary["auccess"] > evaluate(agent="sweep", **options).summary["auccess"] + 0.1
