"""A Stable-Baselines3 zip takes the actions that SB3 takes with it, or is refused with the reason."""

import base64
import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import ARS, MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3 import A2C, DQN, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecTransposeImage

from envs import UserError
from runners import evaluate

ZIP = {"checkpoint": "model.zip", "allow_pickle": True}
SPACES = {
    "vector": lambda: spaces.Box(-3, 3, (3,)),
    "HWC": lambda: spaces.Box(0, 255, (36, 40, 3), np.uint8),
    "CHW": lambda: spaces.Box(0, 255, (1, 36, 40), np.uint8),
    "HCW": lambda: spaces.Box(0, 255, (36, 3, 40), np.uint8),
    "unit": lambda: spaces.Box(0, 1, (1, 36, 40)),
    "both": lambda: spaces.Dict(image=SPACES["HWC"](), arm=SPACES["vector"]()),
}
WRAPPERS = {
    "stack": lambda env: VecFrameStack(env, 3),
    "normalize": lambda env: VecNormalize(env, norm_reward=False),
    "transpose": VecTransposeImage,
}


class Random(gymnasium.Env):
    """It pays the action, so that a return shows any difference in what a policy saw."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}
    action_space = spaces.Box(-50, 50, (1,))

    def __init__(self, sight="vector", render_mode=None):
        self.observation_space = SPACES[sight]()

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action[0]), False, False, {}


class Doors(gymnasium.Env):
    """One of five doors is open at each step, and it pays 1 for taking that one."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.open = self.np_random.integers(5)
        return np.ones(1, np.float32), {}

    def action_masks(self):
        return np.arange(5) == self.open

    def step(self, action):
        reward, self.open = float(action == self.open), self.np_random.integers(5)
        return np.ones(1, np.float32), reward, False, False, {}


RANDOM, DOORS = "RandomSights-v0", "OpenDoors-v0"
gymnasium.register(RANDOM, f"{__name__}:Random", max_episode_steps=5)
gymnasium.register(DOORS, f"{__name__}:Doors", max_episode_steps=20)


def saved(sight, wrappers="", **network):
    env = make_vec_env(RANDOM, env_kwargs={"sight": sight})
    for name in wrappers.split():
        env = WRAPPERS[name](env)
    policy = {"vector": "Mlp", "both": "MultiInput"}.get(sight, "Cnn") + "Policy"
    model = A2C(policy, env, policy_kwargs={"net_arch": [4]} | network, seed=0).learn(5)
    model.save("model")
    if statistics := model.get_vec_normalize_env():
        statistics.training = False
        statistics.save("vecnormalize.pkl")
    return model


def check_plays_as(model, sight="vector", **settings):
    options = {"env_kwargs": {"sight": sight}, "agent_kwargs": settings, **ZIP}
    last = evaluate(RANDOM, "sb3", episodes=3, num_envs=2, **options).episodes[-1]
    model.env.seed(last["seed"])
    (expected,), _ = evaluate_policy(model, model.env, 1, return_episode_rewards=True)
    assert last["return"] == pytest.approx(expected, abs=2e-6, rel=1e-4)
    assert abs(expected) > 1e-4


@pytest.mark.parametrize(
    ("sight", "wrappers", "network"),
    [
        ("vector", "stack normalize", {}),
        ("vector", "normalize stack", {}),
        ("HWC", "stack", {}),
        ("CHW", "stack", {}),
        ("HWC", "", {"normalize_images": False}),
        ("HWC", "transpose normalize", {"normalize_images": False}),
        ("both", "transpose stack normalize", {"normalize_images": False}),
    ],
)
def test_vector_wrappers_are_applied_as_in_training(sight, wrappers, network):
    model = saved(sight, wrappers, **network)
    if "stack" in wrappers:
        with pytest.raises(UserError, match="frames=3"):
            check_plays_as(model, sight)
    check_plays_as(model, sight, frames=3 if "stack" in wrappers else 1)


@pytest.mark.parametrize(
    ("trained", "wrappers", "sight", "settings", "message"),
    [
        ("HWC", "", "HCW", {}, "trained on the spaces"),
        ("CHW", "", "unit", {}, "trained on images in"),
        ("CHW", "normalize", "CHW", {"normalizer": False}, "If VecNormalize scaled them"),
        ("vector", "", "vector", {"frames": 2}, "frames=1"),
    ],
)
def test_observations_that_would_be_misread_are_refused(
    trained, wrappers, sight, settings, message
):
    model = saved(trained, wrappers, **({"normalize_images": False} if wrappers else {}))
    with pytest.raises(UserError, match=message):
        check_plays_as(model, sight, **settings)


