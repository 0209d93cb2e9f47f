"""An interval is the same wherever it is shown, stays in its range, and holds the truth."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.intervals import STUDIES, coverage
from runners.reporting.printout import print_summary
from runners.reporting.wording import Rounding
from runners.store.figures import Estimate
from runners.store.summary import summarize
from tests.runners.stored import episode, failed, stored
from tests.runners.test_report import printed


def intervals_of(values, scores=("score",), **keys):
    rows = [episode(i, v == 1, v, **dict.fromkeys(scores, v), **keys) for i, v in enumerate(values)]
    return summarize(rows, scores, ())["intervals"]


@pytest.mark.parametrize("scenes", [5, pytest.param(30, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", STUDIES)
def test_intervals_hold_the_true_mean(name, scenes):
    """No method reaches 95% on a few values from a heavy tail."""
    least = 0.8 if "log-normal" in name and scenes == 5 else 0.89
    assert coverage(STUDIES[name], scenes, trials=200) >= least


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 5), (5, 5), (3, 10), (1, 200)])
def test_zeros_and_ones_give_the_textbook_intervals(hits, count):
    found, test = intervals_of([1] * hits + [0] * (count - hits)), stats.binomtest(hits, count)
    assert found["success_rate"] == pytest.approx(tuple(test.proportion_ci(method="wilson")))
    assert found["score"] == pytest.approx(tuple(test.proportion_ci(method="exact")))


def test_a_return_has_students_interval_with_more_room_for_a_long_tail():
    def student(values):
        return stats.ttest_1samp(values, 0).confidence_interval()

    even, skewed = [2, 4, 6, 8], [2, 3, 3, 40]
    assert intervals_of(even)["mean_return"] == pytest.approx(tuple(student(even)))
    low, high = intervals_of(skewed)["mean_return"]
    assert (low, high > student(skewed).high + 1) == (pytest.approx(student(skewed).low), True)


def test_many_scenes_give_an_interval_no_wider_than_it_must_be():
    values = np.random.default_rng(0).beta(8, 3, 1000)
    for name in ("score", "mean_return"):
        low, high = intervals_of(values.tolist())[name]
        assert (high - low) / 2 == pytest.approx(1.96 * stats.sem(values), rel=0.1)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), st.floats(0, 1)), min_size=1))
def test_a_bounded_figure_has_width_and_stays_in_its_range(rows):
    episodes = [episode(case, v > 0.5, fold=fold, score=v, spl=v) for fold, case, v in rows]
    summary = summarize(episodes, ["score"], ())
    for name in ("score", "spl", "success_rate"):
        low, high = summary["intervals"][name]
        assert 0 <= low <= summary[name] + 1e-12
        assert summary[name] - 1e-12 <= high <= 1
        assert high - low > 0.1


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6))
def test_any_finite_returns_give_a_summary_that_json_can_hold(values):
    rows = [episode(i, None, v, fold=i % 2, score=v) for i, v in enumerate(values)]
    summary = json.loads(json.dumps(summarize(rows, ["score"], ()), allow_nan=False))
    if ends := summary["intervals"]["mean_return"]:
        assert ends[0] < ends[1]


def test_a_score_is_bounded_as_its_env_says_unless_it_leaves_that_range():
    assert intervals_of([0, 0], {"gap": (-5, 5)})["gap"] == pytest.approx([-4.21, 4.21], abs=0.01)
    low, high = intervals_of([-0.1, 0.9, 0.95], ["normalized_performance"])[
        "normalized_performance"
    ]
    assert (low < -0.1, high) == (True, 1)
    for values, scores in (([0.2, 0.4, 7], ["score"]), ([0.2, 0.4], {"score": (None, None)})):
        found = intervals_of(values, scores)
        assert found["score"] == found["mean_return"]


def test_equal_returns_give_no_interval_and_not_one_of_no_width(capsys):
    print_summary(run := stored("run", [episode(case, False, 0.1) for case in range(7)]))
    assert run.summary["intervals"]["mean_return"] is None
    assert "0.1000  (no spread, so no interval)" in capsys.readouterr().out


def test_repeats_and_overlapping_folds_add_no_scene():
    values = np.random.default_rng(0).random(12).tolist()
    again = [
        episode(case, v == 1, v, fold=fold, repeat=repeat, score=v)
        for case, v in enumerate(values)
        for fold in range(3)
        for repeat in range(2)
    ]
    for name, ends in summarize(again, ["score"], ())["intervals"].items():
        assert ends == pytest.approx(intervals_of(values)[name])


def test_folds_that_disagree_give_students_interval_over_folds():
    means, noise = [10, 20, 60], [-1, 0, 1] * 20
    rows = [
        episode(100 * fold + case, None, mean + offset, fold=fold)
        for fold, mean in enumerate(means)
        for case, offset in enumerate(noise)
    ]
    over_folds = stats.ttest_1samp(means, 0).confidence_interval()
    assert summarize(rows, [], ())["intervals"]["mean_return"] == pytest.approx(tuple(over_folds))


def test_summary_printout_and_report_agree_even_if_an_old_summary_does_not(capsys):
    random = np.random.default_rng(0)
    rows = [
        episode(f"task{case}", bool(v > 0.4), 9 * v, fold=fold, auccess=v, spl=v / 2, attempts=case)
        for fold in range(4)
        for case, v in enumerate(random.random(20), fold)
    ]
    run = stored("run", [*rows, failed("lost") | {"fold": 0}], scores=["auccess"])
    summary = run.summary
    print_summary(run)
    printout = capsys.readouterr().out
    (run.path / "summary.json").write_text(json.dumps(summary | {"intervals": {"auccess": [0, 9]}}))
    text, row = printed(capsys, run, out="report"), pd.read_csv("report/scores.csv").iloc[0]
    assert len(summary["intervals"]) == 5
    for name, ends in summary["intervals"].items():
        assert [row[f"{name}_low"], row[f"{name}_high"]] == pytest.approx(ends)
        shown = Rounding(name, [Estimate(summary[name], ends)]).span(ends)
        assert shown in text
        assert shown in printout.replace("%", "")
    assert [row["low"], row["high"]] == pytest.approx(summary["intervals"]["auccess"])


def test_runs_that_agree_on_five_cases_are_not_shown_to_be_equal(capsys):
    runs = [stored(name, [episode(case, False) for case in range(5)], agent=name) for name in "ab"]
    assert "+0.0 (-52.2 to +52.2)" in printed(capsys, *runs)


@pytest.mark.parametrize(
    ("name", "estimate", "text"),
    [
        (
            "mean_return",
            Estimate(0.37, (0.284, 0.456), 9, 0.04243),
            "0.370 ± 0.042 (0.284 to 0.456)",
        ),
        ("mean_return", Estimate(-12345.6, (-12999.9, -11700.2)), "-12346 (-13000 to -11700)"),
        ("mean_return", Estimate(-1e-9, (-2, 2)), "0.0 (-2.0 to 2.0)"),
        ("mean_return", Estimate(2e30, (1.5e30, 2.5e30)), "2.00e+30 (1.50e+30 to 2.50e+30)"),
        ("mean_return", Estimate(math.pi), "3.142"),
        ("success_rate", Estimate(0, (0, 0.43448)), "0.0 (0.0 to 43.4)"),
    ],
)
def test_a_figure_its_spread_and_its_interval_are_rounded_alike(name, estimate, text):
    assert Rounding(name, [estimate]).cell(estimate) == text
