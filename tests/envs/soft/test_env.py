import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from envs import UserError
from envs.soft.env import SPLITS

NAMES = [spec.name for spec in gymnasium.registry.values() if spec.namespace == "soft"]
MODES = [(name, None) for name in NAMES] + [("PourWater", "rotation_top")]
MODES += [
    (name, mode)
    for name in ("ClothFold", "RopeFlatten")
    for mode in ("pickerpickplace", "picker_qpg")
]

SMALL_CLOTH = 25  # a seed whose corners are within a picker's reach


def make(name, **keywords):
    return gymnasium.make(f"soft/{name}-v0", **keywords).unwrapped


@pytest.mark.parametrize(("name", "mode"), MODES)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_violent_actions_make_no_nan_and_replay_exactly(name, mode, seed):
    env, bystander, random = make(name, action_mode=mode), make(name), np.random.default_rng(seed)
    env.reset(seed=seed)
    count, hold = (2, 2) if mode in ("pickerpickplace", "picker_qpg") else (8, 4)
    actions = np.repeat(random.choice([-1, 1, 1, 0.3], (count, *env.action_space.shape)), hold, 0)
    for action in actions[: len(actions) // 2]:
        env.step(action)
    saved, rest = env.get_state(), actions[len(actions) // 2 :]
    first = [env.step(action) for action in rest]
    assert np.isfinite(end := env.get_state()).all()
    assert env.task.world.positions[:, 1].min() > 0
    env.set_state(saved)
    bystander.step(bystander.action_space.sample())
    assert data_equivalence(first, [env.step(action) for action in rest], exact=True)
    assert np.array_equal(end, env.get_state())


@pytest.mark.parametrize(
    ("name", "state", "actions", "keys"),
    [
        ("PassWater", 7, 1, {"distance_to_target", "out_water"}),
        ("PourWater", 13, 3, set()),
        ("PourWaterAmount", 13, 3, {"target"}),
        ("RopeFlatten", 36, 8, {"end_point_distance"}),
        ("RopeConfiguration", 66, 8, set()),
        ("ClothFlatten", 18, 8, set()),
        ("ClothFold", 18, 8, {"neg_group_dist", "neg_fixation_dist"}),
        ("ClothDrop", 18, 8, set()),
    ],
)
def test_spaces_and_scores_are_softgyms(name, state, actions, keys):
    env = make(name, horizon=2)
    assert (env.observation_space.shape, env.action_space.shape) == ((state,), (actions,))
    start = env.reset(seed=0)[1]
    assert (start["normalized_performance"], start["is_success"]) == (0, False)
    assert env.step(np.full(actions, 0.5))[2:4] == (False, False)
    _, reward, terminated, truncated, info = env.step(np.full(actions, 0.5))
    assert set(info) == {"performance", "normalized_performance", "is_success", *keys}
    assert (reward, terminated, truncated) == (info["performance"], False, True)
    gain, room = reward - start["performance"], env.task.best - start["performance"]
    assert info["normalized_performance"] == pytest.approx(gain / room, abs=1e-6)


def test_perfect_arrangements_score_one():
    for name in ("ClothFold", "ClothDrop", "ClothFlatten", "RopeConfiguration"):
        (env := make(name)).reset(seed=0)
        task, points = env.task, env.task.world.positions
        if name == "ClothFold":
            points[task.movers] = points[task.partners]
        elif name == "RopeConfiguration":
            points[:] = task.goal
        else:
            points[:] = task.target if name == "ClothDrop" else task.world.rest_positions
        assert task.info()["normalized_performance"] == pytest.approx(1, abs=0.01), name


def test_splits_share_no_variation_and_a_scene_follows_from_its_seed():
    drawn = {}
    for split in SPLITS:
        env = make("ClothFold", split=split)
        drawn[split] = {env.reset(seed=seed)[1]["variation"] % 10 for seed in range(40)}
    assert drawn["trainval"] == drawn["train"] | drawn["dev"]
    assert sum(len(drawn[split]) for split in ("train", "dev", "test")) == 10
    observation, info = env.reset(seed=5)
    assert np.array_equal(make("ClothFold", split="test").reset(seed=5)[0], observation)
    assert np.array_equal(env.reset(options={"variation": info["variation"]})[0], observation)
    with pytest.raises(UserError, match="not in test"):
        env.reset(options={"variation": 3})


def test_both_resolutions_have_one_size():
    sizes = []
    for resolution in ("coarse", "full"):
        (env := make("ClothFold", resolution=resolution)).reset(seed=3)
        sizes.append((np.ptp(env.task.world.rest_positions, axis=0), len(env.task.world.positions)))
    assert sizes[0][0] == pytest.approx(sizes[1][0], abs=0.0101)
    assert 60**2 <= sizes[1][1] <= 119**2


def test_bad_actions_and_states_leave_the_env_as_it_was():
    env, other = make("RopeFlatten"), make("RopeFlatten")
    env.reset(seed=0), other.reset(seed=1)
    before = env.get_state()
    for action in ([np.nan] * 8, [0] * 7, "up", None, np.zeros((2, 4))):
        with pytest.raises(UserError, match="8 finite numbers"):
            env.step(action)
    damaged = np.append(before[:-2], [99, 1])
    for state in (other.get_state(), make("PassWater").get_state(), before * np.nan, damaged, {}):
        with pytest.raises(UserError, match="get_state"):
            env.set_state(state)
    assert np.array_equal(env.get_state(), before)


@pytest.mark.parametrize(
    "keywords",
    [
        {"obs_mode": "cam_rgb"},
        {"action_mode": "direct"},
        {"resolution": 2},
        {"horizon": 0},
        {"split": "val"},
    ]
    + [
        {"colors": each}
        for each in ("red", {"hat": "red"}, {"front": "reed"}, {"front": [255, 0, 0]})
    ],
)
def test_bad_keywords_are_refused(keywords):
    with pytest.raises(UserError):
        make("ClothFold", **keywords)


def test_a_pixel_action_picks_what_is_drawn_there():
    env = make("ClothFold", obs_mode="pixels", action_mode="picker_qpg", show_pickers=False)
    image = env.reset(seed=SMALL_CLOTH)[0].astype(int)
    points = env.task.world.positions
    nearest_corner = points[:, 2].argmax()
    before = points[nearest_corner].copy()
    row, column = np.argwhere(image[..., 0] > image[..., 2] + 80)[-1]
    info = env.step([(column + 0.5) / 64 - 1, (row + 0.5) / 64 - 1, 0, -0.8, -0.5])[-1]
    assert points[nearest_corner, ::2] - before[::2] == pytest.approx(
        [0, -0.13], abs=0.04
    )  # it springs back a little
    assert info["total_steps"] > 40


def test_colours_can_be_set_and_the_pickers_hidden():
    def image(**keywords):
        return make("ClothFold", obs_mode="pixels", **keywords).reset(seed=0)[0].astype(int)

    def count(picture, channel):
        return ((picture[..., channel, None] > np.delete(picture, channel, 2) + 60).all(2)).sum()

    plain, green = image(), image(colors={"front": "#00ff00", "picker": (0, 0, 1)})
    assert count(plain, 0) > 1000
    assert (count(green, 0), count(green, 1)) == (0, pytest.approx(count(plain, 0), rel=0.05))
    assert count(green, 2) > 50
    assert count(image(colors={"picker": "blue"}, show_pickers=False), 2) == 0


def test_a_video_shows_the_motion_and_changes_nothing():
    plain, filmed = (make("PourWater", render_mode=mode) for mode in (None, "rgb_array"))
    for env in (plain, filmed):
        env.reset(seed=0)
        env.step([0, 1, 0])
    first, last = filmed.render_motion()
    assert np.array_equal(last, filmed.render())
    assert (first != last).any()
    assert (last[..., 2] > 1.5 * last[..., 0].astype(int)).sum() > 300
    assert np.array_equal(plain.get_state(), filmed.get_state())
