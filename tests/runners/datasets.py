"""Envs and helpers for the tests of datasets."""

import contextlib
import copy
import io
import sys
from unittest import mock

import gymnasium
import minari
import numpy as np
from gymnasium import spaces
from PIL import Image, ImageSequence

from runners import demos as demos_command

UNIT = spaces.Box(-1, 1, (2,))


class Sampler(gymnasium.Env):
    """Three steps in the spaces that a test has set on the class. It accepts any action."""

    observation_space = action_space = UNIT
    info = {}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.clock = 0
        return self.observation_space.sample(), copy.deepcopy(self.info)

    def step(self, action):
        self.clock += 1
        return (
            self.observation_space.sample(),
            1.0,
            False,
            self.clock == 3,
            copy.deepcopy(self.info),
        )


SAMPLER = "Sampler-v0"
if SAMPLER not in gymnasium.registry:
    gymnasium.register(SAMPLER, "tests.runners.datasets:Sampler")


def demos(*arguments):
    """Runs the command in this process, and returns what it printed."""
    with (
        mock.patch.object(sys, "argv", ["demos", *map(str, arguments)]),
        contextlib.redirect_stdout(printed := io.StringIO()),
        contextlib.redirect_stderr(printed),
    ):
        demos_command.main()
    return printed.getvalue()


def record_with_minari(name, env, seeds, steps=4, options=None, **keywords):
    """By Minari's own writer, with random actions. Returns the dataset."""
    buffers = []
    for seed in seeds:
        env.action_space.seed(seed)
        first = env.reset(seed=seed, options=options)[0]
        actions = np.array([env.action_space.sample() for _ in range(steps)])
        seen, rewards, terminations, truncations, _ = zip(*map(env.step, actions), strict=True)
        seen = [first, *seen]
        if isinstance(first, dict):
            seen = {key: np.array([each[key] for each in seen]) for key in first}
        columns = seen, actions, list(rewards), list(terminations), list(truncations)
        buffers.append(minari.data_collector.EpisodeBuffer(None, seed, options, *columns))
    return minari.create_dataset_from_buffers(name, buffers, env=env, **keywords)


def frames_of(path):
    with Image.open(path) as video:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(video)]
