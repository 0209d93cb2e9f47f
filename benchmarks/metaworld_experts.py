"""The success of Meta-World's own experts on its 50 tasks. It prints the table of docs/metaworld.md."""

import math
import pickle
import statistics
from typing import Any

import gymnasium
import metaworld
import tyro
from metaworld.policies import ENV_POLICY_MAP

from agents import registry
from envs.manipulation.metaworld.tasks import TASKS, original_name

_LIMITS = (200, 500)  # steps: the imitation papers' limit, and the benchmark's


def main(only: tuple[str, ...] = tuple(TASKS), seeds: int = 100) -> None:
    """Each episode that fails is played again in plain Meta-World, from the same placement.

    Args:
        only: The tasks to measure.
        seeds: The number of episodes of each task. Their seeds count from 0.
    """
    print("| Id | Goal | Within 200 steps | Within 500 steps |\n|---|---|---|---|")
    rates, failed_there_too = [], []
    for name in only:
        env: Any = gymnasium.make(f"metaworld/{name}-v0").unwrapped
        steps = []
        for seed in range(seeds):
            steps.append(_steps_to_success(env, seed))
            if steps[-1] == math.inf:
                failed_there_too.append(not _plain_succeeds(env))
        rates.append([statistics.fmean(count <= limit for count in steps) for limit in _LIMITS])
        cells = " | ".join(f"{rate:.0%}" for rate in rates[-1])
        print(f"| `metaworld/{name}-v0` | {TASKS[name].goal} | {cells} |", flush=True)
    means = " | ".join(f"{statistics.fmean(column):.1%}" for column in zip(*rates, strict=True))
    print(f"| Mean | | {means} |")
    print(
        f"Plain Meta-World fails {sum(failed_there_too)} of our {len(failed_there_too)} failures."
    )


def _steps_to_success(env: Any, seed: int) -> float:
    expert = registry.make_agent(registry.find_agent("scripted"), env, {})
    expert.env = env
    expert.reset(seed=seed, info=env.reset(seed=seed)[1])
    steps = range(1, _LIMITS[-1] + 1)
    return next((step for step in steps if env.step(expert.act(None))[4]["success"]), math.inf)


def _plain_succeeds(env: Any) -> bool:
    """With nothing of ours but the placement."""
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
