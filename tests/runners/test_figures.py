"""What an evaluation measures and stores beside success, and the mistakes that other harnesses made."""

import itertools
import re
import resource
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from scipy.spatial.transform import Rotation
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents.control.sb3.sac import Sac
from envs import UserError
from envs.phyre.grid import grid_action
from runners import Run, evaluate
from runners.plan.cases import Case, Cases
from runners.reporting.printout import print_summary
from runners.rollout.metrics import rotation_error, spl
from runners.rollout.recorders import failed_episode
from runners.store.episode_log import EpisodeLog
from runners.store.reader import key_of
from runners.training import train
from tests.conftest import ROOT
from tests.runners.toys import COUNTDOWN, Climber, Countdown, results

BALL = "phyre/BallWithin-v0"


def test_each_info_has_its_mean_and_final_value_and_soft_envs_their_curves():
    run = evaluate("soft/RopeFlatten-v0", "scripted", episodes=3, env_kwargs={"horizon": 12})
    steps, infos = run.steps_frame(range(3)), run.summary["infos"]
    assert infos["performance_mean"] == pytest.approx(steps["reward"].mean())
    assert infos["performance_final"] == pytest.approx(
        steps["reward"].groupby("episode").last().mean()
    )
    assert infos["normalized_performance_final"] == pytest.approx(
        run.summary["normalized_performance"]
    )
    assert Image.open(run.path / "curves.png").width > 1000


def test_videos_of_unequal_length_share_a_grid_and_reach_tensorboard():
    run = evaluate(COUNTDOWN, "random", episodes=3, videos=3)
    frames = [
        np.array(f.convert("L")) for f in ImageSequence.Iterator(Image.open(run.path / "grid.gif"))
    ]
    starts = [25 * episode["steps"] for episode in run.episodes]
    assert len(set(starts)) > 1
    assert frames[0][9::18, 9::18].ravel() == pytest.approx([*starts, 255], abs=4)
    assert frames[-1][9::18, 9::18].ravel() == pytest.approx([0, 0, 0, 255], abs=4)
    assert len(EventAccumulator(str(run.path / "tensorboard")).Reload().Tags()["images"]) == 3


def test_steps_are_read_by_episode_without_the_others():
    run = evaluate(COUNTDOWN, "random", episodes=5, log_steps=["observation"])
    (run.path / run.episodes[0]["step_log"]).write_text("damaged")
    lengths = run.steps_frame([2, 4]).groupby("episode").size()
    assert lengths.to_dict() == {number: run.episodes[number]["steps"] for number in (2, 4)}
    for episodes, message in ((0, "damaged"), (5, "no episode 5")):
        with pytest.raises(UserError, match=message):
            run.steps_frame(episodes)


def test_a_training_keeps_its_train_and_dev_episodes():
    options = {"steps": 60, "eval_every": 30, "eval_episodes": 2, "workers": 1}
    run = train(COUNTDOWN, "sac", agent_kwargs={"learning_starts": 99}, out="run", **options)
    phases = dict(list(run.episodes_frame().groupby("phase")))
    assert phases["dev"]["step"].tolist() == [30, 30, 60, 60]
    assert 50 < phases["train"]["steps"].sum() <= 60
    assert run.progress_frame()["dev/mean_return"].count() == 2


def test_flags_override_a_checkpoint_which_overrides_defaults():
    train(
        COUNTDOWN,
        Climber,
        env_kwargs={"pause": 1e-5},
        agent_kwargs={"peak": 7},
        eval_episodes=1,
        out="run",
    )
    kept, changed = (
        evaluate(COUNTDOWN, Climber, checkpoint="run", episodes=1, **flags).config
        for flags in ({}, {"env_kwargs": {"pause": 0}, "agent_kwargs": {"peak": 8}})
    )
    assert (kept["env_kwargs"]["pause"], kept["agent_kwargs"]) == (1e-5, {"peak": 7, "pause": 0})
    assert (changed["env_kwargs"]["pause"], changed["agent_kwargs"]["peak"]) == (0, 8)


def test_a_time_limit_is_no_end_and_no_transition_spans_a_reset():
    env = gymnasium.make(COUNTDOWN, max_episode_steps=3)
    agent = Sac(env.observation_space, env.action_space, learning_starts=99)
    buffer = agent.build(env, training=True, seed=0).learn(60).replay_buffer
    before, after = buffer.observations[:60].ravel(), buffer.next_observations[:60].ravel()
    assert (after == before - 1).all()
    assert np.array_equal((buffer.dones * (1 - buffer.timeouts))[:60].ravel(), after == 0)
    assert buffer.timeouts.any()


def test_too_many_episodes_give_a_warning_and_the_whole_split(capsys, shelf):
    run = evaluate(
        "phyre/BallWithin-v0", "random", episodes=9, env_kwargs={"tasks": shelf, "max_attempts": 1}
    )
    assert (len(run.episodes), "Running each once" in capsys.readouterr().err) == (1, True)


