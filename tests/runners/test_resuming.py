"""A resumed run equals an unbroken one, or says how it does not."""

import importlib
import json
import linecache
import runpy
import sys
from pathlib import Path
from types import ModuleType

import gymnasium
import pytest

from agents.checkpoints import Checkpoint
from envs import UserError
from envs.core.errors import RunFailed
from runners import Run, collect_demos, evaluate, train_agent
from runners.plan.code import code_digests
from runners.plan.request import EvalRequest
from tests.runners.toys import COUNTDOWN, Climber, Countdown, Counter, Trouble, results


class Fuse:
    """Presses Ctrl-C at its nth tick."""

    left = 0

    @classmethod
    def tick(cls):
        cls.left -= 1
        if not cls.left:
            raise KeyboardInterrupt


class Interruptible(Climber):
    def fit(self, data, on_progress):
        env = data.make_env()
        for step in range(data.start, data.steps or 3):
            Fuse.tick()
            env.reset(seed=step)
            while not env.step([0.0])[2]:
                pass
            self.level += 0.01 if step < self.peak else -0.01
            on_progress(step + 1, {"held_out_loss": 0.5} if step == 0 else {})

    def save(self, folder):
        Fuse.tick()
        super().save(folder)

    def reset(self, *, seed, info):
        Fuse.tick()


def record_of(run):
    """All but the timings, and the count of episodes within one process."""
    configs = {path.name: Checkpoint(path).config for path in run.path.glob("checkpoints/[bls]*")}
    return (
        run.summary["best"],
        [episode | {"case": 0} for episode in results(run)],
        run.progress_frame().drop(columns="seconds").to_json(),
        {name: config | {"seconds": 0} for name, config in configs.items()},
    )


@pytest.mark.parametrize("length", [{"steps": 4, "eval_every": 2}, {}, {"eval_every": 3}])
def test_a_training_resumes_alike_wherever_it_was_interrupted(length):
    def train(out):
        options = {"agent_kwargs": {"peak": 2}, "eval_episodes": 2, "resume": True}
        return train_agent(COUNTDOWN, Interruptible, out=out, **options, **length)

    Fuse.left = 0
    whole, ticks = record_of(train("whole")), -Fuse.left
    assert ticks >= 6
    for moment in range(1, ticks + 1):
        Fuse.left = moment
        with pytest.raises(KeyboardInterrupt):
            train(f"run{moment}")
        assert record_of(train(f"run{moment}")) == whole, moment


def test_a_dev_evaluation_that_the_first_release_skipped_is_made_up_for():
    options = {"agent_kwargs": {"peak": 2}, "eval_episodes": 2, "steps": 4, "eval_every": 2}
    Fuse.left = 4
    with pytest.raises(KeyboardInterrupt):
        train_agent(COUNTDOWN, Interruptible, out="run", **options)
    stored = json.loads((path := Path("run/checkpoints/last/config.json")).read_text())
    assert (stored.pop("to_evaluate"), stored.pop("fitted"), stored["step"]) == (True, False, 2)
    del stored["log_rows"]
    path.write_text(json.dumps(stored))
    run = train_agent(COUNTDOWN, Interruptible, out="run", resume=True, **options)
    assert run.summary["best"]["step"] == 2
    assert [e["step"] for e in run.episodes if e["phase"] == "dev"] == [2, 2, 4, 4]


FILES = {
    "lab/__init__.py": "",
    "lab/gains.py": "GAIN = 0.5\n",
    "lab/base.py": "from tests.runners.test_resuming import Interruptible as Base\n",
    "lab/agent.py": (
        "from .base import Base\n"
        "class Mine(Base):\n"
        "    def act(self, observation):\n"
        "        from lab import gains\n"
        "        return [gains.GAIN]\n"
    ),
    "lab/wrap.py": "import gymnasium\nclass Same(gymnasium.Wrapper): pass\n",
    "lab/unused.py": "",
}
OPTIONS = {
    evaluate: {"episodes": 20},
    collect_demos: {"episodes": 20, "keep_failed": True},
    train_agent: {"steps": 6, "eval_every": 1, "eval_episodes": 1},
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Starts a run of the user's own agent, interrupts it, and returns how to resume it."""
    (tmp_path / "lab").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "tests.runners.test_resuming", sys.modules[__name__])

    def start(command):
        def resume(**more):
            options = {"wrappers": ["lab.wrap:Same"], "out": "run", "resume": True}
            return command(COUNTDOWN, "lab.agent:Mine", **options | OPTIONS[command] | more)

        Fuse.left = 10
        with pytest.raises(KeyboardInterrupt):
            resume()
        return resume

    yield start
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]
    importlib.invalidate_caches()


