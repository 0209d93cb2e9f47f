import math

import gymnasium
import numpy as np
import pytest

from envs import UserError
from envs.phyre import NO_BALL, load_task
from envs.phyre.data.catalog import task_ids
from envs.phyre.geometry import geometry_of
from envs.phyre.observations import decode_objects

MISS, OUTSIDE = np.array([0.9, 0.5, 0.1]), np.array([0.0, 0.5, 1.0])


@pytest.fixture
def make(shelf):
    def started(env_id="phyre/BallWithin-v0", **kwargs):
        env = gymnasium.make(env_id, tasks=shelf, **kwargs)
        env.reset(seed=0)
        return env

    return started


def test_success_ends_the_episode_and_only_valid_actions_count(make, knock):
    env = make()
    steps = [env.step(action) for action in (MISS, OUTSIDE, NO_BALL, knock)]
    assert [step[1:4] for step in steps] == [(0, False, False)] * 3 + [(1, True, False)]
    assert [(s[4]["status"], s[4]["attempts"]) for s in steps] == [(-1, 1), (0, 1), (-1, 2), (1, 3)]
    assert steps[-1][4]["auccess"] == pytest.approx(1 - math.log(3) / math.log(101))
    assert steps[-1][0]["attempts"][:5, 3].tolist() == [1, -1, 0, -1, 0]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(knock)


def test_info_says_what_the_attempt_showed(make, knock):
    env = make(paths=True)
    missed, solved = env.step(MISS)[4], env.step(knock)[4]
    assert missed["goal_distance"] == pytest.approx(110.5 - 8 - 5, abs=0.1)
    assert (missed["longest_touch"], solved["longest_touch"]) == (0, 180)
    assert solved["goal_distance"] < 0.1
    assert solved["paths"][[0, -1], 0, 1] == pytest.approx([110.5, 13], abs=0.1)
    assert solved["paths"][0, -1, :2] == pytest.approx([92, 160], abs=1.1)


def test_both_limits_truncate(make):
    env = make(max_attempts=2)
    assert [env.step(MISS)[3] for _ in range(2)] == [False, True]
    env = make(max_invalid=3)
    steps = [env.step(action) for action in (OUTSIDE, OUTSIDE + 7, OUTSIDE * np.nan)]
    assert [step[3] for step in steps] == [False, False, True]
    assert steps[-1][4]["outcome"] == "invalid_actions"
    assert steps[-1][0] in env.observation_space


def test_no_ball_serves_two_balls_too(make):
    env = make("phyre/TwoBallsCross-v0")
    assert [env.step(action)[4]["status"] for action in (NO_BALL, np.tile(NO_BALL, 2))] == [-1, -1]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("action", [[0.5] * 6, [[0.5] * 3], "left", None])
def test_a_misshapen_action_is_refused_and_costs_nothing(make, action):
    env = make()
    with pytest.raises(UserError, match="3 numbers"):
        env.step(action)
    assert env.step(MISS)[4]["attempts"] == 1


@pytest.mark.parametrize("template", ["00013", "00023", "01002", "01008"])
def test_objects_describe_every_shape(template):
    task_id = next(t for t in task_ids("ball") + task_ids("tools") if t.startswith(template))
    observation, _ = gymnasium.make("phyre/Tools-v0").reset(options={"task_id": task_id})
    seen, true = decode_objects(observation["objects"]), geometry_of(load_task(task_id))
    np.testing.assert_allclose(seen.outlines, true.outlines, atol=1e-4)
    assert (seen.colors.tolist(), seen.owners.tolist()) == (
        true.colors.tolist(),
        true.owners.tolist(),
    )


def test_observations_share_no_memory(make):
    env = make()
    first, second = env.step(MISS)[0], env.step(MISS)[0]
    assert not any(np.shares_memory(first[key], second[key]) for key in first)


def test_the_task_depends_on_the_seed_alone_and_stays_in_the_split():
    env = gymnasium.make("phyre/BallCross-v0", split="dev", fold=3)
    drawn = [env.reset(seed=seed)[1]["task_id"] for seed in [*range(20), 0]]
    assert drawn[0] == drawn[-1]
    assert len(set(drawn)) > 15
    assert set(drawn) <= set(env.unwrapped.task_ids)


def test_pictures_are_upright_and_videos_show_the_motion(make, knock):
    env = make(render_mode="rgb_array", obs_mode="pixels", image_size=64)
    purple, green = [0x4B, 0x4A, 0xA4], [0x6B, 0xCE, 0xBB]
    assert env.render()[-1, 10].tolist() == purple
    assert env.render()[255 - 110, 100].tolist() == green
    assert env.step(knock)[0]["pixels"][-1, 10].tolist() == purple
    frames = env.unwrapped.render_motion()
    heights = [np.nonzero((frame == green).all(-1))[0].mean() for frame in (frames[0], frames[-1])]
    assert heights == pytest.approx([255.5 - 110.5, 255.5 - 13], abs=1)


def test_solutions_of_other_splits_are_refused():
    train, test = (
        gymnasium.make("phyre/BallWithin-v0", split=s).unwrapped for s in ("train", "test")
    )
    assert len(train.solutions(train.task_ids[0]))
    with pytest.raises(UserError, match="not in this env's train split"):
        train.solutions(test.task_ids[0])


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"fold": 10}, "0 to 9"),
        ({"fold": True}, "0 to 9"),
        ({"split": "val"}, "trainval"),
        ({"obs_mode": "pixel"}, "Did you mean pixels"),
        ({"engine": "box2d"}, "official"),
        ({"image_size": 10**6}, "1,024"),
        ({"max_attempts": 0}, "at least 1"),
        ({"tasks": []}, "empty"),
        ({"tasks": ["00000:000"] * 2}, "its own"),
        ({"tasks": "0004:139"}, "00004:139"),
    ],
)
def test_bad_keywords_are_refused(kwargs, message):
    with pytest.raises(UserError, match=message):
        gymnasium.make("phyre/BallWithin-v0", **kwargs)


def test_verdict_only_changes_no_status():
    full, quick = (gymnasium.make("phyre/BallWithin-v0", verdict_only=v) for v in (False, True))
    statuses = set()
    for seed in range(5):
        assert full.reset(seed=seed)[1] == quick.reset(seed=seed)[1]
        solution = full.unwrapped.solutions(full.unwrapped.task.id)[0]
        for action in [NO_BALL, *np.random.default_rng(seed).random((20, 3)), solution]:
            _, *ending, info = full.step(action)
            _, *quick_ending, quick_info = quick.step(action)
            del info["goal_distance"], info["longest_touch"]
            assert (ending, info) == (quick_ending, quick_info)
            statuses.add(info["status"])
            if ending[1]:
                break
    assert statuses == {-1, 0, 1}
