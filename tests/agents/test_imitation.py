import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from PIL import Image

from agents import TrainingData
from agents.control.imitation.bc import BehaviorCloning
from agents.control.imitation.flow import Flow
from agents.control.imitation.keypoints import Keypoints
from agents.demonstrations import Demonstrations
from envs import UserError
from runners import evaluate
from runners.collection import collect
from runners.training import train

QUICK = {"workers": 1, "eval_episodes": 1, "eval_every": 10_000}
SIDE = 40


class Fork(gymnasium.Env):
    """A post stands straight ahead. Four steps to either side get round it."""

    observation_space = spaces.Box(-10, 10, (1,))
    action_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = np.zeros(1, np.float32), 0
        return self.x, {}

    def step(self, action):
        self.x, self.steps = self.x + np.float32(action), self.steps + 1
        return (
            self.x,
            float(action[0]),
            self.steps == 4,
            False,
            {"is_success": abs(self.x[0]) > 2.5},
        )


class EitherWay:
    """It alternates, so that both sides are shown equally often."""

    side = 0.8

    def reset(self, *, seed, info):
        self.side = -self.side

    def act(self, observation):
        return np.array([self.side], np.float32)


class Speck(gymnasium.Env):
    """Point at one red pixel. Only the `moving` camera sees it, on new ground each time."""

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Dict(
        pixels_fixed=spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8),
        pixels_moving=spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8),
        depth_moving=spaces.Box(0, 10, (SIDE, SIDE, 1), np.float32),
        mask_moving=spaces.Box(0, 1, (SIDE, SIDE, 1), np.uint8),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def look(self):
        row, column = place = self.np_random.integers(3, SIDE - 3, 2)
        self.target = (2 * place / SIDE - 1).astype(np.float32)
        ground = self.np_random.integers(60, 140, (SIDE // 4, SIDE // 4, 3), np.uint8)
        image, mask = ground.repeat(4, 0).repeat(4, 1), np.zeros((SIDE, SIDE, 1), np.uint8)
        image[row, column], mask[row, column] = (255, 0, 0), 1
        return {
            "pixels_fixed": (np.arange(3 * SIDE**2) % 256).astype(np.uint8).reshape(SIDE, SIDE, 3),
            "pixels_moving": image,
            "depth_moving": 2 - mask.astype(np.float32),
            "mask_moving": mask,
        }

    def step(self, action):
        error, self.steps = float(np.abs(action - self.target).max()), self.steps + 1
        return self.look(), -error, self.steps == 20, False, {}


class Pointer:
    privileged = True

    def act(self, observation):
        return self.env.unwrapped.target


class Balancer:
    def act(self, observation):
        return int(observation[2] + 0.5 * observation[3] > 0)


class ThreeWays(CartPoleEnv):
    def __init__(self):
        super().__init__()
        self.action_space = gymnasium.spaces.Discrete(3)


FORK, SPECK, THREE_WAYS = "Fork-v0", "Speck-v0", "ThreeWays-v0"
gymnasium.register(THREE_WAYS, f"{__name__}:ThreeWays", max_episode_steps=10)
gymnasium.register(FORK, f"{__name__}:Fork")
gymnasium.register(SPECK, f"{__name__}:Speck")


@pytest.fixture(scope="module")
def forks(tmp_path_factory):
    return collect(FORK, EitherWay, episodes=20, workers=1, out=tmp_path_factory.mktemp("a")).path


@pytest.fixture(scope="module")
def specks(tmp_path_factory):
    return collect(SPECK, Pointer, episodes=20, workers=1, out=tmp_path_factory.mktemp("b")).path


def fitted(kind, env, demos, steps, on_progress=lambda *_: None, **settings):
    agent = kind(env.observation_space, env.action_space, **{"width": 32} | settings)
    agent.fit(TrainingData(None, 0, steps, demos=Demonstrations(demos)), on_progress)
    return agent


def test_flow_keeps_both_ways_round_where_bc_takes_the_middle(forks):
    sides = {}
    for agent in ("bc", "flow"):
        settings = {"chunk": 4, "width": 64, "learning_rate": 0.01, "held_out": 0}
        train(FORK, agent, demos=forks, steps=600, agent_kwargs=settings, out=agent, **QUICK)
        run = evaluate(FORK, agent, checkpoint=agent, episodes=60, workers=1)
        sides[agent] = np.array([episode["return"] for episode in run.episodes]) / 4
    assert np.abs(sides["bc"]).max() < 0.6
    assert np.mean(np.abs(sides["flow"] - 0.8) < 0.15) > 0.3
    assert np.mean(np.abs(sides["flow"] + 0.8) < 0.15) > 0.3


@pytest.mark.parametrize("kind", [BehaviorCloning, Flow])
def test_a_chunk_is_played_to_its_end_while_the_features_follow_the_observation(kind, forks):
    agent = fitted(kind, Fork, forks, 5, chunk=3)
    played, features = [], []
    for later in (1.0, -1.0):
        agent.reset(seed=0, info={})
        played.append([agent.act(np.array([x]))[0] for x in (0, later, later)])
        features.append(agent.features)
        played[-1].append(agent.act(np.array([later]))[0])
    assert played[0][:3] == played[1][:3]
    assert played[0][3] != played[1][3]
    assert features[0] > features[1]


def test_what_flow_draws_depends_on_the_episode_alone(forks):
    train(FORK, "flow", demos=forks, steps=5, out="run", **QUICK)
    alone, together = (
        [
            e["return"]
            for e in evaluate(FORK, "flow", checkpoint="run", episodes=4, num_envs=n).episodes
        ]
        for n in (1, 3)
    )
    assert alone == pytest.approx(together, abs=1e-5)
    assert len(set(alone)) == 4


def test_bc_clones_discrete_actions():
    env = {"env_kwargs": {"max_episode_steps": 100}}
    collect("CartPole-v1", Balancer, episodes=5, workers=1, out="demos", **env)
    train("CartPole-v1", "bc", demos="demos", steps=150, out="run", **QUICK, **env)
    assert evaluate("CartPole-v1", "bc", checkpoint="run", episodes=3).summary["mean_return"] == 100
    with pytest.raises(UserError, match="continuous actions"):
        train("CartPole-v1", "flow", demos="demos", out="other")


def test_demonstrations_with_another_number_of_actions_are_refused():
    collect("CartPole-v1", Balancer, episodes=1, workers=1, out="demos")
    with pytest.raises(UserError, match=r"Discrete\(2\), and this env's Discrete\(3\)"):
        train(THREE_WAYS, "bc", demos="demos", out="run")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["bc", "flow"])
def test_it_finds_one_pixel_through_a_moving_camera_and_shows_its_predictions(agent, specks):
    settings = {"predict": ["color", "depth", "mask"], "chunk": 1, "keypoints": 4, "held_out": 0.1}
    run = train(SPECK, agent, demos=specks, steps=500, agent_kwargs=settings, out="run", **QUICK)
    assert evaluate(SPECK, agent, checkpoint="run", episodes=2).summary["mean_return"] > -20 * 0.1
    rows = list(map(json.loads, (run.path / "progress.jsonl").read_text().splitlines()))
    for kind in settings["predict"]:
        name = f"train/held_out_{kind}"
        losses = [row[name] for row in rows if name in row]
        assert losses[-1] < 0.7 * losses[0]
    picture = np.array(Image.open("run/checkpoints/best/predictions.png"))
    assert picture.shape == (4 * SIDE, 8 * SIDE, 3)
    true, predicted = np.split(picture[:, 6 * SIDE :], 2, 1)  # of the masks
    assert (predicted[true > 0] > 100).all()
    assert (predicted > 100).mean() < 0.01


@pytest.mark.parametrize("predict", [["depth", "mask"], "depth,mask"])
def test_what_is_predicted_is_no_input(specks, predict):
    agent = fitted(Flow, Speck, specks, 2, predict=predict)
    assert agent.policy.views == [["pixels_fixed"], ["pixels_moving"]]
    assert len(Flow(Speck.observation_space, Speck.action_space).policy.views[1]) == 3


def test_pretraining_leaves_the_head_alone(specks):
    agent = Flow(Speck.observation_space, Speck.action_space, predict="mask", pretrain=3)
    encoder, seen = agent.policy.encoders[1], []

    def look(step, figures):
        seen.append((agent.policy.head[0].weight.sum().item(), encoder.maps.weight.sum().item()))

    agent.fit(TrainingData(None, 0, 5, demos=Demonstrations(specks)), look)
    heads, eyes = map(set, zip(*seen, strict=True))
    assert (len(heads), len(eyes)) == (3, 5)


def test_an_interrupted_flow_ends_as_an_unbroken_one(specks):
    settings = {"predict": ["color", "mask"], "jitter": 0.1, "batch_size": 4}
    whole, resumed = (Flow(Speck.observation_space, Speck.action_space, **settings) for _ in "ab")
    demos = Demonstrations(specks)
    whole.fit(
        TrainingData(None, 0, 6, demos=demos), lambda step, _: step == 3 and whole.save(Path())
    )
    resumed.load(Path())
    resumed.fit(TrainingData(None, 0, 6, start=3, demos=demos), lambda *_: None)
    for name, weight in whole.network.state_dict().items():
        assert weight.equal(resumed.network.state_dict()[name]), name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"predict": "mask"}, "mask=true"),
        ({"predict": ["colour"]}, "color"),
        ({"predict": "color", "encoder": "joined"}, "encoder=cameras"),
        ({"pretrain": 5}, "something to predict"),
        ({"chunk": 9}, "horizon"),
        ({"encoder": "resnet"}, "cameras"),
    ],
)
def test_mistakes_name_their_fix(settings, message):
    with pytest.raises(UserError, match=message):
        Flow(spaces.Box(0, 255, (16, 16, 3), np.uint8), Fork.action_space, **settings)


