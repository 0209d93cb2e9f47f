"""Meta-World pins an old MuJoCo, so most of these run only under `make test-oldest`."""

import copy
import importlib.util
import inspect
import os
import pickle
import re
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.env_checker import check_env as sb3_check

from agents import registry
from envs import UserError
from envs.manipulation.env import ManipulationEnv
from envs.manipulation.metaworld import MetaWorldEnv
from envs.manipulation.metaworld.tasks import TASKS, original_name
from envs.render.scene import BACKGROUND, GOAL, OBJECT, ROBOT
from runners import evaluate

needs_metaworld = pytest.mark.skipif(
    not (importlib.util.find_spec("metaworld") or os.environ.get("PHYSZOO_REQUIRE_METAWORLD")),
    reason="needs the extra physzoo[metaworld]",
)
PLACEMENTS = 6
DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "metaworld.md").read_text(encoding="utf-8")


def make(name, **keywords):
    return gymnasium.make(f"metaworld/{name}-v0", **keywords)


def same(one, other):
    return data_equivalence(one, other, exact=True)


def expert_for(env):
    expert = registry.make_agent(registry.find_agent("scripted"), env, {})
    expert.env = env
    expert.reset(seed=0, info={})
    return expert


def play(env, steps):
    """The expert's actions and their results. It reaches the stages of a reward that chance does not."""
    expert, actions, results = expert_for(env), [], []
    for _ in range(steps):
        actions.append(expert.act(None))
        results.append(env.step(actions[-1]))
    return actions, results


def plain_env(name, placement):
    """A new env of Meta-World's own, set up as its benchmarks do."""
    from metaworld import ALL_V3_ENVIRONMENTS, Task

    kind = ALL_V3_ENVIRONMENTS[original_name(name)]
    task = {"env_cls": kind, "rand_vec": placement, "partially_observable": False}
    plain = kind()
    plain.set_task(Task(original_name(name), pickle.dumps(task)))
    return plain


@pytest.fixture(scope="class", params=TASKS)
def env(request):
    """Shared, so each test also finds whatever earlier episodes have left behind."""
    return make(request.param).unwrapped


def test_every_task_has_an_id():
    specs = [spec for spec in gymnasium.registry.values() if spec.namespace == "metaworld"]
    assert {spec.name: spec.kwargs for spec in specs} == {name: {"name": name} for name in TASKS}
    assert [spec.max_episode_steps for spec in specs] == [500] * 50


def test_the_manual_says_how_each_goal_is_known():
    gallery = (DOCS / "gallery" / "metaworld.md").read_text(encoding="utf-8")
    rows = re.findall(r"^`metaworld/(\w+)-v0`.*?\[(\w+)\]\(#goals-in-images", gallery, re.M | re.S)
    assert dict(rows) == {name: task.goal for name, task in TASKS.items()}


def test_without_the_package_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "metaworld.env_dict", None)
    for attempt in (lambda: make("Reach"), lambda: evaluate("metaworld/Reach-v0", "scripted")):
        with pytest.raises(UserError, match=r"pip install 'physzoo\[metaworld\]'"):
            attempt()


def test_a_mujoco_that_the_extra_half_replaced_is_explained(command, tmp_path):
    (tmp_path / "mujoco.py").write_text("raise OSError('libmujoco.so.4: no such file')")
    result = command("eval", "--env", "manip/Pick-v1", "--agent", "random")
    assert result.returncode == 2
    assert "libmujoco.so.4" in result.stderr
    assert "pip uninstall mujoco mujoco-core mujoco-studio" in result.stderr


def test_an_unknown_task_is_refused():
    with pytest.raises(UserError, match="Nearest: PickPlace"):
        MetaWorldEnv("pick-place")


def test_it_takes_every_keyword_of_the_other_envs():
    """The runners read an env's keywords from its signature."""
    ours, base = (
        {name: p.default for name, p in inspect.signature(kind).parameters.items()}
        for kind in (MetaWorldEnv, ManipulationEnv)
    )
    own = {"name": inspect.Parameter.empty, "terminate_on_success": False}
    assert ours == base | own | {"reward": "dense", "image_size": 84}


