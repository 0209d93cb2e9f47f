"""What must not get into a dataset, what is found in one on opening, and a disk that fills."""

import contextlib
import os
import pickle
import shutil
import tempfile
from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agents.demonstrations import Demonstration, Demonstrations
from agents.demonstrations.episode import reset_attributes
from envs import UserError
from envs.core.errors import BadAction, RunFailed
from runners.collection import collect
from runners.collection.actions import storable_action
from runners.datasets.hdf5_file import NewFile
from tests.runners.datasets import SAMPLER, UNIT, Sampler, demos

NESTED = spaces.Dict({"arm": UNIT, "rest": spaces.Tuple([spaces.Discrete(2), spaces.Text(4)])})


class Always:
    def __init__(self, action):
        self.action = action

    def act(self, observation):
        return self.action


@pytest.mark.parametrize(
    ("space", "good", "bad"),
    [
        (UNIT, [0, 7], [[0.0], 0.0, [[0, 0]], [0, np.nan], [np.inf, 0], [1e60, 0], None, "ab"]),
        (spaces.Box(0, 9, (1,), np.uint8), [3.0], [[0.5], [256], [-1]]),
        (spaces.Discrete(3, start=1), np.array(3), [0, 4, 1.5, np.nan, [1], 2**70]),
        (spaces.MultiDiscrete([2, 3]), (1, 2), [[2, 2], [1], [0, np.nan]]),
        (spaces.MultiBinary(2), [True, False], [[2, 0], [0.5, 1], [1]]),
        (
            NESTED,
            {"arm": [0, 0], "rest": [1, "go"]},
            [
                {"arm": [0, 0]},
                {"arm": [0, np.nan], "rest": [1, "go"]},
                {"arm": [0, 0], "rest": [1]},
                {"arm": [0, 0], "rest": [1, "too long"]},
                [0, 0],
            ],
        ),
    ],
)
def test_only_actions_that_fit_their_space_are_collected(space, good, bad, monkeypatch):
    monkeypatch.setattr(Sampler, "action_space", space)
    for action in bad:
        with pytest.raises(BadAction, match="does not fit"):
            storable_action(action, space)
    with pytest.raises(RunFailed, match="does not fit"):
        collect(SAMPLER, Always(bad[0]), episodes=1, out="bad")
    assert not Path("bad/data").exists()
    collect(SAMPLER, Always(good), episodes=1, out="good")
    stored = Demonstrations("good")[0]
    np.testing.assert_equal(stored._replace(observations=stored.actions).observation(2), good)


def test_an_env_that_changes_its_action_in_place_does_not_change_the_stored_one(monkeypatch):
    step = Sampler.step
    monkeypatch.setattr(Sampler, "step", lambda self, action: step(self, action.fill(9)))
    collect(SAMPLER, Always(np.ones(2, np.float32)), episodes=1, out="demos")
    assert (Demonstrations("demos")[0].actions == 1).all()


def test_observations_that_belie_their_space_are_refused(monkeypatch):
    monkeypatch.setattr(Sampler, "step", lambda *_: (np.zeros(3, np.float32), 0, True, False, {}))
    with pytest.raises(UserError, match="fit its observation_space"):
        collect(
            SAMPLER, "random", episodes=1, env_kwargs={"disable_env_checker": True}, out="demos"
        )


@settings(max_examples=15)
@given(st.lists(st.text("a/.%2F\0é ", max_size=4), min_size=1, max_size=5, unique=True))
@example(["a", "a/b", "/a", "a/", "", ".", "..", "a%2Fb", "%FF", "_index_0", "\ud800"])
def test_any_key_comes_back_and_plain_minari_still_opens_the_dataset(keys):
    space = spaces.Dict({key: spaces.Box(i, i + 1, (1,)) for i, key in enumerate(keys)})
    info = {key: {key: index} for index, key in enumerate(keys)}
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setattr(Sampler, "observation_space", spaces.Dict({keys[0]: space, 7: UNIT}))
        patch.setattr(Sampler, "action_space", space)
        patch.setattr(Sampler, "info", info)
        collect(SAMPLER, "random", episodes=1, out=folder)
        (demo,) = stored = Demonstrations(folder)
        assert (stored.observation_space, stored.action_space) == (Sampler.observation_space, space)
        np.testing.assert_equal(demo.observation(0), Sampler().reset(seed=demo.seed)[0])
        assert {key: {key: own[key][-1]} for key, own in demo.infos.items()} == info
        assert len(minari.MinariDataset(Path(folder, "data"))[0].actions) == len(keys)


