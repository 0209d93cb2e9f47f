"""The agents for the soft-body tasks: the scripts, the planner, and the learners from pixels."""

import contextlib
import itertools
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pytest
import torch

from agents.control.experts.beam_search import beam_search
from agents.control.experts.steering import HOLD, LET_GO
from agents.control.imitation.keypoints import Keypoints
from agents.control.pick_place.agent import PickPlace
from agents.control.sb3.curl import Curl
from envs import UserError
from runners import evaluate
from runners.collection import collect
from runners.training import train
from tests.runners.toys import results

ROPE = "soft/RopeFlatten-v1"


class Spot(gymnasium.Env):
    """The action should say on which side, and at what height, a bright square is."""

    observation_space = gymnasium.spaces.Box(0, 255, (16, 16, 3), np.uint8)
    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, image = self.np_random.choice([-0.6, 0.6], 2), np.zeros((16, 16, 3), np.uint8)
        row, column = np.where(self.place > 0, 10, 2)
        image[row : row + 4, column : column + 4] = 255
        return image, {}

    def step(self, action):
        error = np.abs(action - self.place).max()
        return self.reset()[0], -float(error), True, False, {"is_success": error < 0.3}


if "Spot-v0" not in gymnasium.registry:
    gymnasium.register("Spot-v0", Spot)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        *((name, 0.99) for name in ("PassWater-v1", "RopeFlatten-v1")),
        *((name, 0.85) for name in ("PourWater-v0", "ClothFold-v0", "ClothFold-v1")),
        ("PourWater-v1", 0.95),
        ("PourWaterAmount-v1", 0.85),
        ("RopeConfiguration-v1", 0.64),
        ("ShirtFold-v0", 0.5),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in (
                *((f"ClothFlatten-v{version}", 0.88) for version in (0, 1)),
                *((f"ClothDrop-v{version}", 0.9) for version in (0, 1)),
                ("ShirtFlatten-v0", 0.7),
            )
        ),
    ],
)
def test_the_scripts_do_their_tasks(name, least):
    run = evaluate(f"soft/{name}", "scripted", split="dev", episodes=3)
    assert run.summary["normalized_performance"] > least
    assert run.summary["privileged"]


def test_a_searched_move_is_exactly_what_then_happens():
    env = gymnasium.make("soft/ClothFoldDrop-v0").unwrapped
    env.reset(seed=0)
    shake, searched = np.random.default_rng(0).uniform(-0.05, 0.05, (12, 8)) + HOLD, []

    def move(scene):
        yield from shake
        searched.append(scene.world.get_state())

    env.task.horizon = len(shake) + 1  # left alone the cloth falls, so the move is the better plan
    for action in itertools.islice(beam_search(env.task, lambda _: [move], 1, LET_GO), len(shake)):
        env.step(action)
    np.testing.assert_array_equal(env.task.world.get_state(), searched[0])


@pytest.mark.slow
def test_the_planner_straightens_a_rope_whatever_its_threads():
    options = {"episodes": 1, "env_kwargs": {"horizon": 20}}
    one, two = (evaluate(ROPE, "cem", agent_kwargs={"threads": n}, **options) for n in (1, 2))
    assert results(one) == results(two)
    assert one.summary["normalized_performance"] > 0.85


def test_the_planner_serves_mujoco_and_refuses_an_env_that_cannot_rewind():
    settings = {"candidates": 12, "iterations": 2, "threads": 1}
    options = {"episodes": 1, "env_kwargs": {"max_episode_steps": 12, "reward": "dense"}}
    planned = evaluate("manip/Pick-v0", "cem", agent_kwargs=settings, **options)
    chance = evaluate("manip/Pick-v0", "random", **options)
    assert planned.summary["mean_return"] > max(chance.summary["mean_return"], 0) + 0.03
    with pytest.raises(UserError, match="get_state"):
        evaluate("Pendulum-v1", "cem", episodes=1)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["drq", "curl"])
def test_it_learns_from_pixels(agent):
    settings = {"channels": 8, "features": 16, "width": 32, "batch_size": 32, "shift": 1}
    settings |= {"learning_starts": 200, "update_every": 1, "learning_rate": 3e-3, "entropy": 0.01}
    train(
        "Spot-v0",
        agent,
        steps=500,
        eval_every=500,
        eval_episodes=2,
        agent_kwargs=settings,
        out="run",
        workers=1,
    )
    assert evaluate("Spot-v0", agent, checkpoint="run", episodes=20).summary["success_rate"] == 1
    with pytest.raises(UserError, match="needs images"):
        train("Pendulum-v1", agent, out="none")


