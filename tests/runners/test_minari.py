"""Minari's datasets work here as they come, and ours work there."""

import functools
import json
import os
import sys
from pathlib import Path

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.monitor import Monitor

from agents.demonstrations import Demonstrations
from envs import UserError
from runners import train_agent
from runners.collection import collect
from tests.runners.datasets import SAMPLER, UNIT, Sampler, demos, frames_of, record_with_minari
from tests.runners.toys import COUNTDOWN, Tenfold

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")

PICK = "manip/Pick-v0"
SMALL = ("--env-kwargs", "image_size=32")


@pytest.fixture(autouse=True)
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def test_ours_are_listed_by_minari_and_open_by_their_ids():
    collect(COUNTDOWN, "random", episodes=2, out="minari/mine/all-v0")
    demos("keep-latest", "mine/all-v0", "--episodes", 1, "--out", "minari/last-v3")
    listed = {name: own["total_episodes"] for name, own in minari.list_local_datasets().items()}
    assert listed == {"mine/all-v0": 2, "last-v3": 1}
    assert Demonstrations("last-v3")[0].seed == Demonstrations("minari/mine/all-v0")[1].seed
    with pytest.raises(UserError, match="minari download D4RL/door/human-v2"):
        Demonstrations("D4RL/door/human-v2")
    assert "not an id" in demos("keep-latest", "last-v3", "--episodes", 1, "--out", "minari/odd")


def test_jpeg_datasets_are_read_rendered_and_merged_with_ours():
    keywords = {"obs_mode": "pixels", "image_size": 32}
    theirs = record_with_minari("jpeg-v0", gymnasium.make(PICK, **keywords), [1, 2])
    np.testing.assert_equal(Demonstrations("jpeg-v0")[1].observations, theirs[1].observations)
    demos("render", "jpeg-v0", "--out", "sharp")
    start = gymnasium.make(PICK, **keywords).reset(seed=2)[0]
    np.testing.assert_equal(Demonstrations("sharp")[1].observation(0), start)
    demos("merge", "sharp", "jpeg-v0", "--out", "both")
    both = minari.MinariDataset("both/data")
    np.testing.assert_equal(both[3].observations, theirs[1].observations)
    assert np.array_equal(both[1].observations["pixels"][0], start["pixels"])
    with h5py.File("minari/jpeg-v0/data/main_data.hdf5", "a") as file:
        del file["episode_1/observations/pixels"]
        file["episode_1/observations/pixels"] = file["episode_0/observations/pixels"]
    with pytest.raises(UserError, match="Episode 1 does not replay"):
        demos("render", "jpeg-v0", "--out", "wrong")


def test_raw_images_from_before_minari_had_jpeg_and_its_slashed_keys_are_read(monkeypatch):
    space = spaces.Dict({"cam/left": spaces.Box(0, 255, (32, 32), np.uint8), "arm/pos": UNIT})
    monkeypatch.setattr(Sampler, "observation_space", space)
    record_with_minari("old-v0", gymnasium.make(SAMPLER), [5], steps=3, jpeg_encoding=False)
    path = Path("minari/old-v0/data/metadata.json")
    path.write_text(path.read_text().replace('"jpeg_encoding": false,', ""))
    np.testing.assert_equal(Demonstrations("old-v0")[0].observation(0), Sampler().reset(seed=5)[0])


