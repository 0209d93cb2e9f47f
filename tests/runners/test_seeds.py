"""Runs of one agent under several training seeds are one row of a report, and no other runs are."""

from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from runners import evaluate, train_agent
from runners.store.writer import amend
from tests.runners.stored import episode, stored
from tests.runners.test_report import printed
from tests.runners.toys import COUNTDOWN, Climber


def trained(folder, seed, mean=0.0, recipe="abc", step=10, **config):
    saved = {"digest": folder, "step": step}
    saved |= {"training": {"seed": seed, "recipe": recipe}} if recipe else {}
    return stored(
        folder, [episode(case, None, mean) for case in range(4)], checkpoints=[saved], **config
    )


def rows(capsys, *runs, **options):
    text = printed(capsys, *runs, out=f"report{len(list(Path().iterdir()))}", **options)
    folder = max(Path().glob("report*"), key=lambda path: int(path.name[6:]))
    return pd.read_csv(folder / "scores.csv"), pd.read_csv(folder / "paper.csv", index_col=0), text


def test_three_trainings_are_one_agent_with_one_learning_curve(capsys):
    options = {"steps": 4, "eval_every": 2, "eval_episodes": 2}
    trainings = [train_agent(COUNTDOWN, Climber, seed=n, out=f"t{n}", **options) for n in range(3)]
    longer = train_agent(COUNTDOWN, Climber, seed=3, out="t3", **options | {"steps": 6})
    runs = [
        evaluate(COUNTDOWN, Climber, checkpoint=each.path, episodes=5, out=f"eval-{each.path}")
        for each in (*trainings, longer)
    ]
    scores, _, _ = rows(capsys, *runs, *trainings)
    assert scores[["seeds", "episodes"]].values.tolist() == [[3, 15], [1, 5]]
    (folder,) = Path().glob("report*")
    assert pd.read_csv(folder / "seeds.csv")["seed"].tolist() == [0, 1, 2]
    assert len(list(folder.glob("*_episodes.csv"))) == 4
    assert "learning, with bands" in (folder / "report.html").read_text()


def test_the_interval_is_over_seeds_and_so_is_that_of_a_difference(capsys):
    means = [1.0, 2.0, 6.0]
    runs = [trained(f"s{seed}", seed, mean, step=seed) for seed, mean in enumerate(means)]
    base = stored("base", [episode(case, None, 1.0) for case in range(4)], agent="base")
    scores, paper, text = rows(capsys, base, *runs)
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert scores.iloc[1][["run", "mean_return"]].tolist() == ["net", 3]
    assert scores.iloc[1][["low", "high"]].tolist() == pytest.approx([low, high])
    assert paper["Toy-v0: mean_return_std_over_seeds"]["net"] == pytest.approx(stats.tstd(means))
    assert f"+2.0 ({low - 1:+.1f} to {high - 1:+.1f})" in text


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 0},
        {"recipe": "other"},
        {"recipe": None},
        {"agent": "other"},
        {"agent_kwargs": {"rate": 2}},
        {"env": "Other-v0"},
        {"env_kwargs": {"gravity": 2}},
        {"wrappers": ["Tenfold"]},
        {"sample": True},
        {"timeout": 5},
        {"marks": {"code_changed": True}},
        {"added_in_a_later_release": 1},
    ],
)
def test_runs_that_differ_in_anything_else_stay_apart(change, capsys):
    scores, paper, _ = rows(capsys, trained("a", 0), trained("b", **{"seed": 1} | change))
    assert scores["seeds"].tolist() == [1, 1]
    assert paper.filter(regex="mean_return$").count().sum() == 2


def test_runs_between_which_the_users_code_was_edited_stay_apart(capsys):
    runs = trained("a", 0), trained("b", 1)
    for run in runs:
        amend(run, {}, code={"my_agent": run.path.name})
    assert len(rows(capsys, *runs)[0]) == 2
    assert "differ in code.my_agent" in rows(capsys, *runs, names=["x", "x"])[2]


