import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import phyre
from benchmarks.phyre_fidelity import feature_error, pixels_off, probe_both
from envs import UserError
from envs.phyre import OutcomeTable, lazy_row, outcomes, tables


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_one_script_gives_the_same_results_under_the_official_package():
    pairs = probe_both(folds=1, scene_step=50, task_step=100, actions=12, other_actions=3)
    for kind in (
        "fold",
        "status",
        "frames",
        "names",
        "sampled",
        "struct",
        "image",
        "setup",
        "other_ball",
        "other_ramp",
        "other_run",
    ):
        assert pairs[kind]
        for ours, official in pairs[kind]:
            np.testing.assert_array_equal(ours, official, kind)
    assert {status for _, official in pairs["status"] for status in official} == {-1, 0, 2, 3}
    for ours, official in pairs["metrics"]:
        np.testing.assert_allclose(ours, official, atol=1e-12)
    assert pixels_off(pairs["initial_raster"]) == 0
    assert pixels_off(pairs["early_rasters"]) < 10
    assert pixels_off(pairs["repainted"]) < 10
    assert pixels_off(pairs["other_raster"]) < 1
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


@pytest.mark.usefixtures("empty_tables")
def test_a_two_ball_row_simulates_only_what_is_read(monkeypatch):
    sizes = []

    def counting(task_id, actions, **options):
        sizes.append(len(actions))
        return outcomes(task_id, actions, **options)

    for module in (tables, lazy_row):
        monkeypatch.setattr(module, "outcomes", counting)
    cache = phyre.get_default_100k_cache("two_balls")
    row, far = cache.load_simulation_states("00100:000"), [99_999, 5, 70_000]
    expected = outcomes("00100:000", cache.action_array[[*range(40), *far]]).tolist()
    assert (len(row), row.shape, row.dtype, sizes) == (100_000, (100_000,), np.int8, [])
    assert [*row[:40], *row[far], row[-1]] == [*expected, expected[40]]
    assert sizes == [40, 2]
    assert len(OutcomeTable("two_balls").stored("00100:000")) == 40
    assert [row[index] for index in range(40, 200)] == list(row[40:200])
    assert sizes == [40, 2, 250]
    with pytest.raises(UserError, match="00100:first"):
        cache.load_simulation_states("00100:first")


@pytest.mark.usefixtures("empty_tables")
@pytest.mark.parametrize(
    "use",
    [
        lambda row: row == -1,
        lambda row: np.stack([row, row]).mean(0),
        lambda row: row.astype(float).nonzero()[0],
        lambda row: np.where(row > -1)[0],
        lambda row: row[row != 0],
        lambda row: row[None, ::-7],
        lambda row: pickle.loads(pickle.dumps(row)),
        list,
    ],
)
def test_a_lazy_row_serves_as_its_array(use):
    table = OutcomeTable("two_balls")
    lazy = use(lazy_row.LazyRow(table, "00100:000", 60))
    assert type(lazy) in (np.ndarray, list)
    np.testing.assert_array_equal(lazy, use(table.statuses("00100:000", 60)))


@pytest.mark.usefixtures("empty_tables")
def test_a_large_request_says_how_long_it_will_take_before_it_starts(monkeypatch, capsys):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(OutcomeTable, "statuses", interrupted)
    with pytest.raises(KeyboardInterrupt):
        phyre.get_default_100k_cache("two_balls").get_sample()
    said = capsys.readouterr().err
    assert re.search(r"250,000,000 actions on 2,500 tasks will take about \d+ [dhm]", said)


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


def test_rows_of_padding_paint_nothing():
    objects = phyre.initialize_simulator(["00020:007"], "ball").initial_featurized_objects[0]
    padded = np.pad(objects.features[0], ((1, 2), (0, 0)))
    paint = phyre.featurized_objects_vector_to_raster
    np.testing.assert_array_equal(paint(padded), paint(objects.features[0]))
    assert not paint(padded[:1]).any()


def test_gifs_are_joined_frame_by_frame_though_some_frames_are_equal():
    dots = [np.eye(16, dtype=int) * code for code in (1, 1, 1, 2, 3)]
    phyre.vis.save_observation_series_to_gif([dots, dots[3:]], "a.gif", solved_states=[True, False])
    phyre.vis.save_observation_series_to_gif([dots[::-1]] * 2, "b.gif")
    phyre.vis.compose_gifs(["a.gif", "b.gif"], "both.gif")
    phyre.vis.compose_gifs_compact(["a.gif"], "ends.gif")
    with Image.open("both.gif") as both, Image.open("ends.gif") as ends:
        assert (both.size, ends.size) == ((32, 21 + 16), (32, 2 * 21))
        both.seek(3)
        corners = np.array(both.convert("RGB"))[[20, 20, 36], [0, 16, 0]]
    np.testing.assert_array_equal(corners, phyre.vis.WAD_COLORS[[2, 3, 1]])
    with pytest.raises(UserError, match="list of runs"):
        phyre.vis.save_observation_series_to_gif(dots, "flat.gif")


@pytest.mark.parametrize("setup", phyre.list_eval_setups())
def test_every_eval_setup_has_disjoint_splits_and_a_tier(setup):
    splits = phyre.get_fold(setup, 2)
    assert len(set().union(*splits)) == sum(map(len, splits))
    assert bool(splits[2]) == (phyre.eval_setup_to_action_tier(setup) != "ramp")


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