def test_an_envs_info_is_never_taken_for_the_intended_action(monkeypatch):
    monkeypatch.setattr(Sampler, "info", {"intended_action": np.zeros(2), "note": "a\0b"})
    collect(SAMPLER, Always([1, 1]), episodes=1, out="demos")
    (demo,) = Demonstrations("demos")
    assert (demo.intended_actions == 1).all()
    assert set(demo.infos) == {"info.intended_action", "note"}


@pytest.mark.parametrize(
    "options", [{"a": {"b": 1}}, {"a": 1, "a/b": 2}, {"goal": None}, {"names": ["x", "y"]}]
)
def test_reset_options_come_back(options):
    with h5py.File("file.hdf5", "w") as file:
        file.attrs.update(reset_attributes(1, options))
        assert Demonstration(*[None] * 6, dict(file.attrs)).options == options


@pytest.fixture(scope="module")
def swings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swings")
    collect("Pendulum-v1", "random", episodes=3, env_kwargs={"max_episode_steps": 5}, out=folder)
    return folder


def edited(source, field, change):
    with h5py.File(shutil.copytree(source, "edited") + "/data/main_data.hdf5", "a") as file:
        values = change(file["episode_1"][field][:])
        del file["episode_1"][field]
        if values is not None:
            file["episode_1"][field] = values
    return "edited"


def nan_at_2(values):
    values[2] = np.nan
    return values


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("observations", lambda own: own[:-1], "observations number 5, where 6"),
        ("observations", lambda own: own[:, :2], r"observations have the shape \(2,\)"),
        ("observations", nan_at_2, "at step 2"),
        ("actions", lambda own: own[1:], "actions number 4, where 5"),
        ("actions", lambda own: own.repeat(2, 1), r"actions have the shape \(2,\)"),
        ("actions", lambda own: own.astype("S"), "actions are not numbers"),
        ("actions", nan_at_2, "actions have the impossible value .* at step 2"),
        ("rewards", nan_at_2, "rewards have the impossible value nan at step 2"),
        ("rewards", lambda own: own[:0], "steps number 0"),
        ("truncations", lambda own: None, "no truncations"),
    ],
)
def test_a_fault_is_found_on_opening_and_names_its_episode(field, change, message, swings):
    with pytest.raises(UserError, match=f"episode 1.* {message}"):
        Demonstrations(edited(swings, field, change))


def test_nan_observations_can_still_be_looked_at(swings):
    assert "episode 1 at step 2" in demos("info", edited(swings, "observations", nan_at_2))


def test_actions_that_lack_only_an_axis_of_length_1_are_read_in_their_spaces_shape(swings):
    read = Demonstrations(edited(swings, "actions", np.ravel))[1].actions
    assert data_equivalence(read, Demonstrations(swings)[1].actions, exact=True)


def test_an_import_names_the_episode_with_a_nan_action():
    records = [{"observations": [[0.0]], "actions": [[value]]} for value in (0.0, np.nan)]
    Path("stream.pkl").write_bytes(b"".join(map(pickle.dumps, records)))
    with pytest.raises(UserError, match=r"episode 1 of stream.pkl: its actions"):
        demos("import", "stream.pkl", "--out", "imported")


@contextlib.contextmanager
def room_for(size):
    """No file can grow past `size`, and a write that would fails as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7, 0.9999])
def test_hdf5_reports_a_full_disk_wherever_it_fills(share):
    def write(name):
        with NewFile(Path(name)) as file:
            for seed in range(8):
                noise = np.random.default_rng(seed).random((40, 100))
                file.change(
                    lambda own, x=noise: own.create_dataset(str(len(own)), data=x, compression=4)
                )

    write("whole")
    with room_for(int(share * os.path.getsize("whole"))), pytest.raises(OSError, match="too large"):
        write("cut")


def test_after_a_full_disk_the_same_command_works(monkeypatch, capsys):
    monkeypatch.setattr(Sampler, "observation_space", spaces.Box(0, 1, (1000,)))
    with room_for(60_000), pytest.raises(UserError, match="same command with --resume"):
        collect(SAMPLER, "random", episodes=8, out="demos")
    collect(SAMPLER, "random", episodes=8, out="demos", resume=True)
    collect("manip/Pick-v0", "scripted", episodes=2, out="states")
    record = {
        "observations": np.random.default_rng(0).random((9, 1000)),
        "actions": np.zeros((9, 1)),
    }
    Path("stream.pkl").write_bytes(pickle.dumps(record))
    for words, count in {
        ("merge", "demos", "demos"): 16,
        ("keep-latest", "demos", "--episodes", 7): 7,
        ("import", "stream.pkl"): 1,
        ("render", "states"): 2,
    }.items():
        with room_for(30_000), pytest.raises(UserError, match="Make room"):
            demos(*words, "--out", words[0])
        assert not os.listdir(words[0])
        demos(*words, "--out", words[0])
        assert len(list(Demonstrations(words[0]))) == count
