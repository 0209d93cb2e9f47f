"""Passing trouble in a worker costs no episode, and nothing outlives a run."""

import io
import os
import pickle
import signal
import sys
import time
from pathlib import Path

import gymnasium
import psutil
import pytest
import torch
from gymnasium.envs.registration import EnvSpec

from envs.core import jit
from runners import Run, evaluate
from runners.workers.process import _Unpickler
from tests.runners.toys import COUNTDOWN, Countdown, Leaks, SlowToCompile, StartsChildren

TOYS = "tests.runners.toys"


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def children():
    return [int(line) for line in Path("children").read_text().split()]


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_worker_that_ran_out_of_memory_is_replaced():
    assert evaluate(COUNTDOWN, Leaks, episodes=5).summary["outcomes"]["error"] == 2
    assert "error" not in evaluate(COUNTDOWN, Leaks, episodes=5, workers=1).summary["outcomes"]


def test_an_episode_that_no_worker_has_room_for_is_an_error_with_its_steps():
    lengths = [episode["steps"] for episode in evaluate(COUNTDOWN, "random", episodes=4).episodes]
    options = {"agent_kwargs": {"longest": max(lengths) - 1, "room": 9}, "log_steps": ["action"]}
    run = evaluate(COUNTDOWN, Leaks, episodes=4, workers=1, **options)
    assert ["MemoryError" in e.get("error", "") for e in run.episodes] == [
        length == max(lengths) for length in lengths
    ]
    assert len(run.steps_frame(lengths.index(max(lengths)))) == max(lengths) - 1


@pytest.mark.slow
def test_compiling_does_not_count_against_the_timeout():
    (episode,) = evaluate(COUNTDOWN, SlowToCompile, episodes=1, timeout=2).episodes
    assert episode["outcome"] != "error"
    assert episode["seconds"] > 3


@pytest.mark.slow
def test_a_suspension_does_not_count_against_the_timeout(command):
    arguments = ("--env", COUNTDOWN, "--agent", f"{TOYS}:StartsChildren", "--episodes", 1)
    arguments += ("--agent-kwargs", "then=wait", "--timeout", 3, "--out", "run")
    process = command("eval", *arguments, wait=False)
    wait_until(Path("waiting").exists)
    time.sleep(0.5)
    family = [main := psutil.Process(process.pid), *main.children(recursive=True)]
    for member in family:
        member.suspend()
    time.sleep(4)
    for member in family:
        member.resume()
    time.sleep(0.5)
    Path("waiting").unlink()
    assert process.wait(60) == 0, process.stderr.read()


@pytest.mark.parametrize("then", ["act", "die"])
def test_an_agents_child_processes_end_with_their_worker(then):
    evaluate(COUNTDOWN, StartsChildren, episodes=2, workers=1, agent_kwargs={"then": then})
    assert len(children()) >= 4
    wait_until(lambda: all(map(gone, children())))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "how", "status"),
    [
        ("eval", signal.SIGKILL, -9),
        ("eval", signal.SIGTERM, 143),
        ("train", signal.SIGINT, 130),
        ("train", signal.SIGTERM, 143),
    ],
)
def test_an_agents_child_processes_end_with_a_command_that_is_stopped(command, name, how, status):
    arguments = ("--env", COUNTDOWN, "--agent", f"{TOYS}:StartsChildren", "--out", "run")
    process = command(name, *arguments, "--agent-kwargs", "then=wait", wait=False)
    wait_until(Path("waiting").exists)
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, Run("run").finished) == (status, False)
    wait_until(lambda: all(map(gone, children())))


def test_an_env_of_the_running_script_reaches_the_workers(monkeypatch):
    own = type("Own", (Countdown,), {"__module__": "__main__"})
    monkeypatch.setattr(sys.modules["__main__"], "Own", own, raising=False)
    monkeypatch.setitem(gymnasium.registry, "Own-v0", EnvSpec("Own-v0", "__main__:Own"))
    here, there = (evaluate("Own-v0", "random", episodes=3, workers=n) for n in (None, 1))
    assert here.summary == there.summary


def test_a_ctrl_c_that_compiled_code_disguises_is_no_error_episode():
    class Disguises:
        def act(self, observation):
            try:
                raise KeyboardInterrupt
            except KeyboardInterrupt as cause:
                raise SystemError("returned a result with an exception set") from cause

    with pytest.raises(KeyboardInterrupt):
        evaluate(COUNTDOWN, Disguises)


def test_a_card_that_cannot_start_is_left_alone(monkeypatch):
    def start():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda device="cuda": start())
    monkeypatch.setattr(torch.cuda, "_lazy_init", start)
    assert evaluate(COUNTDOWN, "random", episodes=1).finished


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_worker_with_no_gpu_takes_an_agent_from_one(monkeypatch):
    layer = torch.nn.Linear(2, 2)
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:1")
        sent = pickle.dumps((layer, torch.device("cuda", 1), torch.device("meta")))
    with pytest.raises(RuntimeError, match="CUDA"):
        pickle.loads(sent)
    received, *devices = _Unpickler(io.BytesIO(sent)).load()
    assert torch.equal(received.weight, layer.weight)
    assert [device.type for device in devices] == ["cpu", "meta"]


def double(number):
    return 2 * number


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_compiled_code_that_was_cut_short_is_compiled_again(monkeypatch, pattern, share):
    monkeypatch.setenv("PHYSZOO_HOME", "home")
    assert jit.cached_under("test")(double)(2) == 4
    (file,) = Path("home").rglob(pattern)
    os.truncate(file, int(share * file.stat().st_size))
    assert jit.cached_under("test")(double)(2) == 4
    mended = jit.cached_under("test")(double)
    assert (mended(3), sum(mended.stats.cache_hits.values())) == (6, 1)