@needs_metaworld
class TestEachTask:
    def test_an_episode_equals_that_of_a_new_plain_env(self, env):
        env.reset(seed=7), play(env, 60)
        env.reset(seed=1)
        plain = plain_env(env.name, env._original.env._last_rand_vec.copy())
        assert np.array_equal(env.true_state(), plain.reset()[0])
        succeeded = False
        for action, (state, reward, *ends, info) in zip(*play(env, 150), strict=True):
            their_state, their_reward, _, _, their_info = plain.step(action)
            succeeded |= bool(their_info["success"])
            assert same(state, their_state.astype(np.float32))
            assert (reward, ends) == (their_reward, [False, False])
            assert info == their_info | {"is_success": succeeded}
        assert np.array_equal(env.data.qpos, plain.data.qpos)

    def test_a_state_restores_exactly_and_a_seed_forgets_the_past(self, env):
        env.reset(seed=2)
        start, saved = env.get_state(), []
        for steps in (0, 50):
            env.set_state(start), play(env, steps)
            saved.append((env.get_state(), env.true_state(), *play(env, 40), env.get_state()))
        other = pickle.loads(pickle.dumps(env))
        assert same(other.get_state(), env.get_state())
        for state, observation, actions, results, end in saved:
            other.reset(seed=3), play(other, 5)
            assert same(other.set_state(state), observation.astype(np.float32))
            assert same([other.step(action) for action in actions], results)
            assert same(other.get_state(), end)
        other.reset(seed=2)
        assert same(other.get_state(), start)

    def test_the_marker_stays_at_the_goal(self, env):
        marker, sites = TASKS[env.name].marker, map(env.model.site, range(env.model.nsite))
        assert {s.name for s in sites if "goal" in s.name and s.rgba[3]} <= {marker}
        if marker:
            assert env.model.site(marker).rgba[3] > 0
            goal, place = env.reset(seed=4)[0][-3:], env.data.site(marker).xpos
            assert place == pytest.approx(goal, abs=1e-6)
            play(env, 30)
            assert place == pytest.approx(goal, abs=1e-6)

    def test_the_goal_is_known_as_the_table_says(self, env):
        task, goals, places = TASKS[env.name], [], []
        for seed in range(PLACEMENTS):
            goals.append(env.reset(seed=seed)[0][-3:])
            places.append(env.data.xpos.copy())
        follows = np.ptp(np.array(places) - np.array(goals)[:, None], axis=0).max(1) < 0.003
        unjointed = env.model.body_weldid == 0
        anchors = [env.model.body(index).name for index in np.flatnonzero(follows & unjointed)]
        assert (
            len({(*goal, *place.flat) for goal, place in zip(goals, places, strict=True)})
            == PLACEMENTS
        )
        assert ("world" in anchors) == (task.goal == "fixed")
        assert (task.anchor in anchors) == (task.goal == "implied")
        assert (not anchors) == (task.goal in ("marked", "given"))
        state = env.true_state()
        assert list(env.robot_signals()) == [
            *state[:4],
            *(state[36:] if task.goal == "given" else ()),
        ]

    @pytest.mark.filterwarnings("ignore:.*infinity")
    def test_checkers_pass_on_pixels_in_which_the_mask_shows_the_task(self, env):
        task, seen = TASKS[env.name], make(env.name, obs_mode="pixels", mask=True).unwrapped
        labels = set(np.unique(seen.reset(seed=0)[0]["mask"]))
        assert {BACKGROUND, ROBOT, OBJECT} <= labels
        assert GOAL in labels or not (task.goal == "marked" or task.receptacle)
        gymnasium_check(seen, skip_render_check=True)
        with warnings.catch_warnings(action="ignore"):  # of the mask's shape
            sb3_check(seen)


