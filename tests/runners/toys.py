"""Small envs and agents that workers can import."""

import os
import subprocess
import time
from pathlib import Path

import gymnasium
import numpy as np

from agents import Agent


class Countdown(gymnasium.Env):
    """Lasts a number of steps drawn from the seed, pays its actions, and succeeds if that was even."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = gymnasium.spaces.Discrete(10)
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, pause=0.0, render_mode=None):
        self.pause, self.render_mode = pause, render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length = self.left = int(self.np_random.integers(1, 10))
        return self.left, {}

    def step(self, action):
        time.sleep(self.pause)
        self.left -= 1
        info = {"is_success": self.length % 2 == 0, "extra": {"length": np.int64(self.length)}}
        return self.left, float(action[0]), self.left == 0, False, info

    def render(self):
        return np.full((16, 16, 3), 25 * self.left, np.uint8)


if "Countdown-v0" not in gymnasium.registry:
    gymnasium.register("Countdown-v0", "tests.runners.toys:Countdown")
COUNTDOWN = "tests.runners.toys:Countdown-v0"


class OnlyActs:
    def act(self, observation):
        print("a line that must not reach the worker's pipe")
        return np.random.uniform(-1, 1, 1)  # noqa: NPY002


class Trouble(Agent):
    """Misbehaves on episodes of length `on`; with a `flag` file, only until that exists."""

    def __init__(self, observation_space, action_space, *, how: str, on: int = 9, flag: str = ""):
        super().__init__(observation_space, action_space)
        self.how, self.on, self.flag = how, on, flag

    def act(self, observation):
        if observation >= self.on and not (self.flag and Path(self.flag).exists()):
            if self.how == "raise":
                raise KeyError("oops")
            if self.flag:
                Path(self.flag).touch()
            time.sleep(600) if self.how == "hang" else os._exit(3)
        return np.ones(1)


class Counter(Agent):
    """Learns across episodes."""

    online = True
    episodes = 0

    def reset(self, *, seed, info):
        self.episodes += 1

    def act(self, observation):
        return np.array([self.episodes / 100])


class Climber(Agent):
    """Its action rises with each step of training, and falls again after `peak`."""

    def __init__(self, observation_space, action_space, *, peak: int = 100, pause: float = 0.0):
        super().__init__(observation_space, action_space)
        self.peak, self.pause, self.level = peak, pause, 0.0

    def fit(self, data, on_progress):
        for step in range(data.start, data.steps or 3):
            time.sleep(self.pause)
            self.level += 0.01 if step < self.peak else -0.01
            on_progress(step + 1, {"level": self.level})

    def save(self, folder):
        (folder / "level.txt").write_text(repr(self.level))
        (folder / "resume.txt").write_text("only for the last checkpoint of an unfinished run")

    def load(self, folder):
        self.level = float((folder / "level.txt").read_text())

    def act(self, observation):
        return np.array([self.level])


class Leaks:
    """Its process has `room` for so many episodes, of at most `longest` steps."""

    def __init__(self, room=3, longest=9):
        self.room, self.longest = room, longest

    def reset(self, *, seed, info):
        self.room, self.steps = self.room - 1, 0

    def act(self, observation):
        self.steps += 1
        return np.ones(2**55 if self.room < 0 or self.steps > self.longest else 1)


class SlowToCompile:
    def reset(self, *, seed, info):
        import numba
        from numba.extending import overload

        overload(time.monotonic)(lambda: time.sleep(3) or (lambda: 1.0))
        self.level = numba.njit(lambda: time.monotonic())()

    def act(self, observation):
        return [self.level]


class StartsChildren(Climber):
    """Starts a child and an orphan. In its second episode, it may `die`; in any, it may `wait`."""

    def __init__(self, observation_space, action_space, *, then: str):
        super().__init__(observation_space, action_space)
        self.then = then

    def reset(self, *, seed, info):
        second = Path("children").exists()
        subprocess.run("sleep 600 & echo $! >> children", shell=True)
        with open("children", "a") as children:
            print(subprocess.Popen(["sleep", "600"]).pid, file=children)
        if self.then == "die" and second and not Path("died").exists():
            Path("died").touch()
            os._exit(3)
        if self.then == "wait":
            Path("waiting").touch()
            while Path("waiting").exists():
                time.sleep(0.02)


class Tenfold(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 10 * reward


def results(run):
    """Episodes without their timings."""
    return [{key: value for key, value in e.items() if key != "seconds"} for e in run.episodes]