def test_the_contrastive_loss_falls_only_if_it_has_weight():
    def final_loss(weight):
        env = gymnasium.make("Spot-v0")
        settings = {"channels": 8, "features": 16, "width": 16, "batch_size": 32, "shift": 1}
        settings |= {"learning_starts": 40, "update_every": 1, "contrast_weight": weight}
        model = Curl(env.observation_space, env.action_space, **settings).build(
            env, training=True, seed=0
        )
        return model.learn(120, log_interval=None).logger.name_to_value["train/contrastive_loss"]

    # There are four scenes, so at best an image is one among a quarter of the batch.
    assert final_loss(1) < np.log(32 / 4) + 0.3 < final_loss(0)


@pytest.mark.slow
def test_pick_place_learns_to_straighten_a_rope():
    options = {"eval_every": 1200, "eval_episodes": 1, "workers": 1}
    train(ROPE, "pick-place", steps=1200, out="run", **options)
    run = evaluate(ROPE, "pick-place", checkpoint="run", episodes=8, workers=1)
    chance = evaluate(ROPE, "random", episodes=8, env_kwargs={"action_mode": "picker_qpg"})
    assert not run.summary["privileged"]
    assert run.summary["normalized_performance"] > 0.6 > chance.summary["normalized_performance"]


def test_pick_place_resumes_exactly():
    def weights(out, *stops):
        options = {"steps": 50, "eval_every": 25, "eval_episodes": 1, "workers": 1, "resume": True}
        options |= {
            "env_kwargs": {"horizon": 4},
            "agent_kwargs": {"batch_size": 8, "candidates": 8},
        }
        for stop in stops:
            with stopped_at(PickPlace, stop), pytest.raises(KeyboardInterrupt):
                train(ROPE, "pick-place", out=out, **options)
        train(ROPE, "pick-place", out=out, **options)
        return [each.read_bytes() for each in Path(out, "checkpoints", "last").glob("w*")]

    assert weights("broken", 30) == weights("whole") != []


@contextlib.contextmanager
def stopped_at(kind, last_step):
    def losses_at(agent, step, random, original=kind.losses_at):
        if step == last_step:
            raise KeyboardInterrupt
        return original(agent, step, random)

    with mock.patch.object(kind, "losses_at", losses_at):
        yield


@pytest.mark.parametrize(
    ("env", "keywords", "cause"),
    [
        (ROPE, {"action_mode": "picker"}, "action_mode=picker_qpg"),
        (ROPE, {"depth": True}, "one colour image"),
        ("soft/RopeConfiguration-v1", {}, "no goal image"),
    ],
)
def test_pick_place_refuses_an_env_that_it_cannot_play(env, keywords, cause):
    with pytest.raises(UserError, match=cause):
        train(env, "pick-place", env_kwargs=keywords, out="run")


def test_slopes_let_keypoints_tell_apart_two_things_that_look_alike():
    def spread(slopes):
        """Of the keypoints across the image, when they all look for anything bright."""
        encoder = Keypoints((32, 32, 3), 1, 8, fine=False, slopes=slopes)
        for layer in (encoder.patches, encoder.maps):
            torch.nn.init.constant_(layer.weight, 0.05), torch.nn.init.zeros_(layer.bias)
        return np.ptp(encoder(image)[0][0, :, 1].detach().numpy())

    image = np.zeros((1, 1, 32, 32, 3), np.uint8)
    image[0, 0, 16, [4, 27]] = 255
    assert spread(False) == 0
    assert spread(True) > 4  # the image is 6 wide


@pytest.mark.slow
def test_cloning_and_residuals_work_here_as_they_are():
    env, quick = "soft/PassWater-v1", {"eval_episodes": 1, "workers": 1}
    collect(env, "scripted", episodes=16, noise=0.02, out="demos")
    train(env, "bc", demos="demos", steps=300, eval_every=300, out="bc", **quick)
    settings = {"learning_starts": 40, "scale": 0.02}
    train(
        env,
        "residual",
        base="./bc",
        steps=60,
        eval_every=60,
        agent_kwargs=settings,
        out="residual",
        **quick,
    )
    for agent in ("bc", "residual"):
        assert (
            evaluate(env, agent, checkpoint=agent, episodes=2).summary["normalized_performance"]
            > 0.7
        )


def test_an_agent_that_is_fitted_for_the_test_split_does_not_see_it():
    class Peeks:
        def fit(self, data, on_progress):
            env = data.make_env()
            self.digits = {env.reset(seed=seed)[1]["variation"] % 10 for seed in range(20)}

        def act(self, observation):
            assert self.digits <= set(range(8))
            return np.zeros(8)

    run = evaluate("soft/ClothFold-v0", Peeks, episodes=1, env_kwargs={"horizon": 1})
    assert (run.config["split"], run.summary["outcomes"]) == ("test", {"time_limit": 1})