def test_a_bad_action_fails_only_its_own_episode():
    class Shaky:
        def reset(self, *, seed, info):
            self.action = np.full(8, np.nan if info["variation"] % 2 else 0)

        def act(self, observation):
            return self.action

    run = evaluate("soft/ClothFold-v0", Shaky, episodes=6, env_kwargs={"horizon": 1})
    assert set(run.summary["outcomes"]) == {"error", "time_limit"}
    assert "finite numbers" in run.summary["first_error"]


@given(st.integers(0, 2**32), st.floats(0, 179))
def test_the_rotation_error_is_the_least_angle_to_a_symmetric_pose(seed, angle):
    target = Rotation.random(rng=seed)
    turned = (target * Rotation.from_euler("z", angle, degrees=True)).as_quat(scalar_first=True)
    half_turn = [0, 0, 0, 1]
    assert rotation_error(-turned, target.as_matrix(), ()) == pytest.approx(angle, abs=1e-5)
    assert rotation_error(turned, target.as_matrix(), [half_turn]) == pytest.approx(
        min(angle, 180 - angle), abs=1e-5
    )


def test_repeats_of_a_scene_do_not_narrow_its_interval():
    once, often = (evaluate(COUNTDOWN, "random", episodes=6, repeats=n).summary for n in (1, 20))
    assert often["intervals"]["success_rate"] == pytest.approx(once["intervals"]["success_rate"])


@pytest.mark.slow
def test_quick_errors_do_not_stop_a_run_whose_first_case_is_slow():
    first = evaluate(COUNTDOWN, "random", episodes=1).episodes[0]["seed"]

    class Mixed:
        def reset(self, *, seed, info):
            assert seed == Case(None, 0, 0, first).agent_seed
            time.sleep(1)

        def act(self, observation):
            return np.ones(1)

    assert evaluate(COUNTDOWN, Mixed, episodes=30, workers=2).summary["outcomes"]["error"] == 29


def test_a_reward_that_is_not_finite_is_an_error():
    class Wild:
        def act(self, observation):
            return np.array([-np.inf if observation == 9 else 1])

    assert "add up to -inf" in evaluate(COUNTDOWN, Wild, episodes=8).summary["first_error"]


def test_spl():
    assert [spl(1, 2, 8), spl(1, 2, 1), spl(0, 2, 2), spl(1, 0, 0)] == [0.25, 1, 0, 1]


@given(order=st.permutations(range(8)), share=st.floats(0, 1))
def test_a_log_that_is_cut_anywhere_keeps_its_whole_lines(order, share, tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("run"), Cases(Countdown(), "eval", 0, None, 4, 2)
    listed, path = list(cases), folder / "episodes.jsonl"
    log = EpisodeLog(folder, [cases])
    for index in order:
        log.append(failed_episode(listed[index], "é") | {"outcome": "terminated"})
    kept = path.read_bytes()[: int(share * path.stat().st_size)]
    path.write_bytes(kept)
    log = EpisodeLog(folder, [cases])
    assert log.count == kept.count(b"}")
    for case in list(log.missing(cases)):
        log.append(failed_episode(case, "again") | {"outcome": "terminated"})
    assert list(map(key_of, log.read(cases))) == [case.key for case in listed]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["eval", "collect"])
def test_a_full_disk_is_named_and_the_run_resumes(name, tmp_path, command):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000))

    arguments = [
        "--env",
        COUNTDOWN,
        "--agent",
        "random",
        "--episodes",
        "80",
        "--out",
        str(tmp_path / "run"),
    ]
    line = [sys.executable, "-B", "-m", f"runners.{name}", *arguments]
    full = subprocess.run(line, cwd=ROOT, preexec_fn=limit_files, capture_output=True, text=True)
    assert (full.returncode, "Make room" in full.stderr) == (2, True), full.stderr
    before = results(Run(tmp_path / "run"))
    assert command(name, *arguments, "--resume").returncode == 0
    assert command(name, *arguments[:-1], "whole").returncode == 0
    assert results(Run(tmp_path / "run")) == results(Run(tmp_path / "whole"))
    assert before == list(itertools.islice(results(Run(tmp_path / "whole")), len(before))) != []


def test_help_imports_nothing_heavy():
    script = "import sys; from runners import cache, collect, demos, eval, official, report, train"
    script += "; print({'gymnasium', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(("attempts", "shown"), [(10, ["10", "5", "1"]), (7, ["7", "5", "1"])])
def test_success_within_every_number_of_attempts_is_stored_but_not_printed(attempts, shown, capsys):
    class Constant(Climber):
        def act(self, observation):
            return grid_action(8, 1)

    tasks = {"train": "00000:000", "dev": "00000:001", "test": "00000:002"}
    keywords = {"protocol": "deepphy", "tasks": tasks, "max_attempts": attempts}
    run = train(BALL, Constant, env_kwargs=keywords, steps=1, out="run")
    assert re.findall(r"success_within_(\d+)", capsys.readouterr().err) == shown
    assert "dev/success_within_4_attempts" in run.progress_frame()
    for series in (False, True):
        print_summary(evaluate(BALL, Constant, checkpoint="run", all_checkpoints=series))
        assert re.findall(r"Success@(\d+)", capsys.readouterr().out) == shown