def test_an_agent_that_is_fitted_in_its_evaluation_has_the_runs_seed(capsys):
    runs = [evaluate(COUNTDOWN, Climber, episodes=3, seed=seed) for seed in (0, 1)]
    scores, _, text = rows(capsys, *runs)
    assert (scores["seeds"].tolist(), "did not play the same cases" in text) == ([2], True)


def test_seeds_that_were_evaluated_at_two_steps_make_a_row_for_each_step(capsys):
    runs = [trained(f"{step}-{n}", n, step, step=step) for n in (0, 1) for step in (10, 20)]
    scores, _, _ = rows(capsys, *runs)
    assert scores[["seeds", "mean_return"]].values.tolist() == [[2, 10], [2, 20]]


def test_runs_that_do_not_record_their_training_are_grouped_by_name_alone(capsys):
    runs = [trained(f"old{seed}", seed, seed, recipe=None) for seed in range(3)]
    scores, _, text = rows(capsys, *runs)
    assert (len(scores), "give them one name" in text) == (3, True)
    scores, _, text = rows(capsys, *runs, names=["x", "x", "y"])
    assert scores[["run", "seeds", "mean_return"]].values.tolist() == [["x", 2, 0.5], ["y", 1, 2]]
    assert "seeds (" not in text


def test_different_names_keep_seeds_apart(capsys):
    scores, _, _ = rows(capsys, trained("a", 0), trained("b", 1), names=["first", "second"])
    assert scores["run"].tolist() == ["first", "second"]


def test_what_a_shared_name_hides_is_disclosed(capsys):
    runs = trained("a", 0), trained("b", 0, recipe="other", agent_kwargs={"rate": 2})
    scores, _, text = rows(capsys, *runs, names=["x", "x"])
    assert len(scores) == 1
    assert "differ in training settings, agent_kwargs.rate" in text
    assert "share a training seed" in text


def test_the_paper_table_has_a_row_for_each_agent_and_a_column_for_each_setup(capsys):
    runs = [
        trained("a", 0, 1, env="Near-v0"),
        trained("b", 0, 2, env="Far-v0", env_kwargs={"split": "test"}),
        trained("c", 0, 3, env="Far-v0", env_kwargs={"split": "test"}, agent="kde"),
        trained("d", 0, 4, env="Far-v0", env_kwargs={"split": "dev"}, agent="mem"),
    ]
    text = printed(capsys, *runs, format="latex", out="report")
    assert r"\multicolumn{1}{c}{Far-v0 (split=dev)} \\" in text
    assert "net & 1.000 & 2.000 &  \\\\\nkde &  & 3.000 &  \\\\\nmem &  &  & 4.000" in text
    assert "| Agent | Near-v0: Mean return |" in Path("report/report.md").read_text()
    assert 'colspan="1">Near-v0<' in Path("report/report.html").read_text()


def test_variants_of_one_agent_keep_their_rows_across_setups(capsys):
    runs = [
        trained(f"{env}{rate}{seed}", seed, rate, env=f"{env}-v0", agent_kwargs={"rate": rate})
        for env in "AB"
        for rate in (1, 2)
        for seed in range(2)
    ]
    paper = rows(capsys, *runs)[1][["A-v0: mean_return", "B-v0: mean_return"]]
    assert paper.T.to_dict("list") == {"net (rate=1)": [1, 1], "net (rate=2)": [2, 2]}


def test_success_within_ten_attempts_is_left_out_where_fewer_were_allowed(capsys):
    def run(folder, last):
        rows = [episode(str(n), True, attempts=n, auccess=0.5) for n in (1, min(last, 10))]
        rows.append(episode("lost", False, attempts=last, auccess=0) | {"outcome": "time_limit"})
        return stored(folder, rows, scores=["auccess"])

    assert run("full", 100).summary["success_within_10_attempts"] == 2 / 3
    assert "Success@10" not in printed(capsys, run("short", 5))
