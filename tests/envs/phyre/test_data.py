import os
import subprocess
import sys

import pytest

from envs import UserError
from envs.phyre import load_task, outcomes
from envs.phyre.data import catalog, wheel
from envs.phyre.data.folds import ACTION_TIERS, load_fold
from envs.phyre.task import template_of


@pytest.mark.parametrize("setup", ACTION_TIERS)
def test_splits_are_disjoint_and_of_the_official_sizes(setup):
    sizes = [2000, 600, 600] if "tools" in setup else [1600, 400, 500]
    for fold in (load_fold(setup, index) for index in range(10)):
        assert [len(split) for split in fold] == sizes
        assert len({*fold.train, *fold.dev, *fold.test}) == sum(sizes)
        shared = set(map(template_of, fold.trainval)) & set(map(template_of, fold.test))
        assert len(shared) == (25 if "within" in setup else 0)


@pytest.mark.parametrize(("tier", "balls"), [("ball", 1), ("two_balls", 2)])
def test_published_solutions_solve_their_tasks(tier, balls):
    tasks = map(load_task, catalog.task_ids(tier)[::50])
    statuses = [
        s for task in tasks for s in outcomes(task, catalog.published_solutions(task, balls))
    ]
    assert (
        statuses.count(1) > 0.98 * len(statuses) > 300
    )  # a few fail in the official simulator too


@pytest.mark.slow
def test_two_processes_convert_a_local_wheel_once_over_a_damaged_file(tmp_path):
    (tmp_path / "phyre").mkdir()
    (tmp_path / "phyre" / "tasks-v1.npz").write_bytes(b"PK\x03\x04 cut short")
    variables = {"PHYSZOO_HOME": str(tmp_path), wheel.SETTING: str(wheel.official_wheel())}
    script = "from envs.phyre.data import catalog; print(catalog.load_task('00004:139').digest())"
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for _ in range(2)
    ]
    output = "".join(process.communicate()[0] for process in processes)
    assert output.count(load_task("00004:139").digest()) == 2
    assert (output.count("Converting"), output.count("Downloading")) == (1, 0)


def test_a_failed_download_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.delenv(wheel.SETTING, raising=False)
    monkeypatch.setenv("PHYSZOO_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(UserError, match=f"(?s)Could not download.*{wheel.SETTING}"):
        wheel.official_wheel()


NOT_FOUND = "ERROR: No matching distribution found for phyre==0.2.2\n"
RETRY = "WARNING: Retrying (Retry(total=0)) after connection broken by 'ProxyError()': /phyre/\n"
NOTICES = [
    "\n[notice] A new release of pip is available\n[notice] To update, run: pip install -U pip\n",
    "WARNING: You are using pip version 21.2.4.\nYou should consider upgrading.\n",
]


@pytest.mark.parametrize("notice", NOTICES)
@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (NOT_FOUND, "No matching distribution"),
        (RETRY + NOT_FOUND, "could not reach its index: 'ProxyError"),
        (RETRY + "ERROR: [Errno 28] No space left on device\n", "No space left"),
    ],
)
def test_a_failed_download_quotes_its_cause(tmp_path, monkeypatch, report, cause, notice):
    monkeypatch.delenv(wheel.SETTING, raising=False)
    monkeypatch.setenv("PHYSZOO_HOME", str(tmp_path))
    failed = subprocess.CompletedProcess([], 1, "", report + notice)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with pytest.raises(UserError, match=cause) as raised:
        wheel.official_wheel()
    assert "pip install" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "message"), [("other.whl", "SHA-256"), ("gone.whl", "not a file")]
)
def test_a_wrong_wheel_is_refused(tmp_path, monkeypatch, name, message):
    (tmp_path / "other.whl").write_bytes(b"not it")
    monkeypatch.setenv(wheel.SETTING, str(tmp_path / name))
    with pytest.raises(UserError, match=message):
        wheel.official_wheel()
