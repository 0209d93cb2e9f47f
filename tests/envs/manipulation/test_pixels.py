import copy

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import runners
from envs import UserError
from envs.manipulation import Pixels


@pytest.mark.parametrize("env_id", ["HalfCheetah-v5", "Ant-v5", "Reacher-v5", "Pusher-v5"])
def test_gymnasiums_own_envs_get_pixels_and_keep_their_episodes(env_id):
    plain = gymnasium.make(env_id)
    env = Pixels(gymnasium.make(env_id), image_size=(40, 48), mask=True, state=True)
    plain.reset(seed=0)
    first, action = env.reset(seed=0)[0], np.full(env.action_space.shape, 0.5, np.float32)
    for _ in range(5):
        (seen, reward, *_), (state, own_reward, *_) = env.step(action), plain.step(action)
    assert seen in env.observation_space
    assert np.array_equal(seen["state"], state)
    assert reward == own_reward
    assert len(np.unique(seen["mask"])) > 3
    assert not np.array_equal(seen["pixels"], first["pixels"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("obs_mode", ["pixels", "image"])
def test_it_passes_both_env_checkers_and_is_made_again_from_its_spec(obs_mode):
    everything = ["colors", "lighting", "camera", "dynamics"]
    env = Pixels(gymnasium.make("Hopper-v5"), "track", 40, obs_mode=obs_mode, randomize=everything)
    check_env(env, skip_render_check=True)
    check_for_sb3(env)
    for twin in (gymnasium.make(env.spec), copy.deepcopy(env)):
        np.testing.assert_equal(twin.reset(seed=4)[0], env.reset(seed=4)[0])


def test_the_default_camera_follows_the_robot_and_reads_the_model():
    env = Pixels(gymnasium.make("HalfCheetah-v5", render_mode="rgb_array"), mask=True)
    core, area = env.unwrapped, np.sum(env.reset(seed=0)[0]["mask"] > 1)
    core.set_state(core.data.qpos + 20 * np.eye(9)[0], core.data.qvel)
    assert np.sum(env.observation(None)["mask"] > 1) == pytest.approx(area, rel=0.1)
    assert env.calibration()["track"]["camera_to_world"][0, 3] == pytest.approx(20, abs=0.5)
    core.model.camera("track").fovy = 90
    assert np.sum(env.observation(None)["mask"] > 1) < area / 3
    assert env.render().shape == (256, 256, 3)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        ("CartPole-v1", {}, "MuJoCo's `model` and `data`"),
        ("Hopper-v5", {"camera": "trak"}, "Did you mean track"),
        ("Hopper-v5", {"obs_mode": "image", "state": True}, "obs_mode=pixels"),
    ],
)
def test_bad_input_is_refused(env_id, keywords, message):
    with pytest.raises(UserError, match=message):
        Pixels(gymnasium.make(env_id), **keywords)


def test_an_evaluation_films_a_wrapped_env_without_gl(tmp_path):
    out = tmp_path / "run"
    runners.evaluate("Hopper-v5", "random", wrappers=[Pixels], episodes=1, videos=1, out=out)
    assert len(list(out.glob("videos/*.gif"))) == 1


@pytest.mark.skipif(mujoco.mj_version() > 399, reason="these envs do not start on MuJoCo 4")
def test_the_goal_of_a_robotics_env_is_drawn_from_its_own_viewpoint_without_changing_its_episode():
    env_id = "gymnasium_robotics:HandManipulateBlockRotateXYZ-v1"
    plain, env = (
        gymnasium.make(env_id),
        Pixels(gymnasium.make(env_id), "free", mask=True, state=True),
    )
    core, action = env.unwrapped, np.full(20, 0.3, np.float32)
    plain.reset(seed=0)
    mask = env.reset(seed=0)[0]["mask"]
    assert np.mean(mask == 1 + core.model.geom("object").id) > 0.002
    for _ in range(5):
        seen, own = env.step(action)[0], plain.step(action)[0]
    assert np.array_equal(seen["observation"], own["observation"])
    core.goal[3:] = 1, 0, 0, 0
    assert not np.array_equal(env.observation(own)["pixels"], seen["pixels"])
