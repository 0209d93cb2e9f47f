"""Demonstrations, as the residuals that would have made a base play them."""

from collections.abc import Iterator
from typing import NamedTuple

import gymnasium
import numpy as np

from agents.control.residual.frozen_base import FrozenBase
from agents.demonstrations import Demonstrations
from agents.demonstrations.replay import replay_in, replay_of
from envs.benchmark import success_of
from envs.core.progress import notify, progress

_MOST_CLIPPED = 0.1


class Transition(NamedTuple):
    inputs: np.ndarray
    residual: np.ndarray
    reward: float
    following: np.ndarray
    terminated: bool
    truncated: bool


def corrections(
    base: FrozenBase, env: gymnasium.Env, demos: Demonstrations, hold: int
) -> tuple[np.ndarray, np.ndarray]:
    """The learner's input at each demonstrated step, and the mean residual over `hold` steps."""
    inputs, residuals = [], []
    with progress("Reading demonstrations", len(demos)) as advance:
        for demo in demos:
            # A privileged base reads the simulator, which must be in the demonstrated state.
            steps = replay_in(env, demos, demo) if base.privileged else replay_of(env, demo)
            base.reset(env, demo.seed or 0, next(steps).info)
            own = []
            for step, action in enumerate(demo.intended_actions):
                inputs.append(base.propose(demo.observation(step)))
                own.append(base.residual_to(action))
                if base.privileged:
                    next(steps)
            residuals += [np.mean(own[step : step + hold], 0) for step in range(len(own))]
            advance()
    if (share := np.mean(np.abs(residuals) == 1)) > _MOST_CLIPPED:
        notify(
            f"Warning: {share:.0%} of the demonstrated corrections exceed the bound. Raise scale."
        )
    return np.array(inputs), np.array(residuals, np.float32)


def transitions(
    base: FrozenBase, env: gymnasium.Env, demos: Demonstrations, hold: int, until_success: bool
) -> Iterator[Transition]:
    """Turns demonstrations into transitions of `ResidualEnv`, each with a mean residual.

    The episodes are played again, since their stored rewards may be of another kind than this
    env's.
    """
    with progress("Replaying demonstrations", len(demos)) as advance:
        for demo in demos:
            steps = replay_in(env, demos, demo)
            start = next(steps)
            base.reset(env, demo.seed or 0, start.info)
            inputs, held, reward = base.propose(start.observation), [], 0.0
            for count, step in enumerate(steps, 1):
                held.append(base.residual_to(step.action))
                following, reward = base.propose(step.observation), reward + step.reward
                ended = step.terminated or (until_success and bool(success_of(step.info)))
                if (last := count == len(demo.rewards)) or ended or len(held) == hold:
                    yield Transition(inputs, np.mean(held, 0), reward, following, ended, last)
                    inputs, held, reward = following, [], 0.0
                if ended:
                    break
            advance()
