"""The success of Meta-World's own experts on its 50 tasks. It needs the metaworld extra."""

import math
import pickle
import statistics
from typing import Any

import gymnasium
import tyro

from agents import registry
from benchmarks.results import Table
from envs.core.errors import check_choice
from envs.manipulation.metaworld.tasks import TASKS, original_name

_LIMITS = (200, 500)  # steps: the imitation papers' limit, and the benchmark's
_SEEDS = 100

_COLUMNS = tuple(f"Within {limit} steps" for limit in _LIMITS)
SUCCESS = Table("metaworld-experts", ("Task", *_COLUMNS), averaged=_COLUMNS)
FAILURES = Table(
    "metaworld-failures", ("Failed episodes", "Those that also fail in plain Meta-World"), keys=0
)


def main(only: tuple[str, ...] = tuple(TASKS), seeds: int = _SEEDS) -> None:
    """Writes each expert's success, and plays each failed episode again in plain Meta-World.

    Args:
        only: The tasks to measure, such as `PickPlace`.
        seeds: The number of episodes of each task. Their seeds count from 0.
    """
    for name in only:
        check_choice("task", name, TASKS)
    failed_there_too, full_size = [], seeds == _SEEDS
    for name in only:
        env: Any = gymnasium.make(f"metaworld/{name}-v0").unwrapped
        steps = []
        for seed in range(seeds):
            steps.append(_steps_to_success(env, seed))
            if steps[-1] == math.inf:
                failed_there_too.append(not _plain_succeeds(env))
        rates = (statistics.fmean(count <= limit for count in steps) for limit in _LIMITS)
        SUCCESS.write(name, *(f"{100 * rate:.0f}" for rate in rates), full_size=full_size)
    full_size &= sorted(only) == sorted(TASKS)
    FAILURES.write(len(failed_there_too), sum(failed_there_too), full_size=full_size)


def _steps_to_success(env: Any, seed: int) -> float:
    expert = registry.make_agent(registry.find_agent("scripted"), env, {})
    expert.env = env
    expert.reset(seed=seed, info=env.reset(seed=seed)[1])
    steps = range(1, _LIMITS[-1] + 1)
    return next((step for step in steps if env.step(expert.act(None))[4]["success"]), math.inf)


def _plain_succeeds(env: Any) -> bool:
    """With nothing of ours but the placement."""
    import metaworld  # here, so that the tests can read this module's tables without the extra
    from metaworld.policies import ENV_POLICY_MAP

    name, placement = original_name(env.name), env._original.env._last_rand_vec
    kind, policy = metaworld.ALL_V3_ENVIRONMENTS[name], ENV_POLICY_MAP[name]()
    task = {"env_cls": kind, "rand_vec": placement, "partially_observable": False}
    plain = kind()
    plain.set_task(metaworld.Task(name, pickle.dumps(task)))
    state, _ = plain.reset()
    for _ in range(_LIMITS[-1]):
        state, *_, info = plain.step(policy.get_action(state))
        if info["success"]:
            return True
    return False


if __name__ == "__main__":
    tyro.cli(main)
