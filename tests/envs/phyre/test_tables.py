import gzip
import json
import os
import pickle
import sys

import joblib
import numpy as np
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import phyre
from envs import UserError
from envs.phyre import OutcomeTable, outcomes, standard_actions, tables
from envs.phyre.data import ball_table

pytestmark = pytest.mark.usefixtures("empty_tables")
TASKS = ["00000:000", "00004:139"]


@pytest.fixture
def simulated(monkeypatch):
    """The size of each batch that a table simulates."""
    sizes = []
    monkeypatch.setattr(ball_table, "ACTIONS", 0)  # as if none were shipped

    def counting(task_id, actions, **kwargs):
        sizes.append(len(actions))
        return outcomes(task_id, actions, **kwargs)

    monkeypatch.setattr(tables, "outcomes", counting)
    return sizes


def test_a_table_resumes_and_extends_without_repeating_work(simulated):
    OutcomeTable().build(TASKS[:1], 100)
    OutcomeTable().build(TASKS, 150, threads=2)
    OutcomeTable().build(TASKS, 50)
    assert sorted(simulated) == [50, 100, 150]
    row = OutcomeTable().stored(TASKS[0])
    assert not row.flags.writeable
    np.testing.assert_array_equal(row, outcomes(TASKS[0], standard_actions(150)))


@pytest.mark.skipif(sys.platform == "darwin", reason="psutil lists no mapped files there")
def test_a_row_is_neither_open_nor_mapped_when_it_is_replaced(monkeypatch, official_cache):
    """Windows refuses to replace such a file."""
    write_row, written = tables._write_row, []

    def checking(folder, task_id, row):
        held = [*psutil.Process().open_files(), *psutil.Process().memory_maps()]
        assert not [each.path for each in held if each.path.startswith(str(folder / "0"))]
        written.append(len(row))
        write_row(folder, task_id, row)

    monkeypatch.setattr(tables, "_write_row", checking)
    table = OutcomeTable()
    table.build(TASKS[:1], 10)
    kept = table.stored(TASKS[0])
    np.testing.assert_array_equal(table.statuses(TASKS[0], 20)[:10], kept)
    tables.import_official(official_cache[0])
    assert written == [10, 20, 500, 500]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.integers(0, 200), st.integers(0, 300))
def test_any_request_after_any_damage_equals_simulation(count, kept_bytes):
    table = OutcomeTable("two_balls")
    for path in table.folder.glob("*.npy"):
        path.write_bytes(path.read_bytes()[:kept_bytes])
    expected = outcomes(TASKS[0], standard_actions(count, 2))
    np.testing.assert_array_equal(table.statuses(TASKS[0], count), expected)


def test_the_table_of_another_engine_version_is_kept_apart_and_readable(empty_tables):
    table = OutcomeTable()
    row = table.statuses(TASKS[0], 20)
    table.folder.parent.rename(empty_tables / "fast-older")
    assert OutcomeTable().task_ids() == []
    np.testing.assert_array_equal(OutcomeTable(engine="fast-older").statuses(TASKS[0], 20), row)
    with pytest.raises(UserError, match="read-only"):
        OutcomeTable(engine="fast-older").statuses(TASKS[0], 21)


def test_a_newer_format_is_refused():
    (OutcomeTable().folder / "table.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="Upgrade"):
        OutcomeTable()


@pytest.fixture
def official_cache(tmp_path):
    rows = {task: np.resize(np.int8([1, 0, -1, index]), 500) for index, task in enumerate(TASKS)}
    cache = {"actions": standard_actions(500), "statuses_per_task": rows}
    joblib.dump(cache, tmp_path / "simulation_cache.gz", compress=("gzip", 5))
    return tmp_path / "simulation_cache.gz", cache


def test_a_setting_points_unchanged_scripts_at_the_imported_table(official_cache, monkeypatch):
    path, official = official_cache
    tables.import_official(path)
    monkeypatch.setenv("PHYSZOO_PHYRE_TABLE", "imported")
    cache = phyre.get_default_100k_cache("ball")
    assert (len(cache), cache.task_ids) == (500, set(TASKS))
    row = cache.load_simulation_states(TASKS[1])
    np.testing.assert_array_equal(row, official["statuses_per_task"][TASKS[1]])


@pytest.mark.parametrize("unpacked", [False, True])
def test_the_official_cache_is_imported(official_cache, unpacked):
    path, cache = official_cache
    if unpacked:
        path.write_bytes(gzip.decompress(path.read_bytes()))
    tables.import_official(path)
    table = OutcomeTable("ball", "imported")
    assert table.task_ids() == TASKS
    np.testing.assert_array_equal(
        table.statuses(TASKS[1], 500), cache["statuses_per_task"][TASKS[1]]
    )


def test_a_truncated_or_foreign_cache_is_refused(official_cache):
    path, cache = official_cache
    whole = path.read_bytes()
    for size in (0, 1, 30, len(whole) // 2, len(whole) - 20):
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match="not a whole official"):
            tables.import_official(path)
    joblib.dump(cache | {"actions": cache["actions"][::-1]}, path)
    with pytest.raises(UserError, match="standard list"):
        tables.import_official(path)
    assert list(tables.stored_tables()) == []


def test_importing_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "plain.gz").write_bytes(gzip.compress(pickle.dumps(MakesAFolder())))
    joblib.dump({"actions": np.array([MakesAFolder()])}, tmp_path / "in_array.gz")
    for name in ("plain.gz", "in_array.gz"):
        with pytest.raises(UserError, match="not a whole official"):
            tables.import_official(tmp_path / name)
    assert not (tmp_path / "ran").exists()
