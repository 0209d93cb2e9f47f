import numpy as np
import pytest

from envs.phyre import OutcomeTable, outcomes, standard_actions, tables
from envs.phyre.data import ball_table

PACKED = sorted(path.stem for path in ball_table.FOLDER.glob("*.xz"))


def test_the_declared_physics_has_packed_verdicts():
    assert len(PACKED) == 25


def check_a_sample(template, tasks, engine):
    random = np.random.default_rng(int(template))
    for task_id in random.choice(ball_table.task_ids_of(template), tasks).tolist():
        row = ball_table.row_of(task_id)
        picks = [random.permutation(np.flatnonzero(row == status))[:40] for status in (-1, 0, 1)]
        assert all(map(len, picks))
        sample = np.concatenate(picks)
        actions = standard_actions(ball_table.ACTIONS)[sample]
        assert np.array_equal(row[sample], outcomes(task_id, actions, engine=engine))


@pytest.mark.parametrize("template", PACKED)
def test_a_seeded_sample_of_the_packed_verdicts_is_simulated_again(template):
    check_a_sample(template, 2, "fast")


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_the_official_simulator_agrees_with_a_sample():
    for template in PACKED:
        check_a_sample(template, 1, "official")


def test_rows_come_back_as_they_were_packed():
    rows = map(ball_table.row_of, ball_table.task_ids_of(PACKED[0]))
    content, task_id = ball_table.pack(PACKED[0], rows), ball_table.task_ids_of(PACKED[0])[-1]
    assert np.array_equal(ball_table.unpack(content, task_id), ball_table.row_of(task_id))


@pytest.mark.usefixtures("empty_tables")
def test_a_table_simulates_only_what_is_not_shipped(monkeypatch):
    sizes = []

    def counting(task_id, actions, **options):
        sizes.append(len(actions))
        return outcomes(task_id, actions, **options)

    monkeypatch.setattr(tables, "outcomes", counting)
    OutcomeTable().build(["00000:000"], 30)
    OutcomeTable().build(["00000:000"], 100_010)
    OutcomeTable("ball", "plain").build(["00000:000"], 3)
    OutcomeTable("two_balls").build(["00000:000"], 4)
    assert sizes == [10, 3, 4]
    expected = outcomes("00000:000", standard_actions(100_010)[-200:])
    assert np.array_equal(OutcomeTable().stored("00000:000")[-200:], expected)
