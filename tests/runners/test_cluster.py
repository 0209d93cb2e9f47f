"""On a real Ray head and worker node, on loopback. The nodes cannot import the user's files."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from envs.phyre import outcomes, standard_actions
from runners import Run
from tests.runners.toys import COUNTDOWN, results

RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
LOOPBACK = "127.0.0.2"  # Ray would swap 127.0.0.1 for the machine's outward address
AGENT = """
import os, pathlib, time
import numpy as np

class Mine:
    def act(self, observation):
        (arrivals := pathlib.Path({arrivals!r})).joinpath(str(os.getpid())).touch()
        while len(os.listdir(arrivals)) < 2:  # so that the run cannot end before both nodes work
            time.sleep(0.05)
        return np.random.uniform(-1, 1, 1)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def node(temporary, *flags):
    """Yields a function that kills all of it. What it then leaves is in the folder `temporary`."""
    temporary.mkdir()
    command = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"]
    command += [
        f"--node-ip-address={LOOPBACK}",
        "--num-cpus=1",
        "--object-store-memory=80000000",
        "--min-worker-port=0",  # any free one: nodes on one machine would race for Ray's usual range
        "--max-worker-port=0",
        *flags,
    ]
    variables = os.environ | RAY | {"PYTHONUNBUFFERED": "1", "TMPDIR": str(temporary)}
    process = subprocess.Popen(
        command, cwd="/", env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True
    )

    def kill():
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    with process:
        try:
            assert any("Ray runtime started" in line for line in process.stdout)
            yield kill
        finally:
            kill()


@pytest.mark.slow
def test_a_cluster_gives_local_results_though_a_node_is_killed(command, tmp_path, other_home):
    (arrivals := tmp_path / "arrivals").mkdir()
    (tmp_path / "mine.py").write_text(AGENT.format(arrivals=str(arrivals)))
    port = free_port()
    cluster = ("--ray", f"{LOOPBACK}:{port}")
    playing = ("--env", COUNTDOWN, "--agent", "mine:Mine")
    with ExitStack() as stack:
        # Sockets need a shorter path than tmp_path.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        head = ("--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}")
        stack.enter_context(node(scratch / "head", *head))

        evaluation = ("eval", *playing, "--episodes", 120, "--videos", 1, "--log-steps", "reward")
        process = command(
            *evaluation,
            "--env-kwargs",
            "pause=0.02",
            *cluster,
            "--workers=2",
            "--out",
            "spread",
            wait=False,
            **RAY,
        )
        stack.callback(process.kill)
        # Only now, or Ray might attach the command itself to the node that is going to be killed.
        while process.poll() is None and not any(arrivals.iterdir()):
            time.sleep(0.05)
        kill_worker = stack.enter_context(node(scratch / "other", f"--address={LOOPBACK}:{port}"))
        while process.poll() is None and not played_out_of_order(tmp_path / "spread"):
            time.sleep(0.05)
        assert process.poll() is None, process.communicate()
        kill_worker()
        assert process.wait(120) == 0, process.communicate()
        process.communicate()
        assert command(*evaluation, "--out", "local").returncode == 0
        spread, local = Run(tmp_path / "spread"), Run(tmp_path / "local")
        assert (results(spread), spread.summary) == (results(local), local.summary)
        for name in (local.episodes[0]["video"], local.episodes[-1]["step_log"]):
            assert (spread.path / name).read_bytes() == (local.path / name).read_bytes()

        for out, flags in (("demos-spread", cluster), ("demos-local", ())):
            result = command("collect", *playing, "--episodes", 5, "--out", out, *flags, **RAY)
            assert result.returncode == 0, result.stderr
        assert results(Run(tmp_path / "demos-spread")) == results(Run(tmp_path / "demos-local"))

        for balls, task_id in enumerate(("00000:000", "00100:000"), 1):  # shipped, and simulated
            build = ("cache", "build", "--tasks", task_id, "--actions", 300)
            result = command(*build, *cluster, PHYSZOO_HOME=str(other_home), **RAY)
            assert result.returncode == 0, result.stderr
            (row,) = other_home.rglob(f"{task_id.replace(':', '_')}.npy")
            assert np.array_equal(np.load(row), outcomes(task_id, standard_actions(300, balls)))
        assert not list(scratch.glob("head/physzoo-*"))


def played_out_of_order(folder):
    """Which shows that both nodes are at work."""
    cases = (
        [episode["case"] for episode in Run(folder).episodes]
        if (folder / "episodes.jsonl").exists()
        else []
    )
    return cases != sorted(cases)


@pytest.mark.slow
@pytest.mark.parametrize("address", ["nonsense", None])
def test_a_cluster_that_is_not_there_is_refused_at_once(address, command, tmp_path):
    result = command(
        "eval",
        "--env",
        COUNTDOWN,
        "--agent",
        "random",
        "--ray",
        address or f"127.0.0.1:{free_port()}",
    )
    assert (result.returncode, "ray start" in result.stderr, list(tmp_path.iterdir())) == (
        2,
        True,
        [],
    )