@needs_metaworld
class TestAnyTask:
    def test_the_table_has_all_of_the_packages_tasks(self):
        from metaworld import ALL_V3_ENVIRONMENTS

        assert set(map(original_name, TASKS)) == set(ALL_V3_ENVIRONMENTS)

    @pytest.mark.parametrize("mode", ["state", "pixels"])
    @pytest.mark.parametrize("name", ["PickPlace", "BinPicking", "PushWall"])
    def test_checkers_pass(self, name, mode):
        env = make(name, obs_mode=mode, render_mode="rgb_array")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            gymnasium_check(env.unwrapped)
            sb3_check(env, skip_render_check=False)
        assert [str(w.message) for w in caught if "infinity" not in str(w.message)] == []

    def test_making_an_env_is_silent_needs_no_gl_and_draws_no_global_numbers(self):
        script = """if True:
            import gymnasium, numpy, envs
            before, specs = numpy.random.get_state()[1:3], dict(gymnasium.registry)
            env = gymnasium.make("metaworld/PickPlace-v0")
            env.reset(), env.step([0, 0, 0, 0])
            numpy.testing.assert_equal(numpy.random.get_state()[1:3], before)
            assert specs.items() <= gymnasium.registry.items()
        """
        variables = os.environ | {"MUJOCO_GL": "disable"}
        done = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")

    @pytest.mark.parametrize(("keywords", "limit"), [({}, 500), ({"max_episode_steps": 520}, 520)])
    def test_only_the_time_limit_ends_an_episode(self, keywords, limit):
        env = make("DrawerClose", **keywords)
        env.reset(seed=0)
        results = play(env, limit)[1]
        assert results[-1][4]["is_success"]
        assert [r[2:4] for r in results] == [(False, False)] * (limit - 1) + [(False, True)]

    def test_the_sparse_reward_is_for_this_step_and_is_success_for_any(self):
        env = make("Reach", reward="sparse")
        env.reset(seed=0)
        results = play(env, 80)[1] + [env.step([1, -1, 1, 0]) for _ in range(40)]
        assert [r[1] for r in results] == [r[4]["success"] for r in results]
        assert [(results[i][1], results[i][4]["is_success"]) for i in (0, 79, -1)] == [
            (0, False),
            (1, True),
            (0, True),
        ]
        env.reset(seed=0)
        assert not env.step([0, 0, 0, 0])[4]["is_success"]

    def test_it_can_end_on_the_first_success(self):
        env = make("Reach", terminate_on_success=True)
        env.reset(seed=0)
        results = play(env, 80)[1]
        assert [r[2] for r in results] == [bool(r[4]["success"]) for r in results]
        assert (results[0][2], results[-1][2]) == (False, True)

    def test_a_state_of_another_task_is_refused(self):
        lock, unlock = make("DoorLock").unwrapped, make("DoorUnlock").unwrapped
        assert lock.get_state().shape == unlock.get_state().shape
        with pytest.raises(UserError, match="no state of"):
            lock.set_state(unlock.get_state())

    def test_the_first_image_of_window_close_has_the_window_open(self):
        env = make("WindowClose").unwrapped
        env.reset(seed=0)
        drawn = env.data.geom_xpos.copy()
        mujoco.mj_forward(env.model, env.data)
        assert np.array_equal(drawn, env.data.geom_xpos)

    @pytest.mark.filterwarnings("error")
    @pytest.mark.parametrize("name", ["DoorOpen", "DoorClose"])
    def test_the_experts_succeed_from_pixels_and_leave_the_state_alone(self, name):
        env = make(name, obs_mode="pixels", image_size=8)
        env.reset(seed=0)
        before = env.unwrapped.get_state()
        expert_for(env).act(None)
        assert same(env.unwrapped.get_state(), before)
        assert play(env, 120)[1][-1][4]["is_success"]

    @pytest.mark.parametrize("camera", ["default", "corner", "corner2", "corner3", "corner4"])
    def test_the_images_are_upright(self, camera):
        env = make("Reach", cameras=[camera]).unwrapped
        assert env.calibration()[camera]["camera_to_world"][2, 1] < -0.5  # its y points down

    def test_a_randomised_episode_replays_through_every_camera(self):
        keywords = {"obs_mode": "pixels", "cameras": ["default", "wrist", "behindGripper"]}
        keywords["randomize"] = ["colors", "lighting", "camera", "dynamics"]
        env, other = (make("BoxClose", **keywords).unwrapped for _ in range(2))
        other.reset(seed=5), play(other, 10)
        assert same(env.reset(seed=1), other.reset(seed=1))
        seen, state = play(env, 30)[1][-1][0], env.get_state()
        other.reset(seed=6)
        assert same(other.set_state(state), seen)
        actions, results = play(env, 30)
        assert same([other.step(action) for action in actions], results)

    def test_a_deep_copy_has_a_simulator_of_its_own(self):
        env = make("Push").unwrapped
        env.reset(seed=0)
        twin = copy.deepcopy(env)
        actions, results = play(env, 10)
        assert same([twin.step(action) for action in actions], results)

    @pytest.mark.parametrize("code", re.findall("```python\n(.*?)```", MANUAL, re.DOTALL))
    def test_the_manuals_examples_raise_nothing(self, code):
        exec(code, {})

    def test_cem_reaches_the_goal(self):
        run = evaluate(
            "metaworld/Reach-v0",
            "cem",
            episodes=1,
            env_kwargs={"max_episode_steps": 60},
            agent_kwargs={"candidates": 12, "iterations": 1, "horizon": 2, "hold": 4, "threads": 1},
        )
        assert run.summary["success_rate"] == 1
