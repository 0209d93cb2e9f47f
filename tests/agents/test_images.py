"""Images in every layout, and what they cost in memory and on disk."""

import errno
import io
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from agents import TrainingData
from agents.control.sb3.ppo import Ppo
from agents.control.sb3.sac import Sac
from agents.control.spaces import ObservationSplitter
from agents.registry import find_agent
from envs import UserError
from runners import collect_demos, evaluate, train_agent

QUICK = {"workers": 1, "eval_episodes": 1}
# Each takes frames as (frame, height, width, colour).
LAYOUTS = {
    "HWC": lambda frames: np.concatenate(frames, -1),
    "CHW": lambda frames: np.concatenate(frames, -1).transpose(2, 0, 1),
    "FHWC": lambda frames: frames,
    "FCHW": lambda frames: frames.transpose(0, 3, 1, 2),
    "HW": lambda frames: frames[0, ..., 0],
}
SETTINGS = {
    "ppo": {"rollout": 4, "batch_size": 4, "options": {"n_epochs": 1}},
    "recurrent-ppo": {"rollout": 4, "batch_size": 4, "memory": 4, "options": {"n_epochs": 1}},
    "sac": {"learning_starts": 2, "batch_size": 2, "buffer_size": 9},
    "drq": {"learning_starts": 2, "batch_size": 2, "buffer_size": 9},
}


