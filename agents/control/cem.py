"""Model-predictive control by the cross-entropy method, on copies of the env."""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import gymnasium
import numpy as np

from agents.base import Agent
from agents.control.spaces import check_bounded_box, from_unit
from envs.benchmark import Restorable
from envs.core.errors import UserError, check_integer, check_number
from envs.core.threads import MAX_THREADS, thread_count

_FINEST = 0.03  # of the spread: the least by which a candidate departs from the mean


@dataclass(eq=False)
class CrossEntropyPlanner(Agent):
    """Plans by the cross-entropy method on copies of the simulator, and replans as it goes.

    It is privileged, and needs no training. It works on any env that has `get_state()` and
    `set_state(state)` and bounded continuous actions. It maximises the env's own reward, beneath
    any wrappers, and asks the MuJoCo envs for `reward=dense`.

    Each candidate plan has its own noise level, so that one iteration both explores and refines.
    The best plan so far is always among the candidates. The agent plays that plan's first action,
    and then plans again.

    Args:
        horizon: The number of actions in a plan.
        hold: The number of env steps for which each action of a plan is repeated.
        candidates: The number of plans that are simulated in each iteration.
        iterations: The number of iterations each time that it plans.
        elites: The share of the best candidates, from 0 to 1, to which the next iteration's
            distribution is fitted.
        spread: The standard deviation of the noise in the first iteration, in halves of the
            action's range.
        smoothness: The correlation of the noise from one action of a plan to the next, from 0 to 1.
        final_weight: The number of extra times that a plan's last reward is added to its return. It
            stands in for the steps beyond the horizon.
        threads: The number of threads that simulate candidate plans. 0 uses one per core. It
            changes no result. Use 1 together with `--workers`.
    """

    privileged = True
    env_kwargs: ClassVar = {"reward": "dense"}

    observation_space: gymnasium.Space
    action_space: gymnasium.Space
    _: KW_ONLY
    horizon: int = 4
    hold: int = 2
    candidates: int = 48
    iterations: int = 3
    elites: float = 0.15
    spread: float = 1.0
    smoothness: float = 0.5
    final_weight: float = 0.0
    threads: int = 0

    def __post_init__(self) -> None:
        self._box = check_bounded_box(self.action_space)
        for name, least in (("horizon", 1), ("hold", 1), ("candidates", 2), ("iterations", 1)):
            check_integer(name, getattr(self, name), least, 10_000)
        for name, most in (("elites", 1), ("spread", 10), ("smoothness", 1), ("final_weight", 1e4)):
            check_number(name, getattr(self, name), 0, most)
        check_integer("threads", self.threads, 0, MAX_THREADS)

    def reset(self, *, seed: int, info: dict[str, Any]) -> None:
        if not isinstance(core := self.env.unwrapped, Restorable):
            raise UserError("cem needs an env with get_state() and set_state(state).")
        self._source, self._random, self._steps = core, np.random.default_rng(seed), 0
        count = min(thread_count(self.threads or None), self.candidates)
        self._copies: list[Any] = [copy.deepcopy(core) for _ in range(count)]
        for each in self._copies:
            each.blind = True
        self._plan = np.zeros((self.horizon, self._box.low.size))

    def act(self, observation: Any) -> np.ndarray:
        if self._steps % self.hold == 0:
            self._plan = self._improved(np.concatenate([self._plan[1:], self._plan[-1:]]))
        self._steps += 1
        return from_unit(self._plan[0], self._box)

    def _improved(self, best: np.ndarray) -> np.ndarray:
        state, mean, spread = self._source.get_state(), best, np.full(best.shape, self.spread)
        with ThreadPoolExecutor(len(self._copies)) as pool:
            for _ in range(self.iterations):
                plans = np.clip(mean + spread * self._noise(), -1, 1)
                plans[0] = best
                shares = np.array_split(plans, len(self._copies))
                parts = pool.map(self._returns, self._copies, [state] * len(shares), shares)
                ranked = plans[np.argsort(-np.concatenate(list(parts)), kind="stable")]
                elites = ranked[: max(round(self.elites * self.candidates), 1)]
                best, mean, spread = ranked[0], elites.mean(0), (spread + elites.std(0)) / 2
        return best

    def _noise(self) -> np.ndarray:
        noise = self._random.normal(size=(self.candidates, *self._plan.shape))
        for step in range(1, self.horizon):
            noise[:, step] *= np.sqrt(1 - self.smoothness**2)
            noise[:, step] += self.smoothness * noise[:, step - 1]
        return noise * _FINEST ** self._random.random((self.candidates, 1, 1)) ** 2

    def _returns(self, env: Any, state: Any, plans: np.ndarray) -> Sequence[float]:
        returns = []
        for plan in plans:
            env.set_state(state)
            total = 0.0
            for action in np.repeat([from_unit(each, self._box) for each in plan], self.hold, 0):
                _, reward, terminated, truncated, _ = env.step(action)
                total += reward
                if terminated or truncated:
                    break
            returns.append(total + self.final_weight * reward)
        return returns