def test_the_statistics_of_another_env_are_refused():
    model = saved("vector", "normalize")
    VecNormalize(make_vec_env("CartPole-v1")).save("vecnormalize.pkl")
    with pytest.raises(UserError, match="Name the right file"):
        check_plays_as(model)


def test_a_maskable_model_obeys_its_masks():
    model = MaskablePPO("MlpPolicy", DOORS, n_steps=4, batch_size=4, seed=0)
    model.save("model")
    with pytest.raises(UserError, match=r"--wrapper agents\.control:ActionMaskInfo"):
        evaluate(DOORS, "sb3", episodes=1, **ZIP)
    options = {"wrappers": ["agents.control:ActionMaskInfo"], "episodes": 3, "num_envs": 2, **ZIP}
    for sample in (False, True):
        assert evaluate(DOORS, "sb3", sample=sample, **options).summary["mean_return"] == 20
    run = evaluate(DOORS, "sb3", episodes=1, agent_kwargs={"masks": False}, **ZIP)
    model.env.seed(run.episodes[0]["seed"])
    expected, _ = evaluate_masked(model, model.env, 1, use_masking=False)
    assert run.summary["mean_return"] == expected < 20
    with pytest.raises(UserError, match=r"needs an env with a method action_masks"):
        evaluate(RANDOM, "random", wrappers=["agents.control:ActionMaskInfo"])


def test_gsde_draws_a_function_for_each_episode_from_its_seed():
    SAC("MlpPolicy", RANDOM, use_sde=True, buffer_size=9, policy_kwargs={"net_arch": [4]}).save(
        "model"
    )
    runs = []
    for num_envs in (1, 2):
        torch.manual_seed(num_envs)
        run = evaluate(RANDOM, "sb3", episodes=1, repeats=2, sample=True, num_envs=num_envs, **ZIP)
        runs.append([episode["return"] for episode in run.episodes])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]


def test_sampling_a_model_with_no_distribution_is_pointed_out(capsys):
    DQN("MlpPolicy", DOORS, buffer_size=9).save("model")
    evaluate(DOORS, "sb3", episodes=1, sample=True, **ZIP)
    assert "--sample has no effect" in capsys.readouterr().err


class GymPickler(pickle.Pickler):
    """Writes a Box as gym 0.17 did, with a generator that today's NumPy cannot restore."""

    def reducer_override(self, thing):
        if isinstance(thing, np.random.Generator):
            return np.random._pickle.__dict__["__randomstate_ctor"], ("retired",), {}
        if not isinstance(thing, spaces.Box):
            return NotImplemented
        names = "dtype", "shape", "low", "high", "bounded_below", "bounded_above", "np_random"
        return object.__new__, (spaces.Box,), {name: getattr(thing, name) for name in names}


def as_in_gym(thing):
    GymPickler(file := io.BytesIO(), 3).dump(thing)
    return file.getvalue().replace(b"cgymnasium.spaces", b"cgym.spaces")


def rewrite(entries, rename):
    """Replaces entries of the zip's data with pickles. A weight that is renamed to None is dropped."""
    with zipfile.ZipFile("model.zip") as archive:
        data, weights = json.loads(archive.read("data")), archive.read("policy.pth")
    data |= {k: {":serialized:": base64.b64encode(v).decode()} for k, v in entries.items()}
    weights = {rename(k): v for k, v in torch.load(io.BytesIO(weights)).items() if rename(k)}
    torch.save(weights, file := io.BytesIO())
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", file.getvalue())


@pytest.mark.parametrize(("sight", "wrappers"), [("vector", "normalize"), ("HWC", "")])
def test_a_zip_of_the_gym_era_plays_without_gym(sight, wrappers):
    model = saved(sight, wrappers)
    network = {"net_arch": [{"pi": [4], "vf": [4]}], "sde_net_arch": None}
    entries = {
        "observation_space": as_in_gym(model.observation_space),
        "action_space": as_in_gym(model.action_space),
        "policy_kwargs": pickle.dumps(network),
        "lr_schedule": b"cno_longer_there\nschedule\n.",
    }
    assert b"gym.spaces.box" in entries["action_space"]
    rewrite(entries, lambda name: None if name.startswith(("pi_", "vf_")) else name)
    if wrappers:
        Path("vecnormalize.pkl").write_bytes(as_in_gym(model.get_vec_normalize_env()))
    check_plays_as(model, sight)
    rewrite({}, lambda name: name.replace("policy_net", "shared_net"))
    with pytest.raises(UserError, match=r"dropped in 1\.8"):
        check_plays_as(model, sight)


def test_a_linear_ars_model_plays_under_either_name_of_its_weights():
    model = ARS("LinearPolicy", RANDOM, zero_policy=False, seed=0)
    model.save("model")
    check_plays_as(model)
    rewrite({}, lambda name: name.replace("action_net.0.", "action_net."))
    check_plays_as(model)
