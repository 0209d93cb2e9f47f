import io
import json
import os
import pickle
import shutil
from pathlib import Path

import gymnasium
import h5py
import minari
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from agents.demonstrations import Demonstrations
from agents.demonstrations.replay import checked_replay
from envs import UserError
from envs.core.pickles import read_pickles
from runners.collection import collect
from runners.datasets.replay import recipe_of
from tests.runners.datasets import demos


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    collect("manip/Push-v0", "scripted", episodes=5, noise=0.2, out=folder)
    return folder


def rrlfd_record(steps, seed, compressed=True):
    random = np.random.default_rng(seed)

    def image():
        pixels = random.integers(256, size=(8, 8, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
        return content.getvalue() if compressed else pixels

    return {
        "observations": [{"rgb0": image(), "tool_position": (0.1, 0.2, t)} for t in range(steps)],
        "actions": [{"linear_velocity": np.ones(3), "grip_velocity": -2.0}] * steps,
        "rewards": list(random.random(steps)),
    }


def test_info(states, command):
    assert "Successes     5" in command("demos", "info", states).stdout


def test_thinning_keeps_the_right_episodes_with_every_field(states):
    source = Demonstrations(states)
    demos("keep-latest", states, "--episodes", 2, "--out", "latest")
    for index, kept in enumerate(Demonstrations("latest")):
        assert data_equivalence(kept[:6], source[3 + index][:6], exact=True)
        assert kept.attributes == source[3 + index].attributes | {"id": index}
    demos("keep-shortest", states, "--episodes", 2, "--out", "short ones")
    assert sorted(Demonstrations("short ones").lengths) == sorted(source.lengths)[:2]
    assert minari.MinariDataset("short ones/data").total_steps == sum(sorted(source.lengths)[:2])
    for used in ("latest", states):
        with pytest.raises(UserError, match="is in use"):
            demos("keep-latest", states, "--episodes", 1, "--out", used)


def test_rendering_gives_what_collecting_from_pixels_does(states):
    demos("render", states, "--out", "rendered", "--env-kwargs", "image_size=32")
    keywords = {"obs_mode": "pixels", "image_size": 32}
    collect("manip/Push-v0", "scripted", episodes=5, noise=0.2, env_kwargs=keywords, out="direct")
    for rendered, direct, state in zip(
        *map(Demonstrations, ("rendered", "direct", states)), strict=True
    ):
        assert np.array_equal(rendered.infos.pop("original_observations"), state.observations)
        assert data_equivalence(tuple(rendered), tuple(direct), exact=True)
    assert Demonstrations("rendered").env_spec.kwargs == keywords

    for source, out in (("rendered", "stored"), (states, "replayed")):
        demos("export", source, "--episodes", 1, "--out", out)
        with Image.open(Path(out, "0-success.gif")) as video:
            assert video.size == (256, 256)
            assert video.n_frames > 15


def test_what_does_not_replay_is_not_rendered(states):
    with h5py.File(shutil.copytree(states, "edited") + "/data/main_data.hdf5", "a") as file:
        file["episode_1/actions"][2] *= -1
    with pytest.raises(UserError, match="Episode 1 does not replay: it differs at step 3"):
        demos("render", "edited", "--out", "rendered")
    with pytest.raises(UserError, match="rewards or ends differ"):
        demos("render", states, "--out", "rendered", "--env-kwargs", "reward=dense")
    assert not list(Path("rendered").glob("*"))


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_an_rrlfd_stream_is_imported_up_to_where_it_was_cut(protocol):
    records = [rrlfd_record(3, 0), rrlfd_record(5, 1, compressed=False), rrlfd_record(4, 2)]
    Path("mime.PKL").write_bytes(b"".join(pickle.dumps(r, protocol) for r in records)[:-40])
    assert "Its 2 whole episodes are kept" in demos("import", "mime.PKL", "--out", "imported")
    first, second = minari.MinariDataset("imported/data")
    raw = rrlfd_record(3, 0, compressed=False)["observations"]
    assert np.array_equal(first.observations["rgb0"], [raw[step]["rgb0"] for step in (0, 1, 2, 2)])
    assert second.actions.tolist() == [[-2, 1, 1, 1]] * 5
    assert second.rewards.tolist() == records[1]["rewards"]


@pytest.mark.slow
@pytest.mark.parametrize("protocol", [2, 3, 5])
def test_a_cut_anywhere_is_told_from_damage(protocol, tmp_path):
    content = pickle.dumps(rrlfd_record(1, 0), protocol)
    for length in range(1, len(content)):
        (tmp_path / "cut.pkl").write_bytes(content[:length])
        with pytest.raises(UserError, match="cut short"):
            list(read_pickles(tmp_path / "cut.pkl"))


def test_dapg_demonstrations_are_played_again_from_their_start_states():
    env = gymnasium.make("adroit/Door-v0").unwrapped
    start = {"qpos": env.data.qpos + 0.01, "qvel": np.zeros(30), "door_body_pos": np.full(3, 0.3)}
    record = {"init_state_dict": start, "actions": np.full((210, 28), 1.2), "rewards": np.ones(210)}
    Path("door.pickle").write_bytes(pickle.dumps([record], 3))
    demos("import", "door.pickle", "--out", "door")
    (demo,) = imported = Demonstrations("door")
    assert demo.observations[0, 0] == pytest.approx(0.01)
    assert (demo.actions.max(), demo.infos["original"]["actions"].max()) == (1, 1.2)
    assert len(list(checked_replay(recipe_of(imported, None).make(), demo))) == 211


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps([Trap()]), "it would run .*mkdir"),
        (pickle.dumps(np.array([Trap()])), "an array of type 'O8'"),
        (pickle.dumps({"observations": [1], "actions": [1, 2]}), "differ in number"),
        (pickle.dumps([1, 2]), "neither DAPG's"),
        (pickle.dumps(rrlfd_record(2, 0))[:-9], "cut short"),
        (b"", "neither DAPG's"),
        (b"steps,reward\n", "not a pickle"),
    ],
)
def test_a_bad_file_is_refused_and_runs_nothing(content, message):
    Path("bad.pkl").write_bytes(content)
    with pytest.raises(UserError, match=message):
        demos("import", "bad.pkl", "--out", "imported")
    assert os.listdir() == ["bad.pkl"]


@given(
    arrays.arrays(
        st.sampled_from(["?", "u1", ">i4", "f4", "f8"]), arrays.array_shapes(min_dims=0, min_side=0)
    ),
    st.integers(2, 5),
    st.booleans(),
)
def test_arrays_are_read_as_they_were_pickled(tmp_path_factory, array, protocol, transposed):
    array, path = array.T if transposed else array, tmp_path_factory.getbasetemp() / "array.pkl"
    path.write_bytes(pickle.dumps({"array": array, "scalar": np.float32(2)}, protocol))
    (read,) = read_pickles(path)
    np.testing.assert_equal(read, {"array": array, "scalar": 2})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda metadata: metadata.update(physzoo_format_version=2), "newer format 2"),
        (lambda metadata: metadata.pop("action_space"), "does not state its spaces"),
        (lambda metadata: metadata.update(total_episodes=6), "Copy or collect it again"),
        (
            lambda metadata: os.truncate("copy/data/main_data.hdf5", 5000),
            "Copy or collect it again",
        ),
    ],
)
def test_a_damaged_dataset_gets_a_clear_error(change, message, states):
    path = Path(shutil.copytree(states, "copy"), "data", "metadata.json")
    change(metadata := json.loads(path.read_text()))
    path.write_text(json.dumps(metadata))
    with pytest.raises(UserError, match=message):
        demos("info", "copy")
