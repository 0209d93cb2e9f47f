import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from agents.puzzle.rankers.layout import describe_balls, layout_of
from envs import UserError
from envs.core.storage import home
from envs.phyre import NO_BALL, Body, Task, outcomes, rollout, tables
from envs.phyre.engines.official_setup import official_python
from envs.phyre.observations import scene_of
from tests.agents.chat_server import serving

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def compile_phyre():
    outcomes("00000:000", [NO_BALL])
    rollout("00000:000", NO_BALL).images()


def compile_3d():
    for name in ("manip/Pick-v0", "soft/ClothFold-v0", "soft/PassWater-v0"):
        gymnasium.make(name, obs_mode="pixels").reset(seed=0)


def compile_rankers():
    task = Task("drop", [Body(100, 100, True, radius=8), Body.box(128, 2.5, 256, 5)], (0, 1))
    describe_balls([layout_of(scene_of(task))], np.full((1, 1, 3), 0.5, np.float32))


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Compiles before any test starts a worker or a clock. Parallel test processes share that out."""
    parallel = "PYTEST_XDIST_WORKER" in os.environ
    parts = [compile_phyre, compile_3d, compile_rankers] if parallel else [compile_phyre]
    for blocking in (False, True):
        for part in parts:
            lock = filelock.FileLock(home() / f".{part.__name__}.lock", blocking=blocking)
            with contextlib.suppress(filelock.Timeout), lock:
                part()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))  # or each model leaves a folder in /tmp


@pytest.fixture
def other_home(tmp_path):
    """For `$PHYSZOO_HOME`: it has the tasks and the compiled code, and no tables."""
    (folder := tmp_path / "home" / "phyre").mkdir(parents=True)
    (folder.parent / "compiled").symlink_to(home("compiled"))
    (folder / "tasks-v1.npz").symlink_to(home("phyre") / "tasks-v1.npz")
    return folder.parent


@pytest.fixture
def official():
    try:
        official_python()
    except UserError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def empty_tables(tmp_path, monkeypatch):
    root = tmp_path / "outcomes"
    root.mkdir()
    monkeypatch.setattr(tables, "_root", lambda: root)
    return root


@pytest.fixture
def shelf():
    """A green ball on a shelf, to be knocked off onto the purple floor."""
    bodies = [
        Body(100, 110.5, dynamic=True, radius=8),
        Body.box(128, 2.5, 256, 5),
        Body.box(100, 100, 40, 5),
    ]
    return Task("shelf:0", bodies, (0, 1))


@pytest.fixture
def knock():
    """An action that solves `shelf`."""
    return np.array([92 / 255, 160 / 255, 0.3])


@pytest.fixture
def command(tmp_path):
    """Runs `python -m runners.NAME ...` in a folder of its own, which can import `tests`."""

    def run(name, *arguments, wait=True, **variables):
        process = subprocess.Popen(
            [sys.executable, "-m", f"runners.{name}", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A suite that is started in the background ignores Ctrl-C, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        if not wait:
            return process
        stdout, stderr = process.communicate(timeout=300)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    return run


@pytest.fixture
def chat_server(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server
