"""What summaries and reports disclose, and what they survive: any info, and a full disk."""

import csv
import errno
import io
import itertools
import json
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runners import evaluate
from runners.reporting import output
from runners.reporting.printout import print_summary
from runners.store.reader import OWN_KEYS
from tests.runners.stored import episode, failed, stored
from tests.runners.test_report import printed
from tests.runners.toys import Countdown

FORMATS = ("table", "markdown", "latex")
MARKUP = '=<b>[/red]|$\\x_&%"\x1b[2J\r\n\x00\ud800é'


def every_text(capsys, run):
    capsys.readouterr()
    print_summary(run)
    texts = [capsys.readouterr().out, *(printed(capsys, run, format=each) for each in FORMATS)]
    printed(capsys, run, out="report")
    return [*texts, Path("report/report.html").read_text()]


def test_each_figure_says_which_episodes_it_covers(capsys):
    run = stored("run", [episode(0, True, 4.0), episode(1, False, 2.0), failed(2), failed(3)])
    summary = run.summary
    assert (summary["success_rate"], summary["mean_return"]) == (0.25, 3)
    assert summary["episodes_covered"] == {"success_rate": 4, "mean_return": 2}
    for text in every_text(capsys, run):
        assert "over 2 of 4 episodes" in text
        assert "Rates and scores cover all 4, with an error as a failure" in text
    row = pd.read_csv("report/scores.csv").iloc[0]
    assert row[["errors", "success_rate_episodes", "mean_return_episodes"]].tolist() == [2, 4, 2]


def test_edited_code_and_retries_are_disclosed(capsys):
    retries = [{"episodes": 3, "timeout": 0.5}, {"episodes": 1, "timeout": None}]
    run = stored("run", [episode(0)], {"code_changed": True, "retries": retries})
    for text in every_text(capsys, run):
        assert "code was edited" in text
        assert (
            "3 error episodes (from under a timeout of 0.5 s), then 1 error episode again" in text
        )


def test_an_envs_own_error_in_a_run_of_the_first_release_is_no_exception(capsys):
    run = stored("run", [episode(case, False, 1.0) | {"outcome": "error"} for case in range(2)])
    assert (run.summary["outcomes"], run.summary["success_rate"]) == ({"info.error": 2}, 0)
    assert "Errors" not in printed(capsys, run)


class Teller(Countdown):
    """Each episode has the next of `infos`, whose first key is the env's score."""

    infos = ({},)

    def __init__(self):
        super().__init__()
        self.metadata = self.metadata | {"scores": list(self.infos[0])[:1]}
        self.next_infos = itertools.cycle(self.infos)

    def reset(self, **kwargs):
        self.info = next(self.next_infos)
        return super().reset(**kwargs)

    def step(self, action):
        *result, info = super().step(action)
        return *result, self.info | {"is_success": info["is_success"]}


gymnasium.register("Teller-v0", Teller, disable_env_checker=True)
KEYS = [*OWN_KEYS, "self", "", "a", "a/b", "a.b", "spl", "attempts", "auccess", "rotation_error"]
KEYS += ["predicted_success", "success_rate", "mean_return", "episodes", "intervals", "errors"]
KEYS += ["run", "env", "low", "iqm", "privileged", "template", MARKUP.replace("\ud800", "")]
VALUES = [0.5, -7, 1.7e308, -1.7e308, 5e-324, 10**30, True, float("nan"), float("inf")]
VALUES += [None, "error", "", MARKUP, {"b": 1}, [1, 2]]
INFOS = st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), min_size=1, max_size=9)
_FOLDERS = itertools.count()


