import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from agents.control.experts import tabletop as tabletop_experts
from envs import UserError
from envs.manipulation import adroit
from envs.render.scene import OBJECT, ROBOT

TABLETOP = [f"manip/{name}-v0" for name in ("Pick", "Push", "Bowl")]
ADROIT = [f"adroit/{name}-v0" for name in ("Door", "Hammer", "Pen", "Relocate")]


def started(env_id, seed=0, **keywords):
    env = gymnasium.make(env_id, **keywords).unwrapped
    env.reset(seed=seed)
    return env


def wander(env, steps, seed=0):
    actions = np.random.default_rng(seed).uniform(-1, 1, (steps, env.model.nu))
    return [env.step(action) for action in actions]


def same(one, other):
    return data_equivalence(one, other, exact=True)


def grasped():
    env = started("manip/Pick-v0")
    while env.height < 0.05:
        env.step(tabletop_experts.pick(env))
    return env


def until_it_ends(env, action):
    return next(step[4] for step in (env.step(action) for _ in range(60)) if step[2])


@pytest.mark.parametrize("env_id", TABLETOP + ADROIT)
def test_an_episode_depends_on_its_seed_alone_and_on_a_restored_state(env_id):
    keywords = {"obs_mode": "pixels", "reward": "dense"}
    env, other = started(env_id, 1, **keywords), started(env_id, 2, **keywords)
    assert not same(env.step(np.zeros(env.model.nu)), other.step(np.zeros(env.model.nu)))
    wander(other, 10, seed=5)
    assert same(env.reset(seed=1), other.reset(seed=1))
    last_seen = wander(env, 20)[-1][0]
    other.reset(seed=3)
    assert same(other.set_state(env.get_state()), last_seen)
    assert same(wander(env, 20, seed=1), wander(other, 20, seed=1))


@pytest.mark.parametrize("env_id", TABLETOP + ADROIT)
def test_pixel_mode_tells_nothing_of_the_objects_but_by_the_image(env_id):
    env = started(env_id, obs_mode="pixels", depth=True, mask=True)
    seen = [env.reset(seed=seed)[0] for seed in range(5)]
    assert all({ROBOT, OBJECT} <= set(each["mask"].ravel()) for each in seen)
    assert all(0.2 < each["depth"][each["mask"] == OBJECT].mean() < 2 for each in seen)
    env.data.qpos[-2 if "Door" in env_id else -6] += 0.02
    env.data.qvel[-1] += 1
    assert same(env.set_state(env.get_state())["robot"], seen[-1]["robot"])


def test_a_bad_action_or_state_is_refused_and_changes_nothing():
    env = started("manip/Pick-v0")
    before = env.get_state()
    for action in ([0, 0, np.nan, 0], [0, 0], "up", None):
        with pytest.raises(UserError, match="4 finite numbers"):
            env.step(action)
    for state in (started("manip/Push-v0").get_state(), before[:-1], before * np.nan, {}):
        with pytest.raises(UserError, match="no state of Pick"):
            env.set_state(state)
    assert same(env.get_state(), before)


def test_an_action_sets_the_grippers_speed():
    env = started("manip/Pick-v0")
    env.step([-0.5, 0.25, 0, 1])
    before = env.tool.copy()
    env.step([-0.5, 0.25, 0, 1])
    assert (env.tool - before) / 0.1 == pytest.approx([-0.1, 0.05, 0], abs=2e-3)


def test_the_cube_is_held_by_friction_alone():
    env = grasped()
    grip = env.object[2] - env.tool[2]
    for _ in range(20):
        env.step([0, 0, 0, -1])
    assert env.object[2] - env.tool[2] == pytest.approx(grip, abs=2e-3)
    state = env.get_state()
    assert until_it_ends(env, [0, 0, 0, 1])["outcome"] == "dropped"
    env.set_state(state)
    env.model.geom_friction[:, 0] = 1e-3
    assert until_it_ends(env, [0, 0, 0, -1])["outcome"] == "dropped"


