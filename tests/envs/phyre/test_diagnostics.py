import gymnasium
import numpy as np
import pytest
from PIL import Image

from envs import UserError
from envs.phyre import outcomes
from envs.phyre.diagnostics import true_motion


@pytest.fixture
def env():
    env = gymnasium.make("phyre/BallWithin-v0").unwrapped
    env.reset(options={"task_id": "00001:000"})
    return env


class Cheat:
    def __init__(self, task, sign=1, offset=0):
        self.task, self.sign, self.offset = task, sign, offset

    def score_actions(self, observation, actions):
        return self.sign * outcomes(self.task, actions)

    def predict_motion(self, observation, action):
        return np.nan_to_num(true_motion(self.task, action)) + self.offset


def test_a_perfect_model_gets_perfect_figures_and_the_true_picture(env, tmp_path):
    figures = env.diagnose(Cheat(env.task), tmp_path / "strip.png")
    assert {value for name, value in figures.items() if not name.startswith("error")} == {1}
    assert {value for name, value in figures.items() if name.startswith("error")} == {0}
    true, predicted = np.split(np.array(Image.open(tmp_path / "strip.png")), 2)
    assert (true[25:] == predicted[25:]).mean() > 0.9999  # below the captions


def test_a_wrong_model_gets_the_worst(env):
    figures = env.diagnose(Cheat(env.task, sign=-1, offset=np.array([3, 4, 0])), None)
    assert {value for name, value in figures.items() if not name.startswith("error")} == {0}
    assert figures["error_2s"] == pytest.approx(5)


def test_a_free_ball_falls_as_gravity_says(shelf):
    x, y, turn = true_motion(shelf, np.array([0.8, 0.9, 0]))[0, -1]
    assert (x, y, turn) == pytest.approx((0, -58.8 / 2 * (61 / 60) ** 2, 0), abs=0.6)


def test_other_agents_get_no_figures_and_a_wrong_shape_is_named(env):
    assert env.diagnose(object(), None) == {}
    with pytest.raises(UserError, match="shape"):
        env.diagnose(Cheat(env.task, sign=np.ones((2, 1))), None)