@pytest.mark.parametrize(
    ("low", "high", "channels", "dtype", "message"),
    [
        (-1, 3, 1, np.int32, "0 for the background"),
        (0, np.inf, 1, np.float32, "one whole label"),
        (0, 1, 3, np.uint8, "one whole label"),
        (0, 255, 1, np.uint8, "bound the space"),
    ],
)
def test_a_mask_that_holds_no_labels_is_refused(low, high, channels, dtype, message):
    mask = spaces.Box(low, high, (16, 16, channels), dtype)
    space = spaces.Dict(pixels=spaces.Box(0, 255, (16, 16, 3), np.uint8), mask=mask)
    with pytest.raises(UserError, match=message):
        Flow(space, Fork.action_space, predict="mask")


def test_extents_tell_which_way_a_bar_is_tilted():
    encoder = Keypoints((20, 20, 1), 1, 1, fine=True, extents=True)
    for weights in encoder.parameters():
        weights.data.zero_()
    encoder.patches.weight.data[0], encoder.maps.weight.data[0, 0, 1, 1] = 1, 50
    bars = np.array([np.eye(20), np.eye(20)[::-1]]).reshape(2, 1, 20, 20, 1)
    falling, rising = encoder(bars).points[:, 0, 2:].detach().numpy()
    assert falling == pytest.approx([falling[0]] * 3, rel=1e-3)
    assert rising == pytest.approx(falling * [1, 1, -1], rel=1e-3)