def test_failures_have_reasons():
    env = started("manip/Pick-v0")
    env.tool[:2], env.data.qpos[3:5] = env.object[:2], 0
    assert until_it_ends(env, [0, 0, -1, -1])["outcome"] == "jammed"
    env.reset(seed=0)
    env.object[0] = 0.25
    assert until_it_ends(env, np.zeros(4))["outcome"] == "out_of_reach"
    env = started("manip/Push-v0")
    env.object[:3] = *env.goal[:2], 0.15
    assert until_it_ends(env, np.zeros(4)) == {"is_success": False, "outcome": "lifted"}


@pytest.mark.parametrize("name", ["Pick", "Push", "Bowl"])
def test_the_dense_reward_pays_the_expert_and_not_standing_still(name):
    env = started(f"manip/{name}-v0", reward="dense")
    assert abs(sum(env.step([0, 0, 0, 1])[1] for _ in range(10))) < 0.02
    total, ended = 0, False
    while not ended:
        _, reward, ended, _, _ = env.step(getattr(tabletop_experts, name.lower())(env))
        total += reward
    assert total > 3


@pytest.mark.parametrize("name", ["Door", "Hammer", "Pen", "Relocate"])
def test_adroit_moves_as_in_gymnasium_robotics(name):
    env, original = started(f"adroit/{name}-v0", 4), getattr(adroit, name).original()
    original.reset(seed=4)
    for action in np.random.default_rng(0).uniform(-1, 1, (30, env.model.nu)):
        assert same(env.step(action)[0], original.step(action)[0].astype(np.float32))


def test_adroit_succeeds_after_more_than_25_steps_at_the_goal_in_all():
    env = started("adroit/Door-v0")

    def rewards(hinge, steps):
        env.data.qpos[-2], env.data.qvel[-2] = hinge, 0
        return [env.step(np.zeros(28))[1] for _ in range(steps)]

    assert rewards(1.5, 20) + rewards(0.5, 10) + rewards(1.5, 5) == [0] * 35
    assert rewards(1.5, 1) + rewards(0.5, 2) == [1] * 3


@pytest.mark.parametrize("name", ["Door", "Hammer", "Relocate"])
def test_adroits_dense_reward_pays_for_approaching(name):
    env = started(f"adroit/{name}-v0")
    before, aim = env.progress(), env.data.body("latch" if name == "Door" else "Object").xpos
    palm = env.data.site("S_grasp").xpos
    palm += 0.5 * (aim - palm)
    assert env.progress() > before


def test_a_given_start_state_does_not_outlast_its_episode():
    env = started("adroit/Hammer-v0")
    usual = env.reset(seed=0)
    start = {"qpos": env.data.qpos.copy(), "qvel": np.zeros(33), "board_pos": np.full(3, 0.2)}
    assert not same(env.reset(seed=0, options={"initial_state_dict": start}), usual)
    assert same(env.reset(seed=0), usual)


def test_dropping_the_pen_ends_the_episode():
    env = started("adroit/Pen-v0")
    env.data.qpos[-6:-3] = 0.3
    assert until_it_ends(env, np.zeros(24))["outcome"] == "dropped"


@pytest.mark.slow
def test_gl_is_an_option_and_its_absence_is_explained():
    script = """
import gc, gymnasium, envs
make = lambda: gymnasium.make("manip/Bowl-v0", obs_mode="pixels", mask=True, renderer="gl")
try:
    closed, dropped, second = make(), make(), make()
except envs.UserError as error:
    raise SystemExit(str(error))
closed.close()
del dropped
gc.collect()
seen = second.reset(seed=0)[0]
red, _, blue = seen["pixels"][seen["mask"] == 2].mean(0)
assert red > 2 * blue
second.close()
"""

    def run(backend):
        variables = os.environ | {"MUJOCO_GL": backend}
        return subprocess.run(
            [sys.executable, "-c", script], env=variables, capture_output=True, text=True
        )

    assert "use renderer=cpu" in run("disable").stderr
    if (result := run("osmesa")).returncode and "GL" in result.stderr:
        pytest.skip("OSMesa is not installed")
    assert result.returncode == 0, result.stderr