def edit(name):
    Path(name).write_text(FILES[name] + "EDITED = True\n")


@pytest.mark.parametrize("command", OPTIONS, ids=lambda command: command.__name__)
def test_edited_code_is_refused_until_it_is_put_back(lab, command):
    resume = lab(command)
    for name in ("agent", "base", "gains", "wrap"):
        edit(path := f"lab/{name}.py")
        with pytest.raises(
            UserError, match=rf"code of lab\.{name} was edited.*--allow-code-change"
        ):
            resume()
        Path(path).write_text(FILES[path], newline="\r\n")
    edit("lab/unused.py")
    assert "code_changed" not in resume().summary
    edit("lab/agent.py")
    assert "code_changed" not in resume().summary  # nothing was left to do


@pytest.mark.parametrize("command", OPTIONS, ids=lambda command: command.__name__)
def test_the_override_marks_the_run_for_good(lab, command):
    resume = lab(command)
    edit("lab/agent.py")
    Fuse.left = 5
    with pytest.raises(KeyboardInterrupt):
        resume(allow_code_change=True)
    assert resume().summary["code_changed"] is Run("run").config["marks"]["code_changed"] is True


class EditsItself(Trouble):
    def reset(self, *, seed, info):
        edit("lab/wrap.py")


def test_a_new_worker_does_not_import_code_that_was_edited_during_the_run(lab):
    options = {"agent_kwargs": {"how": "die"}, "wrappers": ["lab.wrap:Same"], "workers": 1}
    with pytest.raises(UserError, match=r"lab\.wrap was edited"):
        evaluate(COUNTDOWN, EditsItself, **options)


SCRIPT = """
import sys, time, runners
LOW = 0.5
CONFIG = {"gains": [LOW]}
seed, started = int(sys.argv[1]), time.time()
class Mine:
    def reset(self, *, seed, info):
        self.seed, self.age = seed, time.time() - started
    def act(self, observation):
        return gains()
def gains():
    return CONFIG["gains"]
results = {}
results[seed] = runners.evaluate("Pendulum-v1", Mine, episodes=2, out="run")
"""


def test_a_script_may_change_its_call_but_not_its_agent(monkeypatch):
    def run_unfinished(script, seed=0):
        Path("script.py").write_text(script)
        monkeypatch.setattr(sys, "argv", ["script.py", str(seed)])
        runpy.run_path("script.py", run_name="__main__")
        Path("run/summary.json").unlink()
        Path("run/episodes.jsonl").write_text(json.dumps(Run("run").episodes[0]) + "\n")

    run_unfinished(SCRIPT)
    resuming = "# moved down" + SCRIPT.replace('"run"', '"run", resume=True')
    for old, new in (("0.5", "0.6"), ("[LOW]", "[-LOW]"), ('["gains"]', '["gains"][:]')):
        with pytest.raises(UserError, match=r"__main__:Mine.* was edited"):
            run_unfinished(resuming.replace(old, new))
    run_unfinished(resuming, seed=1)


def test_a_notebook_cell_that_is_run_again_counts_as_edited_only_if_it_was(monkeypatch):
    def digests(number, gain):
        cell = f"class Mine:\n    def act(self, observation):\n        return [{gain}]\n"
        monkeypatch.setitem(linecache.cache, name := f"<cell {number}>", (0, None, [cell], name))
        monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
        exec(compile(cell, name, "exec"), vars(notebook))
        return code_digests(EvalRequest("Pendulum-v1", notebook.Mine))

    assert digests(1, 0.5) == digests(2, 0.5) != digests(3, 0.6)


