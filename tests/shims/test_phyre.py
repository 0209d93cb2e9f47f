import subprocess
import sys

import numpy as np
import pytest

import phyre
from benchmarks.phyre_fidelity import feature_error, pixels_off, probe_both
from envs import UserError


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_one_script_gives_the_same_results_under_the_official_package():
    pairs = probe_both(folds=1, scene_step=50, task_step=100, actions=12)
    for kind in ("fold", "status", "frames", "names", "sampled", "struct", "image"):
        assert pairs[kind]
        for ours, official in pairs[kind]:
            np.testing.assert_array_equal(ours, official, kind)
    assert {status for _, official in pairs["status"] for status in official} == {-1, 0, 2, 3}
    for ours, official in pairs["metrics"]:
        np.testing.assert_allclose(ours, official, atol=1e-12)
    assert pixels_off(pairs["initial_raster"]) == 0
    assert pixels_off(pairs["early_rasters"]) < 10
    assert pixels_off(pairs["repainted"]) < 10
    assert feature_error(pairs["initial_features"] + pairs["features"]) < 1e-5


@pytest.mark.slow
def test_the_random_agent_gets_its_published_score():
    tasks = phyre.get_fold("ball_cross_template", 0)[2]
    simulator = phyre.initialize_simulator(
        tasks, phyre.eval_setup_to_action_tier("ball_cross_template")
    )
    evaluator = phyre.Evaluator(tasks)
    actions = simulator.build_discrete_action_space(1000, seed=42)
    for index in range(len(tasks)):
        for action in actions:
            status = simulator.simulate_action(index, action, need_images=False).status
            evaluator.maybe_log_attempt(index, status)
            if (
                status.is_solved()
                or evaluator.get_attempts_for_task(index) == phyre.MAX_TEST_ATTEMPTS
            ):
                break
    assert evaluator.get_auccess() == evaluator.get_aucess() == pytest.approx(0.1178, abs=5e-5)


def test_a_101st_attempt_is_refused():
    evaluator = phyre.Evaluator(["a"])
    assert [evaluator.maybe_log_attempt(0, status) for status in [0] + [-1] * 100].count(
        True
    ) == 100
    with pytest.raises(AssertionError):
        evaluator.maybe_log_attempt(0, 1)


@pytest.mark.usefixtures("empty_tables")
def test_a_cached_verdict_equals_a_simulated_one():
    cache, tasks = phyre.get_default_100k_cache("ball"), ["00000:000", "00004:139"]
    assert (len(cache), len(cache.task_ids)) == (100_000, 3700)
    sample, simulator = cache.get_sample(tasks, 200), phyre.initialize_simulator(tasks, "ball")
    simulated = [
        [simulator.simulate_single(i, a, False)[0] for a in sample["actions"]] for i in (0, 1)
    ]
    np.testing.assert_array_equal(sample["simulation_statuses"], simulated)
    with pytest.raises(UserError, match="cache import"):
        phyre.get_default_100k_cache("ball", imported=True)


def test_an_edited_scene_is_simulated_as_edited():
    task = phyre.loader.load_compiled_task_dict(["00000:000"])["00000:000"]
    task.scene.bodies[task.bodyId1].position.x = 64.0
    inside_the_floor = (None, None, [(200, 5, 10)])
    _, occluded, _, objects = phyre.simulator.magic_ponies(
        task, inside_the_floor, need_featurized_objects=True
    )
    assert occluded
    assert objects.shape[1] == 2
    assert objects[0, task.bodyId1 - 4, 0] == 0.25


def test_images_are_floats_on_todays_numpy():
    scene = phyre.initialize_simulator(["00000:000"], "ball").initial_scenes[0]
    image = phyre.observations_to_float_rgb(scene)
    assert (image.shape, image.max()) == ((256, 256, 3), 1.0)


def test_a_users_own_envs_package_gets_a_plain_message(tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").touch()
    command = [sys.executable, "-c", "import phyre"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"hidden by {tmp_path / 'envs'}" in result.stderr
