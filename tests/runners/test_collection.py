import json
import time
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image

from agents.demonstrations import Demonstrations
from agents.demonstrations.episode import row_of
from envs import UserError
from envs.core.errors import RunFailed
from envs.phyre import rollout
from runners import Run, evaluate
from runners.collection import collect, demonstrations
from runners.datasets.export import export
from tests.runners.toys import COUNTDOWN, OnlyActs, results

PICK = "manip/Pick-v0"


def contents(folder):
    return [tuple(demo) for demo in Demonstrations(folder)]


@pytest.mark.parametrize(
    ("env_id", "agent", "options"),
    [
        (PICK, "scripted", {"noise": 0.3, "env_kwargs": {"obs_mode": "pixels", "depth": True}}),
        ("adroit/Door-v0", "scripted", {}),
        ("phyre/BallWithin-v0", "oracle", {"agent_kwargs": {"failures": 1}}),
        ("Pendulum-v1", OnlyActs, {}),
        ("Blackjack-v1", "random", {}),
    ],
)
def test_plain_minari_opens_it_and_a_replay_is_exact(env_id, agent, options, monkeypatch, tmp_path):
    collect(env_id, agent, episodes=2, out="mine/demos-v0", **options)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari.load_dataset("mine/demos-v0")
    env, stored = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(2))
    for episode, own in zip(dataset, stored, strict=True):
        seen = [env.reset(seed=own["seed"], options=own.get("options"))[0]]
        seen += [env.step(action)[0] for action in episode.actions]
        for step, observation in enumerate(seen):
            np.testing.assert_equal(row_of(episode.observations, step), observation)
        assert episode.terminations[-1] or episode.truncations[-1]


def test_it_keeps_the_first_successes_and_logs_every_attempt():
    run = collect(COUNTDOWN, "random", episodes=7, out="one")
    attempts = run.episodes
    assert [e["case"] for e in attempts] == list(range(len(attempts)))
    assert attempts[-1]["success"]
    assert len(attempts) > run.summary["kept"] == 7
    assert [demo.seed for demo in Demonstrations("one")] == [
        e["seed"] for e in attempts if e["success"]
    ]
    assert results(collect(COUNTDOWN, "random", episodes=7, workers=2, out="two")) == results(run)
    assert data_equivalence(contents("one"), contents("two"), exact=True)
    assert len(collect(COUNTDOWN, "random", episodes=7, keep_failed=True, out="all").episodes) == 7
    assert not {e["seed"] for e in attempts} & {
        e["seed"] for e in evaluate(COUNTDOWN, "random").episodes
    }


def test_noise_is_played_and_stored_beside_the_intended_action():
    collect(PICK, "scripted", episodes=3, noise=0.2, env_kwargs={"obs_mode": "pixels"}, out="noisy")
    demos = Demonstrations("noisy")
    assert (
        0.1 < np.concatenate([demo.actions - demo.intended_actions for demo in demos]).std() < 0.2
    )
    assert set(np.abs(demos[0].intended_actions[:, 3])) == {1}
    with demos.file() as file:
        images = file["episode_0/observations/pixels"]
        assert images.id.get_storage_size() < images.nbytes / 10


def test_the_oracle_gives_solving_and_failing_rollouts_with_frames_boxes_and_masks():
    keywords = {"tasks": ["00000:000", "00004:139"], "frame_stride": 100}
    options = {"repeats": 2, "env_kwargs": keywords, "agent_kwargs": {"failures": 2}}
    collect("phyre/BallWithin-v0", "oracle", out="rollouts", **options)
    demos = list(Demonstrations("rollouts"))
    assert [demo.options["task_id"] for demo in demos] == 2 * keywords["tasks"]
    assert not np.array_equal(demos[0].actions[-1], demos[2].actions[-1])
    for infos in (demo.infos for demo in demos):
        assert infos["status"][1:].tolist() == [-1, -1, 1]
        frames, masks, boxes = (infos[key][-1] for key in ("frames", "masks", "boxes"))
        assert np.array_equal(frames > 0, masks > 0)
        rows, columns = np.nonzero(masks[0] == 65)
        ball = [columns.min(), rows.min(), columns.max(), rows.max()]
        assert boxes[0, 64] == pytest.approx(ball, abs=1.6)