def test_an_edit_does_not_stop_a_run_that_imports_nothing_again(lab):
    class Saves(Climber):
        def reset(self, *, seed, info):
            edit("lab/wrap.py")

    gymnasium.register("Folded-v0", lambda fold=0: Countdown())
    run = evaluate("Folded-v0", Saves, fold=[0, 1], episodes=1, wrappers=["lab.wrap:Same"])
    assert (run.summary["episodes"], "code_changed" in run.summary) == (2, False)


def test_a_checkpoint_tells_of_its_code(lab):
    resume = lab(train_agent)
    before = Checkpoint(resume(out="other", seed=1).path).training["recipe"]
    edit("lab/agent.py")
    trained = resume(allow_code_change=True).path
    assert Checkpoint(trained / "checkpoints/last").training["recipe"] != before
    run = evaluate(COUNTDOWN, "lab.agent:Mine", checkpoint=trained / "checkpoints/last", episodes=1)
    assert run.summary["code_changed"]


class TakesNotes(Climber):
    def fit(self, data, on_progress):
        Path("run/plots").mkdir(exist_ok=True)
        Path("run/plots/notes.txt").write_text("mine")
        data.make_env().reset()
        if self.peak < 3:
            raise [UserError("no"), KeyError("no"), SystemExit()][self.peak]
        super().fit(data, on_progress)


@pytest.mark.parametrize("command", [evaluate, train_agent], ids=["eval", "train"])
def test_a_failed_start_deletes_nothing_and_blocks_no_corrected_command(command):
    for peak, error in enumerate((UserError, KeyError, RunFailed)):
        with pytest.raises(error):
            command(COUNTDOWN, TakesNotes, agent_kwargs={"peak": peak}, out="run")
        assert Path("run/plots/notes.txt").read_text() == "mine"
    with pytest.raises(UserError, match="in use"):
        collect_demos(COUNTDOWN, "random", episodes=1, out="run")
    assert command(COUNTDOWN, TakesNotes, out="run").finished


def test_the_users_own_tensorboard_files_stay():
    run = evaluate(COUNTDOWN, "random", episodes=1, out="run")
    (own := run.path / "tensorboard/events.out.tfevents.1700000000.laptop.1.0").touch()
    evaluate(COUNTDOWN, "random", episodes=1, out="run", resume=True)
    assert own.exists()
    assert len(list(own.parent.iterdir())) == 2


def test_errors_can_be_retried_and_the_run_says_so():
    def play(out, **options):
        settings = {"how": "raise", "on": 7, "flag": "mended"}
        return evaluate(COUNTDOWN, Trouble, episodes=12, agent_kwargs=settings, out=out, **options)

    before = play("run").episodes
    sound = [episode for episode in before if episode["outcome"] != "error"]
    assert 0 < len(sound) < 12
    Path("mended").touch()
    assert play("run", resume=True).episodes == before
    with pytest.raises(UserError, match="timeout was"):
        play("run", resume=True, timeout=60)
    for _ in range(2):
        run = play("run", retry_errors=True, timeout=60)
        assert run.summary["retries"] == [{"episodes": 12 - len(sound), "timeout": None}]
    assert all(episode in run.episodes for episode in sound)  # to the timing, so not played again
    assert results(run) == results(play("whole"))
    assert play("run", resume=True, timeout=60).summary == run.summary


def test_retrying_needs_a_run_and_independent_episodes():
    with pytest.raises(UserError, match="--retry-errors needs --out"):
        evaluate(COUNTDOWN, "random", retry_errors=True)
    with pytest.raises(UserError, match="online agent"):
        evaluate(COUNTDOWN, Counter, retry_errors=True, out="run")


def test_a_run_resumes_after_its_env_has_gained_keywords():
    options = {"episodes": 2, "out": "run", "env_kwargs": {"max_attempts": 1}}
    first = evaluate("phyre/BallWithin-v0", "sweep", **options)
    header = json.loads((path := first.path / "run.json").read_text())
    header["config"]["incidental"].remove("frame_keys")
    for keyword in ("frame_keys", "protocol"):
        del header["config"]["env_kwargs"][keyword]
    path.write_text(json.dumps(header))
    resumed = evaluate("phyre/BallWithin-v0", "sweep", resume=True, **options)
    assert results(resumed) == results(first)
