import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs import UserError
from runners import evaluate
from runners.reporting.output import report
from runners.reporting.statistics import best_step, interquartile_mean, positive_rates
from runners.training import train
from tests.runners.toys import COUNTDOWN, Climber, Counter

BALL = "phyre/BallWithin-v0"


def printed(capsys, *runs, names=(), format="table", out=None, rrlfd=False):
    capsys.readouterr()
    report([run.path for run in runs], names, format, out and Path(out), rrlfd, 0)
    return capsys.readouterr().out


def test_phyre_runs_are_compared_in_every_format(capsys):
    options = {"fold": "0-1", "episodes": 8, "env_kwargs": {"max_attempts": 60}}
    sweep = evaluate(BALL, "sweep", failure_videos=1, **options)
    oracle = evaluate(BALL, "oracle", **options)
    text = printed(capsys, sweep, oracle, out="report")
    mean, spread = sweep.summary["auccess"], sweep.summary["std_over_folds"]["auccess"]
    assert f"{100 * mean:.1f} ± {100 * spread:.1f}" in text
    assert "oracle (privileged)" in text
    paper = pd.read_csv("report/paper.csv", index_col="agent")[
        f"{BALL}: success_within_10_attempts"
    ]
    early = [episode["success"] and episode["attempts"] <= 10 for episode in sweep.episodes]
    assert paper.to_dict() == {"sweep": np.mean(early), "oracle": 1}
    assert (
        sweep.summary["success_within_10_attempts"]
        == np.mean(early)
        < sweep.summary["success_rate"]
    )
    assert "Different" not in text
    (pair,) = pd.read_csv("report/differences.csv").to_dict("records")
    assert (pair["difference"], pair["cases"], pair["worse"]) == (pytest.approx(1 - mean), 16, 0)
    assert pair["low"] < pair["difference"] <= pair["high"]
    assert rf"sweep & {BALL} & 16 & {100 * mean:.1f} $\pm$" in Path("report/report.tex").read_text()
    page = Path("report/report.html").read_text()
    assert all(
        words in page
        for words in ("success against attempts", "AUCCESS by template", "data:image/gif")
    )
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert printed(capsys, sweep, oracle, format="csv") == Path("report/scores.csv").read_text()
    with pytest.raises(UserError, match="in use"):
        printed(capsys, sweep, out="report")


def test_other_cases_other_envs_and_departures_are_never_passed_over(capsys):
    first = evaluate(COUNTDOWN, "random", episodes=6)
    fewer = evaluate(COUNTDOWN, Counter, episodes=4, env_kwargs={"pause": 1e-6})
    (fewer.path / "summary.json").unlink()
    others = (
        evaluate(COUNTDOWN, "random", episodes=6, seed=1),
        evaluate("CartPole-v1", "random", episodes=2),
    )
    for format in ("table", "markdown", "latex"):
        text = printed(capsys, first, fewer, *others, names=list("abcd"), format=format)
        for words in (
            "b (4) and a (6) share 4",
            "c (6) and a (6) share 0",
            "differ in pause",
            "only within",
            "b (online, unfinished)",
        ):
            assert words in text


def test_a_users_text_stays_text(capsys):
    run, name = evaluate(COUNTDOWN, "random", episodes=2), r"=<script>|$\x$ & [red]_/../é"
    assert name in printed(capsys, run, names=[name], out="report")
    assert "<script>" not in Path("report/report.html").read_text()
    assert pd.read_csv("report/scores.csv")["run"][0] == f"'{name}"
    assert r"\textbackslash{}x\$ \& {[}red{]}\_" in Path("report/report.tex").read_text()
    assert r"\<script\>\|" in Path("report/report.md").read_text()
    assert Path("report/script-x-red-_-é_episodes.csv").exists()


def test_a_run_cannot_put_outside_files_into_a_page(capsys):
    run = evaluate(COUNTDOWN, "random", episodes=1)
    (run.path / "episodes.jsonl").write_text(
        json.dumps(run.episodes[0] | {"success": False, "video": "../../a.gif"})
    )
    with pytest.raises(UserError, match="outside itself"):
        printed(capsys, run, out="report")


def test_predictions_learning_curves_and_rrlfds_logs(capsys):
    class Guesses:
        def reset(self, *, seed, info):
            self.notes = {}

        def act(self, observation):
            self.notes.setdefault("predicted_success", observation > 4)
            return np.zeros(1)

    run = evaluate(COUNTDOWN, Guesses, episodes=30, env_kwargs={"max_episode_steps": 8})
    training = train(COUNTDOWN, Climber, steps=4, eval_every=2, eval_episodes=2, out="train")
    printed(capsys, run, training, names=["p", "t"], out="report", rrlfd=True)
    lengths = run.episodes_frame()["extra.length"]
    details = pd.read_csv("report/details.csv").iloc[0]
    assert details["true_positive_rate"] == pytest.approx((lengths[lengths % 2 == 0] > 4).mean())
    assert details["false_positive_rate"] == pytest.approx((lengths[lengths % 2 == 1] > 4).mean())
    assert "learning" in Path("report/report.html").read_text()
    *lines, footer = Path("report/p_log.txt").read_text().splitlines()
    endings = [
        "failure: time limit " if n == 9 else "failure" if n % 2 else "success" for n in lengths
    ]
    assert lines == [f"{number}: {ending}" for number, ending in enumerate(endings)]
    assert (
        footer
        == f"Done; Success rate {endings.count('success')} / 30 ({endings.count('success') / 0.3:.4f}%)"
    )
    assert (
        np.loadtxt(io.StringIO(Path("report/p_lengths.txt").read_text())).tolist()
        == lengths.clip(upper=8).tolist()
    )


class Idles(Climber):
    def fit(self, data, on_progress):
        for step, loss in enumerate((3.0, 1.0, 2.0), 1):
            on_progress(step, {"loss": loss})


def test_the_best_step_among_ties_is_that_of_the_best_checkpoint(capsys):
    run = train(COUNTDOWN, Idles, steps=3, eval_every=1, eval_episodes=2, out="train")
    printed(capsys, evaluate(COUNTDOWN, "random", episodes=2), run, out="report")
    assert pd.read_csv("report/learning.csv")["best_step"][0] == run.summary["best"]["step"] == 3


def test_the_best_loss_is_the_lowest():
    losses = pd.Series({1: 3.0, 2: 1.0, 3: 2.0}, name="train/loss")
    run = train(COUNTDOWN, Idles, steps=3, eval_episodes=1, out="train")
    assert best_step(run, losses) == 2


@given(st.lists(st.floats(-9, 9), min_size=4, max_size=4))
def test_the_interquartile_mean_is_that_of_the_middle_half(values):
    assert interquartile_mean(values) == pytest.approx(np.mean(sorted(values)[1:3]))


def test_a_rate_is_undefined_for_an_empty_class():
    assert positive_rates(pd.Series([True, False]), pd.Series([True, True])) == pytest.approx(
        (0.5, np.nan), nan_ok=True
    )