def test_arrow_is_refused_by_name_without_its_library(monkeypatch):
    record_with_minari("swing-v0", gymnasium.make("Pendulum-v1"), [0])
    path = Path("minari/swing-v0/data/metadata.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"data_format": "arrow"}))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match=r"Arrow format.*minari\[arrow\]"):
        Demonstrations("swing-v0")


@pytest.mark.parametrize("data_format", ["arrow", "parquet"])
def test_arrow_reads_as_hdf5_does(data_format):
    pytest.importorskip("pyarrow")
    env = gymnasium.make("Pendulum-v1")
    for name in (data_format, "hdf5"):
        record_with_minari(f"{name}-v0", env, [1, 2], options={"x_init": 0.5}, data_format=name)
    demos("merge", f"{data_format}-v0", "hdf5-v0", "--out", "both")
    both = [tuple(demo._replace(attributes=demo.seed)) for demo in Demonstrations("both")]
    np.testing.assert_equal(both[:2], both[2:])
    assert Demonstrations("both")[0].options == {"x_init": 0.5}


@pytest.mark.parametrize("task", ["Door", "Hammer", "Pen", "Relocate"])
def test_adroit_sets_render_in_our_envs_even_without_starts_and_with_other_physics(task):
    theirs = gymnasium.make(f"gymnasium_robotics:AdroitHand{task}-v1", reward_type="dense")
    record_with_minari("exact-v0", theirs, [3], steps=12)
    theirs.unwrapped.model.dof_damping[:] *= 1.3
    drifted = record_with_minari("drifted-v0", theirs, [3], steps=12)
    minari.combine_datasets([drifted], "unseeded-v0")
    for name, damping, share in (("exact-v0", 1, 0), ("unseeded-v0", 1.3, 0.02)):
        demos("render", name, "--out", f"{name}-pixels")
        (source,), (rendered,) = Demonstrations(name), Demonstrations(f"{name}-pixels")
        ours = gymnasium.make(f"adroit/{task}-v0", obs_mode="pixels").unwrapped
        ours.model.dof_damping[:] *= damping
        seen = [ours.reset(seed=3)[0], *(ours.step(action)[0] for action in source.actions)]
        gaps = np.abs([own["pixels"] for own in seen] - rendered.observations["pixels"].astype(int))
        assert (gaps > 30).mean((1, 2, 3)).max() <= share
        assert np.array_equal(rendered.rewards, source.rewards)
    other = "Door" if task == "Relocate" else "Relocate"  # these two have states of one length
    with pytest.raises(UserError, match="Episode 0 does not replay"):
        demos("render", "exact-v0", "--env", f"adroit/{other}-v0", "--out", "wrong")


def test_relocate_takes_a_state_from_the_middle_of_an_episode():
    theirs = gymnasium.make("gymnasium_robotics:AdroitHandRelocate-v1").unwrapped
    theirs.reset(seed=0)
    theirs.set_state(theirs.data.qpos + 0.07, theirs.data.qvel + 0.1)
    state, ours = theirs.get_env_state(), gymnasium.make("adroit/Relocate-v0")
    seen = ours.reset(seed=1, options={"initial_state_dict": state})[0]
    assert seen == pytest.approx(theirs._get_obs(), abs=1e-6)
    assert ours.step(np.zeros(30))[0] == pytest.approx(theirs.step(np.zeros(30))[0], abs=1e-5)
    with pytest.raises(UserError, match="3 numbers as 'obj_pos'"):
        ours.reset(options={"initial_state_dict": state | {"obj_pos": [0, 0, np.nan]}})


class Passes(gymnasium.Wrapper):
    """It does not record its arguments."""


@pytest.mark.parametrize("wrapper", [functools.partial(Monitor, filename=None), Passes])
def test_a_harmless_wrapper_stops_nothing(wrapper):
    collect(PICK, "scripted", episodes=1, wrappers=[wrapper], out="demos")
    (demo,), env = Demonstrations("demos"), minari.MinariDataset("demos/data").recover_environment()
    assert np.array_equal(env.reset(seed=demo.seed)[0], demo.observation(0))
    demos("render", "demos", "--out", "pixels", *SMALL)
    demos("export", "demos", "--out", "videos")
    assert os.listdir("videos") == ["0-success.gif"]


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [(gymnasium.wrappers.TimeAwareObservation, "without TimeAware"), (Tenfold, "changes rewards")],
)
def test_a_wrapper_that_mattered_is_found_out(wrapper, message):
    collect(PICK, "scripted", episodes=1, wrappers=[wrapper], out="demos")
    with pytest.raises(UserError, match=message):
        demos("render", "demos", "--out", "pixels", *SMALL)


def test_merging_keeps_every_field_and_refuses_other_envs():
    collect(PICK, "scripted", episodes=1, noise=0.1, out="a")
    collect(PICK, "scripted", episodes=2, seed=1, env_kwargs={"reward": "sparse"}, out="b")
    assert "Warning" not in demos("merge", "a", "b", "--out", "both")
    sources = [*Demonstrations("a"), *Demonstrations("b")]
    for index, (merged, source) in enumerate(zip(Demonstrations("both"), sources, strict=True)):
        assert data_equivalence(merged[:6], source[:6], exact=True)
        assert merged.attributes == source.attributes | {"id": index}
    assert "the seed of 1 episode" in demos("merge", "a", "both", "--out", "twice")
    collect(PICK, "scripted", episodes=1, env_kwargs={"reward": "dense"}, out="dense")
    with pytest.raises(UserError, match="reward is sparse in a, and dense in dense"):
        demos("merge", "a", "dense", "--out", "mixed")


def test_nothing_replays_an_episode_whose_seed_was_lost_or_is_wrong():
    def fit(source):
        options = {"steps": 1, "eval_episodes": 1, "out": f"{source}-run"}
        return train_agent(PICK, "residual", base="scripted", demos=source, **options)

    collect(PICK, "scripted", episodes=1, out="demos")
    minari.combine_datasets([minari.MinariDataset("demos/data")] * 2, "combined-v0")
    assert "missing in 2" in demos("info", "combined-v0")
    with pytest.raises(UserError, match=r"Episode 0 has no seed.*demos merge"):
        fit("combined-v0")
    for command in ("render", "export"):
        with pytest.raises(UserError, match="Episode 0 has no seed"):
            demos(command, "combined-v0", "--out", "refused")
    demos("merge", "demos", "demos", "--out", "merged")
    assert fit("merged").progress_frame()["train/loss"].max() < 1e-9
    with h5py.File("merged/data/main_data.hdf5", "a") as file:
        file["episode_1"].attrs["seed"] = 5
    with pytest.raises(UserError, match="Episode 1 does not replay"):
        fit(Path("merged").rename("reseeded"))
    with pytest.raises(UserError, match="Episode 1 does not replay"):
        demos("export", "reseeded", "--out", "refused")
    assert not os.listdir("refused")


def test_a_phyre_rollout_is_filmed_in_motion():
    keywords = {"tasks": ["00004:139"], "obs_mode": "pixels"}
    collect("phyre/BallWithin-v0", "oracle", env_kwargs=keywords, out="rollouts")
    demos("export", "rollouts", "--out", "videos")
    assert len({frame.tobytes() for frame in frames_of("videos/0-success.gif")}) > 10


@pytest.mark.parametrize("shape", [(32, 64), (32, 64, 1), (4, 32, 64), (2, 32, 64, 3)])
def test_grey_channel_first_and_stacked_images_are_filmed(shape, monkeypatch):
    monkeypatch.setattr(Sampler, "observation_space", spaces.Box(0, 255, shape, np.uint8))
    collect(SAMPLER, "random", episodes=1, out="demos")
    demos("export", "demos", "--out", "videos")
    assert np.shape(frames_of("videos/0-episode.gif")) == (4, 256, 512, 3)
