import numpy as np
import pytest

from envs import UserError
from envs.phyre import NO_BALL, outcomes, rollout, standard_actions
from envs.phyre.engines import official as official_engine
from envs.phyre.engines.official_setup import SETTING, install
from tests.envs.phyre.scenes import random_task

BALL = np.float32([[[200, 200, 5]]])


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_random_scenes_run_exactly_as_in_the_official_engine():
    seen = set()
    for seed in range(30):
        task, actions = random_task(seed), standard_actions(12, 1 + seed % 2)
        statuses = outcomes(task, actions, engine="official")
        assert outcomes(task, actions).tolist() == statuses.tolist()
        seen.update(statuses)
        for action in (NO_BALL, actions[statuses != 0][0]):
            ours, theirs = (rollout(task, action, engine=engine) for engine in ("fast", "official"))
            assert (ours.steps, ours.longest_touch) == (theirs.steps, theirs.longest_touch)
            np.testing.assert_allclose(ours.poses, theirs.poses, atol=1e-4)
            np.testing.assert_allclose(ours.final_poses, theirs.final_poses, atol=1e-4)
    assert seen == {-1, 0, 1}


@pytest.mark.slow
@pytest.mark.usefixtures("official")
@pytest.mark.parametrize(
    "task_id",
    [
        *("00005:096", "00018:015", "00111:025", "00115:006"),  # cores that touch at the start
        *("00009:822", "00010:325", "01003:020"),  # parallel faces
        *("00100:007", "01001:010"),  # a landing exactly on a corner
    ],
)
def test_ties_in_the_gap_between_shapes_fall_as_in_the_official_engine(task_id):
    ours, theirs = (rollout(task_id, NO_BALL, engine=engine) for engine in ("fast", "official"))
    np.testing.assert_array_equal(ours.poses, theirs.poses)


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_a_dead_worker_is_reported_and_then_replaced(shelf):
    engine = official_engine.OfficialEngine()
    engine._worker.process.kill()
    with pytest.raises(UserError, match="worker stopped"):
        engine.statuses(shelf, BALL, 1)
    assert engine.statuses(shelf, BALL, 1).tolist() == [-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exec sleep 60", "did not answer"),
        ("echo 'No module named phyre' >&2", "No module named phyre"),
    ],
)
def test_a_broken_interpreter_gives_an_error_not_a_hang(tmp_path, monkeypatch, script, message):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setenv(SETTING, str(python))
    monkeypatch.setattr(official_engine, "_TIMEOUT", 2)
    with pytest.raises(UserError, match=message):
        official_engine.OfficialEngine()


def test_a_missing_set_up_names_the_command(tmp_path, monkeypatch):
    monkeypatch.delenv(SETTING, raising=False)
    monkeypatch.setenv("PHYSZOO_HOME", str(tmp_path))
    with pytest.raises(UserError, match="physzoo official"):
        official_engine.OfficialEngine()
    with pytest.raises(UserError, match=r"Python 3\.9"):
        install(str(tmp_path / "python"))