def pixels(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


class Noise(gymnasium.Env):
    """Shows the same random frames in any layout, and pays the action."""

    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, layout="HWC", frames=2, colours=3, signal=False):
        self.layout, self.shape, self.signal = layout, (frames, 36, 40, colours), signal
        space = pixels(*LAYOUTS[layout](np.zeros(self.shape)).shape)
        self.observation_space = (
            spaces.Dict(image=space, arm=self.action_space) if signal else space
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        return self.observe(), float(action[0]), False, False, {}

    def observe(self):
        image = LAYOUTS[self.layout](self.np_random.integers(256, size=self.shape, dtype=np.uint8))
        return {"image": image, "arm": np.ones(1, np.float32)} if self.signal else image


NOISE = "Noise-v0"
gymnasium.register(NOISE, f"{__name__}:Noise", max_episode_steps=3)


@given(
    st.sampled_from(["HWC", "CHW", "FHWC", "FCHW"]),
    st.tuples(st.integers(1, 4), st.integers(13, 20), st.integers(13, 20), st.sampled_from([1, 3])),
)
def test_every_layout_gives_the_same_picture(layout, shape):
    frames = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    image = LAYOUTS[layout](frames)
    pictures, vector = ObservationSplitter(pixels(*image.shape)).split_one(image)
    assert np.array_equal(pictures[""][0], LAYOUTS["HWC"](frames))
    assert vector.size == 0


@pytest.mark.parametrize(
    ("space", "picture_shape", "vector_size"),
    [
        (pixels(4, 40, 40), (40, 40, 4), 0),
        (pixels(12, 8, 8), (8, 8, 12), 0),
        (pixels(7, 7, 20), (7, 7, 20), 0),
        (pixels(4, 128), None, 512),  # stacked RAM
        (spaces.Box(0, 2, (19, 19), np.uint8), None, 361),  # a board
        (spaces.Dict(image=pixels(3, 16, 16), map=pixels(9, 9)), (16, 16, 3), 81),
        (
            spaces.Dict(
                image=pixels(2, 16, 16, 3),
                depth=spaces.Box(0, 9, (2, 16, 16)),
                arm=spaces.Box(0, 1, (2, 5)),
            ),
            (16, 16, 8),
            10,
        ),
    ],
)
def test_images_are_told_from_other_arrays(space, picture_shape, vector_size):
    splitter = ObservationSplitter(space)
    pictures, vector = splitter.split_one(space.sample())
    assert splitter.shapes == {key: each.shape[1:] for key, each in pictures.items()}
    joined = np.concatenate(list(pictures.values()), -1).shape[1:] if pictures else None
    assert (joined, vector.size, splitter.vector_size) == (picture_shape, vector_size, vector_size)


@pytest.mark.parametrize(
    ("name", "layout", "keywords"),
    [
        ("ppo", "CHW", {}),
        ("ppo", "FHWC", {"signal": True}),
        ("recurrent-ppo", "HW", {"frames": 1, "colours": 1}),
        ("sac", "FCHW", {}),
        ("drq", "CHW", {"signal": True}),
    ],
)
def test_a_learner_trains_and_acts_as_it_does_on_channel_last_images(name, layout, keywords):
    actions = []
    for own in ("HWC", layout):
        env = Noise(own, **keywords)
        agent = find_agent(name)(env.observation_space, env.action_space, width=8, **SETTINGS[name])
        agent.fit(TrainingData(lambda env=env: env, 0, 4), lambda *_: None)
        assert any(isinstance(layer, torch.nn.Conv2d) for layer in agent.policy.modules())
        agent.reset(seed=0, info={})
        actions.append(agent.act(env.reset(seed=1)[0]))
    assert actions[0] == pytest.approx(actions[1], abs=1e-6)


@pytest.mark.parametrize("name", ["bc", "drq", "sac", "ppo"])
@pytest.mark.parametrize("obs_mode", ["pixels", "image"])
def test_a_learner_looks_through_each_of_several_cameras(name, obs_mode):
    keywords = {"obs_mode": obs_mode, "cameras": ["default", "wrist"], "image_size": [36, 48]}
    env = gymnasium.make("manip/Pick-v1", **keywords)
    agent = find_agent(name)(env.observation_space, env.action_space, **SETTINGS.get(name, {}))
    if name != "bc":
        agent.fit(TrainingData(lambda: env, 0, 4), lambda *_: None)
    actions, seen = set(), env.reset(seed=0)[0]
    views = (
        np.split(seen, 2, 2)
        if obs_mode == "image"
        else map(seen.get, ("pixels_default", "pixels_wrist"))
    )
    for view in (np.empty((0, 0)), *views):
        view[:, :20] = 0
        agent.reset(seed=0, info={})
        actions.add(agent.act(seen).tobytes())
    assert len(actions) == 3


def test_bc_clones_from_stacked_frames_as_from_channel_last_images():
    returns = []
    for layout in ("HWC", "FCHW"):
        collect_demos(NOISE, "random", episodes=2, env_kwargs={"layout": layout}, out=layout)
        train_agent(NOISE, "bc", demos=layout, steps=2, out=f"bc-{layout}", **QUICK)
        run = evaluate(NOISE, "bc", checkpoint=f"bc-{layout}", episodes=1)
        returns.append(run.summary["mean_return"])
    assert returns[0] == pytest.approx(returns[1], abs=1e-5)


@pytest.mark.parametrize("name", ["bc-frames", "bc-grey", "ppo-grey"])
def test_a_checkpoint_of_release_0_1_reads_its_images_as_it_did(name):
    folder = Path(__file__).parents[1] / "data" / "formats" / "v1" / "images" / name
    played = np.load(folder / "played.npz")
    space = pixels(*played["observation"].shape)
    agent = find_agent(name.partition("-")[0])(space, Noise.action_space, width=2)
    agent.load(folder)
    agent.reset(seed=0, info={})
    assert agent.act(played["observation"]) == pytest.approx(played["action"], abs=1e-5)


def test_bc_loads_what_release_0_1_trained_on_images_that_it_now_refuses(tmp_path):
    space = spaces.Dict(near=pixels(2, 8, 8, 3), far=pixels(2, 16, 16, 3))
    old, new = (find_agent("bc")(space, Noise.action_space, width=2) for _ in range(2))
    old.save(tmp_path)
    new.load(tmp_path)
    assert new._splitter.vector_size == spaces.flatdim(space)  # as that release read it
    with pytest.raises(UserError, match="one size"):
        new.fit(TrainingData(None, 0, 1, demos=[]), None)


@pytest.mark.parametrize("shape", [(2, 16, 16), (16, 16, 2)])
def test_drq_takes_bytes_of_any_range(shape):
    space = spaces.Dict(mask=spaces.Box(0, 1, shape, np.uint8))
    agent = find_agent("drq")(space, Noise.action_space)
    agent.reset(seed=0, info={})
    assert agent.act(space.sample()) in Noise.action_space
    assert agent.policy.actor.features_extractor.layers[0][0].in_channels == 2


class FullFile(io.BytesIO):
    def write(self, _):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("module", "name", "stand_in"),
    [
        (shutil, "disk_usage", lambda _: SimpleNamespace(free=1000)),
        (tempfile, "TemporaryFile", lambda **_: FullFile()),
    ],
)
def test_bc_names_a_temporary_folder_that_is_too_small(module, name, stand_in):
    collect_demos(NOISE, "random", episodes=2, out="demos")
    options = {"demos": "demos", "steps": 1, "out": "run", **QUICK}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, stand_in)
        with pytest.raises(UserError, match=r"need 0\.1 MB in .*Set TMPDIR"):
            train_agent(NOISE, "bc", **options)
    assert train_agent(NOISE, "bc", **options).summary["steps"] == 1


@pytest.fixture
def ten_megabytes(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**7))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))


@pytest.mark.usefixtures("ten_megabytes")
def test_a_buffer_is_refused_only_if_the_training_would_fill_memory():
    settings = {"buffer_size": 1000, "width": 8}  # of 17 kB a step
    with pytest.raises(UserError, match="buffer_size well below 578"):
        train_agent(NOISE, "sac", steps=600, agent_kwargs=settings, out="run", **QUICK)
    run = train_agent(NOISE, "sac", steps=2, agent_kwargs=settings, out="run", **QUICK)
    assert run.summary["steps"] == 2
    agent = Ppo(Noise().observation_space, Noise.action_space, width=8)
    with pytest.raises(UserError, match="rollout well below"):
        agent.fit(TrainingData(Noise, 0, 2), lambda *_: None)


def test_a_buffer_that_cannot_even_be_allocated_is_refused():
    agent = Sac(Noise().observation_space, Noise.action_space)
    agent.options = {"buffer_size": 10**13}
    with pytest.raises(UserError, match="Lower buffer_size"):
        agent.fit(TrainingData(Noise, 0, 2), lambda *_: None)