def check_reports_of(infos, capsys):
    Teller.infos, out = infos, f"report{next(_FOLDERS)}"
    run = evaluate("Teller-v0", "random", episodes=4, out=f"run-{out}")
    summary, rate = run.summary, sum(each["steps"] % 2 == 0 for each in run.episodes) / 4
    json.dumps(summary, allow_nan=False)
    assert (summary["episodes"], summary["success_rate"], summary["privileged"]) == (4, rate, False)
    capsys.readouterr()
    print_summary(run)
    texts = [capsys.readouterr().out, printed(capsys, run, run, names="ab", out=out, rrlfd=True)]
    files = {path.name: path.read_bytes().decode() for path in Path(out).iterdir()}
    for text in (*texts, *files.values()):
        assert text.replace("\n", "").isprintable()
    assert "<b>" not in files["report.html"]
    assert len(files["a_log.txt"].splitlines()) == 5
    for name in (name for name in files if name.endswith(".csv")):
        table = list(csv.reader(io.StringIO(files[name])))
        assert len(set(map(len, table))) == 1
        assert not any(cell.startswith("=") for row in table for cell in row)
    for table in re.findall(r"(?:^\|.*\n)+", files["report.md"], re.MULTILINE):
        assert len({line.count(" | ") for line in table.splitlines()}) == 1
    row = pd.read_csv(f"{out}/scores.csv").iloc[0]
    assert row[["run", "env", "episodes", "success_rate"]].tolist() == ["a", "Teller-v0", 4, rate]
    assert row["mean_return"] == pytest.approx(run.episodes_frame()["return"].mean())


@pytest.mark.parametrize(
    "values", [(MARKUP, 0.5), (1.7e308, -1.7e308, 1.7e308), (None, float("inf"))]
)
def test_every_awkward_key_at_once_leaves_our_figures_alone(values, capsys):
    check_reports_of([dict.fromkeys(["auccess", *KEYS], value) for value in values], capsys)


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(INFOS, min_size=1, max_size=3))
def test_no_info_crashes_or_corrupts_a_summary_or_a_report(capsys, infos):
    check_reports_of(infos, capsys)


def test_a_reason_for_each_episode_does_not_flood_the_tables(capsys):
    run = stored("run", [episode(case) | {"outcome": f"fell at {case}"} for case in range(500)])
    assert "492 others 98.4" in printed(capsys, run, out="report")
    assert pd.read_csv("report/details.csv")["other_outcomes"][0] == pytest.approx(0.8)


def test_a_terminal_that_cannot_show_a_character_gets_its_escape(monkeypatch):
    run = stored("run", [episode(0, 高=1) | {"outcome": "高"}])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    print_summary(run)
    output.report([run.path], (), "table", None, False, 0)
    assert sys.stdout.buffer.getvalue().count(rb"\u9ad8") == 2


def test_a_narrow_terminal_breaks_no_figure(capsys, monkeypatch):
    rows = [episode(str(n), n < 3, n, fold=n % 2, auccess=n / 9, attempts=6 * n) for n in range(9)]
    run = stored("run", rows, scores=["auccess"])
    cells = set(re.findall(r"\S+ ± \S+ \(\S+ to \S+\)", printed(capsys, run)))
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    narrow = printed(capsys, run)
    assert len(cells) == 4
    assert all(cell in narrow for cell in cells)


@pytest.mark.parametrize("stop", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_report_that_is_cut_short_leaves_only_the_users_files(stop, capsys, monkeypatch):
    def write_until_full(path, text):
        if path.suffix == ".html":
            raise stop
        path.write_text(text)

    run = stored("run", [episode(0)])
    Path("report").mkdir()
    Path("report/.gitignore").write_text("*")
    with monkeypatch.context() as full:
        full.setattr(output, "write_text", write_until_full)
        with pytest.raises(type(stop)):
            printed(capsys, run, out="report")
    assert [path.name for path in Path("report").iterdir()] == [".gitignore"]
    printed(capsys, run, out="report")


@pytest.mark.slow
@pytest.mark.parametrize("limit", [100, 8000])
def test_a_full_disk_is_named_and_the_same_command_works_later(limit):
    """The lower limit already stops what is printed."""

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    run = stored("run", [episode(case, case % 2 == 0) for case in range(1000)])
    line = [sys.executable, "-B", "-m", "runners.report", run.path, "--out", "report"]
    with open("printed.txt", "w") as file:
        full = subprocess.run(
            line, preexec_fn=limit_files, stdout=file, stderr=subprocess.PIPE, text=True
        )
    assert (full.returncode, full.stderr.count("\n")) == (2, 1), full.stderr
    assert "Make room" in full.stderr
    subprocess.run(line, check=True)
    assert Path("report/report.html").exists()
