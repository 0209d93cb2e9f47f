"""The keywords that every 3D env shares."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from envs import UserError

ENVS = ["manip/Push-v0", "manip/Bowl-v1", "adroit/Relocate-v1", "soft/RopeFlatten-v0"]
SOFT = ["soft/ClothFold-v0", "soft/PassWater-v0"]
EVERYTHING = ["colors", "lighting", "camera", "dynamics"]
POSE = {"position": [0.6, 0.7, 0.8], "target": [0, 0, 0]}


def make(env_id="manip/Pick-v1", **keywords):
    return gymnasium.make(env_id, **{"obs_mode": "pixels", "image_size": 32} | keywords).unwrapped


def play(env, steps=3):
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape))
    return [env.step(action)[:2] for action in actions]


@pytest.mark.parametrize("env_id", ENVS + SOFT)
def test_several_cameras_give_what_each_gives_alone(env_id):
    keywords = {"image_size": (24, 40), "depth": True, "mask": True, "randomize": ["camera"]}
    cameras = ["default", POSE | {"name": "mine"}]
    env = make(env_id, cameras=cameras, **keywords)
    seen = env.reset(seed=1)[0]
    assert seen in env.observation_space
    assert seen["pixels_mine"].shape == (24, 40, 3)
    assert 2 in seen["mask_default"]
    for name, camera in zip(("default", "mine"), cameras, strict=True):
        alone = make(env_id, cameras=[camera], **keywords).reset(seed=1)[0]
        for key in ("pixels", "depth", "mask"):
            assert np.array_equal(seen[f"{key}_{name}"], alone[key])


@pytest.mark.parametrize("env_id", ENVS + SOFT)
def test_a_wider_image_has_the_square_one_in_its_middle(env_id):
    square, wide = (
        make(env_id, image_size=size, depth=True).reset(seed=0)[0] for size in (32, [32, 48])
    )
    assert wide["depth"][:, 8:40] == pytest.approx(square["depth"], abs=1e-5)


@pytest.mark.parametrize("env_id", ["manip/Pick-v1", "soft/RopeFlatten-v0"])
def test_a_bare_image_joins_the_cameras_by_channel_in_their_order(env_id):
    cameras = ["top", "default"]
    env, seen = make(env_id, obs_mode="image", cameras="top,default"), make(env_id, cameras=cameras)
    assert env.observation_space == gymnasium.spaces.Box(0, 255, (32, 32, 6), np.uint8)
    parts = seen.reset(seed=0)[0]
    assert np.array_equal(env.reset(seed=0)[0], np.dstack([parts[f"pixels_{c}"] for c in cameras]))


@pytest.mark.parametrize(("env_id", "up"), [("manip/Pick-v1", 2), ("soft/RopeFlatten-v0", 1)])
@pytest.mark.parametrize("camera", ["default", "top", POSE | {"intrinsics": [90, 70, 20, 9]}])
def test_the_calibration_takes_depths_back_to_the_ground(env_id, up, camera):
    env = make(
        env_id, cameras=[camera], image_size=(30, 44), depth=True, mask=True, randomize=["camera"]
    )
    seen = env.reset(seed=3)[0]
    (matrices,) = env.calibration().values()
    rows, columns = np.nonzero((seen["mask"] == 0) & (seen["depth"] < 10))
    rays = np.linalg.solve(matrices["intrinsics"], [columns, rows, np.ones(len(rows))])
    points = matrices["camera_to_world"] @ [
        *(rays * seen["depth"][rows, columns]),
        np.ones(len(rows)),
    ]
    assert np.median(abs(points[up])) < 1e-6


def test_intrinsics_and_poses_come_back_as_they_were_given():
    matrix = [[50, 0, 11.5], [0, 60, 20], [0, 0, 1]]
    cameras = [POSE | {"intrinsics": matrix}, {"name": "top", "fovy": 90}]
    matrices = make(cameras=cameras, image_size=(40, 30)).calibration()
    assert matrices["0"]["intrinsics"] == pytest.approx(np.array(matrix))
    assert matrices["0"]["camera_to_world"][:3, 3] == pytest.approx(POSE["position"])
    assert matrices["top"]["intrinsics"][:2] == pytest.approx(
        np.array([[20, 0, 14.5], [0, 20, 19.5]])
    )


@pytest.mark.parametrize(
    ("env_id", "body", "camera"),
    [
        ("manip/Pick-v0", "gripper", "wrist"),
        ("adroit/Door-v1", "palm", "wrist"),
        ("manip/Pick-v1", "left", POSE | {"body": "left"}),
    ],
)
def test_a_camera_on_a_body_moves_with_it(env_id, body, camera):
    env, places, offsets = make(env_id, cameras=[camera]), [], []
    for seed in range(2):
        env.reset(seed=seed)
        play(env, 3 + 5 * seed)
        frame, (matrices,) = env.data.body(body), env.calibration().values()
        places.append(matrices["camera_to_world"][:3, 3])
        offsets.append((places[-1] - frame.xpos) @ frame.xmat.reshape(3, 3))
    assert np.linalg.norm(places[0] - places[1]) > 0.005
    assert offsets[0] == pytest.approx(offsets[1])


@pytest.mark.parametrize("env_id", ENVS + SOFT)
@pytest.mark.parametrize("aspect", ["colors", "lighting", "camera"])
def test_a_random_look_changes_the_picture_and_not_the_episode(env_id, aspect):
    plain, varied = (
        make(env_id, obs_mode="image"),
        make(env_id, obs_mode="image", randomize=[aspect]),
    )
    for seed in (0, None):
        assert np.mean(plain.reset(seed=seed)[0] != varied.reset(seed=seed)[0]) > 0.01
        assert np.array_equal(plain.get_state()[-20:], varied.get_state()[-20:])


@pytest.mark.parametrize("env_id", ENVS + SOFT)
def test_random_dynamics_change_the_motion(env_id):
    plain, varied = (make(env_id, obs_mode="state", randomize=r) for r in ([], ["dynamics"]))
    plain.reset(seed=0)
    varied.reset(seed=0)
    assert abs(play(plain, 8)[-1][0] - play(varied, 8)[-1][0]).max() > 1e-5


@pytest.mark.parametrize("env_id", ENVS)
def test_a_randomised_episode_replays_from_its_seed_from_a_state_and_in_a_copy(env_id):
    cameras = ["default", "top" if "soft" in env_id else "wrist"]
    cameras += ["fixed"] * ("adroit" in env_id)
    env, other = (make(env_id, randomize=EVERYTHING, cameras=cameras) for _ in range(2))
    for seed in (7, 1):
        other.reset(seed=seed)
        play(other)
    assert data_equivalence(env.reset(seed=1), other.reset(seed=1), exact=True)
    assert data_equivalence(play(env, 10), play(other, 10), exact=True)
    other.reset(seed=7)
    assert data_equivalence(env.reset(seed=1), other.reset(seed=1), exact=True)
    seen, state, twin = play(env)[-1][0], env.get_state(), copy.deepcopy(env)
    if "soft" not in env_id:  # there, a state holds only within its variation
        other.reset(seed=8)
    assert data_equivalence(other.set_state(state), seen, exact=True)
    rest = play(env)
    assert data_equivalence(play(other), rest, exact=True)
    assert data_equivalence(play(twin), rest, exact=True)


@pytest.mark.parametrize("env_id", ["manip/Pick-v1", "soft/RopeConfiguration-v0"])
def test_the_env_checker_accepts_every_keyword_at_once(env_id):
    env = make(
        env_id,
        cameras=["top", POSE],
        image_size=[16, 24],
        depth=True,
        mask=True,
        randomize=EVERYTHING,
    )
    check_env(env, skip_render_check=True)
    assert {"pixels_top", "depth_1", "mask_1"} < set(env.observation_space.spaces)


@pytest.mark.parametrize("env_id", ["manip/Pick-v1", "soft/RopeFlatten-v0"])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"cameras": ["tpo"]}, "Did you mean top"),
        ({"cameras": []}, "1 to 16"),
        ({"cameras": ["top", "top"]}, "Two cameras"),
        ({"cameras": [[1, 2, 3]]}, "a pose such as"),
        ({"cameras": [{"pos": [1, 2, 3]}]}, "position"),
        ({"cameras": [{"name": "top", "position": [1, 2, 3]}]}, "a position and a target"),
        ({"cameras": [POSE | {"target": POSE["position"]}]}, "Move one"),
        ({"cameras": [POSE | {"up": POSE["position"]}]}, "along its `up`"),
        ({"cameras": [POSE | {"position": [1, float("nan"), 0]}]}, "3 finite numbers"),
        ({"cameras": [POSE | {"fovy": 0.8}]}, "from 1 to 170"),
        ({"cameras": [POSE | {"fovy": 40, "intrinsics": [9, 9, 4, 4]}]}, "only one"),
        ({"cameras": [POSE | {"intrinsics": [[9, 0, 0], [0, 9, 0], [4, 4, 1]]}]}, "fx, 0, cx"),
        ({"cameras": [POSE | {"body": "elbow"}]}, "body"),
        ({"image_size": (32, 32, 3)}, "a height and a width"),
        ({"image_size": (32, 5000)}, "1,024"),
        ({"randomize": ["colours"]}, "Did you mean colors"),
        ({"randomize": True}, "as a list"),
        ({"obs_mode": "image", "depth": True}, "obs_mode=pixels"),
    ],
)
def test_bad_keywords_are_refused(env_id, keywords, message):
    with pytest.raises(UserError, match=message):
        make(env_id, **keywords)


@pytest.mark.parametrize(
    "keywords", [{"image_size": (32, 48)}, {"cameras": "top,default"}, {"randomize": "camera"}]
)
def test_an_action_that_names_a_pixel_needs_the_image_that_it_refers_to(keywords):
    make("soft/ClothFold-v0", action_mode="picker_qpg", cameras="default,top", randomize="colors")
    with pytest.raises(UserError, match="acts through the default camera"):
        make("soft/ClothFold-v0", action_mode="picker_qpg", **keywords)