def test_rollouts_are_stored_as_upright_images_at_any_stride_and_filmed():
    keywords = {"tasks": "00004:139", "frame_stride": 3, "frame_keys": "images", "image_size": 64}
    collect("phyre/BallWithin-v0", "oracle", out="rollouts", env_kwargs=keywords)
    (demo,) = demos = Demonstrations("rollouts")
    expected = rollout("00004:139", demo.actions[-1], stride=3).images(64)
    assert "masks" not in demo.infos
    assert demo.infos["frame_count"][-1] == len(expected) < 334 == demo.infos["images"].shape[1]
    np.testing.assert_array_equal(demo.infos["images"][-1, : len(expected)], expected)
    export(demos, None, 1, "gif", Path("films"))
    with Image.open("films/0-success.gif") as film:
        assert len(expected) / 2 < film.n_frames <= len(expected)
        assert np.abs(np.array(film.convert("RGB"), int)[::4, ::4] - expected[0]).mean() < 1


def test_an_episode_whose_infos_would_fill_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(demonstrations, "_MOST_INFO", 10**6)
    keywords = {"tasks": "00004:139", "frame_stride": 100}
    with pytest.raises(UserError, match="fewer or smaller arrays"):
        collect("phyre/BallWithin-v0", "oracle", out="rollouts", env_kwargs=keywords)


def test_it_gives_up_on_an_agent_that_never_succeeds():
    with pytest.raises(RunFailed, match=r"none of 50 episodes.*--keep-failed"):
        collect(PICK, "random", episodes=500, env_kwargs={"max_episode_steps": 2}, out="never")
    assert len(Run("never").episodes) == 50


@pytest.mark.slow
def test_a_killed_collection_resumes_to_the_same_dataset(command, tmp_path):
    flags = (
        "--env",
        COUNTDOWN,
        "--agent",
        "random",
        "--episodes",
        30,
        "--env-kwargs",
        "pause=0.004",
    )
    process = command("collect", *flags, "--out", "killed", wait=False)
    while len(list(tmp_path.glob("killed/parts/[0-9]*"))) < 4:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    process.kill()
    process.communicate()
    with pytest.raises(UserError, match="finish that with --resume"):
        Demonstrations("killed")
    finished = Run("killed").episodes
    (tmp_path / "killed" / next(e["part"] for e in finished if e["kept"])).unlink()
    result = command("collect", *flags, "--out", "killed", "--resume")
    assert result.returncode == 0, result.stderr
    assert [e for e in finished if e["kept"]][1] in Run("killed").episodes
    whole = collect(COUNTDOWN, "random", episodes=30, out="whole")
    assert results(Run("killed")) == results(whole)
    assert data_equivalence(contents("killed"), contents("whole"), exact=True)
    assert not (tmp_path / "killed" / "parts").exists()


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        (PICK, {}, "how many with --episodes"),
        (PICK, {"episodes": 1, "repeats": 2}, "no list of cases"),
        (PICK, {"episodes": 1, "noise": -1}, "noise must be"),
        ("CartPole-v1", {"episodes": 1, "noise": 0.1}, "continuous actions"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(env_id, options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        collect(env_id, "random", out="demos", **options)
    assert not (tmp_path / "demos").exists()


class Still:
    def act(self, observation):
        return np.zeros(4)


def test_an_evaluation_can_stop_when_stuck():
    (stuck,) = evaluate(PICK, Still, episodes=1, stop_if_stuck=True).episodes
    assert stuck["outcome"] == "stuck"
    assert 30 < stuck["steps"] < 35
    assert evaluate(PICK, Still, episodes=1).episodes[0]["outcome"] == "time_limit"
    assert evaluate(PICK, "random", episodes=1, stop_if_stuck=True).episodes[0]["steps"] == 60
    assert evaluate("adroit/Door-v0", "scripted", episodes=1, stop_if_stuck=True).summary[
        "success_rate"
    ]


def test_an_evaluation_can_log_steps_without_changing_them():
    run = evaluate(COUNTDOWN, OnlyActs, episodes=3, log_steps=["action", "reward", "extra"])
    for episode, plain in zip(
        run.episodes, evaluate(COUNTDOWN, OnlyActs, episodes=3).episodes, strict=True
    ):
        log = json.loads((run.path / episode["step_log"]).read_text())
        assert sum(log["reward"]) == np.cumsum(log["action"])[-1] == plain["return"]
        assert log["extra"] == [{"length": episode["steps"]}] * episode["steps"]
    with pytest.raises(UserError, match="Did you mean reward"):
        evaluate(COUNTDOWN, "random", log_steps=["rewards"])


def test_the_spec_that_is_stored_has_the_wrappers():
    collect(
        COUNTDOWN,
        "random",
        episodes=1,
        wrappers=[gymnasium.wrappers.FlattenObservation],
        out="flat",
    )
    env = minari.MinariDataset("flat/data").recover_environment()
    demo = Demonstrations("flat")[0]
    assert np.array_equal(env.reset(seed=demo.seed)[0], demo.observation(0))
