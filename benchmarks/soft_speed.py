"""Steps a second of the soft-body envs on one core, and how cost grows. Run it on a quiet machine."""

import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.release import ROUNDS, median_rates
from benchmarks.results import Table
from envs.soft.task import Rig
from envs.soft.tasks import task_named

RATES = Table("soft-speed", ("Task", "State", "128 pixels", "Reset, ms", "Full resolution"))
COSTS = Table("soft-cost", ("Material", "Particles", "µs for a particle and a tick"), keys=2)
VERSIONS = Table("soft-versions", ("Task", "Release 0.1", "`-v0`", "`-v1`", "`-v1` on two threads"))

# The newest id of each task. `benchmarks.soft` has them too, but it does not import on release 0.1.
_IDS = {spec.name: spec.id for spec in gymnasium.registry.values() if spec.namespace == "soft"}
_EPISODES = 6
_FULL_STEPS = 40  # of each episode, since they are slow
_BLOCKS = {"Cloth": ("ClothFold", (30, 60, 120)), "Water": ("PassWater", (6, 9, 13))}  # their sides
# A cloth that lies still is skipped, so it is also timed while the pickers shake it.
_COMPARED = {
    "ClothFlatten": ("ClothFlatten", False),
    "ClothFlatten, while the pickers grip it": ("ClothFlatten", True),
    "PourWater": ("PourWater", False),
}
_VARIANTS: dict[str, tuple[int, dict[str, int]]] = {
    "v0": (0, {}),
    "v1": (1, {}),
    "two threads": (1, {"threads": 2}),
}


def main(rounds: int = ROUNDS) -> None:
    """Writes each task's rates, the cost of a particle, and the comparison with release 0.1.

    Args:
        rounds: Number of turns that this tree and release 0.1 each take.
    """
    for name, env_id in _IDS.items():
        (state, reset), (pixels, _) = (
            _rates(env_id, obs_mode=mode) for mode in ("state", "pixels")
        )
        RATES.write(name, *(f"{each:,.0f}" for each in (state, pixels, reset, _full_rate(env_id))))
    for material, (name, sides) in _BLOCKS.items():
        for particles, cost in (_cost(name, side) for side in sides):
            COSTS.write(material, f"{particles:,}", f"{cost:.2f}")
    then, now = median_rates("benchmarks.soft_speed:_compared_rates", rounds)
    for label in _COMPARED:
        rates = then[f"{label}: v0"], *(now[f"{label}: {variant}"] for variant in _VARIANTS)
        VERSIONS.write(label, *(f"{rate:.0f}" for rate in rates), full_size=rounds == ROUNDS)


def _compared_rates(folder: Path) -> dict[str, float]:
    """Of each variant that the imported version of physzoo has."""
    return {
        f"{label}: {variant}": _full_rate(env_id, held=held, **keywords)
        for label, (name, held) in _COMPARED.items()
        for variant, (version, keywords) in _VARIANTS.items()
        if (env_id := f"soft/{name}-v{version}") in gymnasium.registry
    }


def _full_rate(env_id: str, **keywords: Any) -> float:
    return _rates(env_id, _EPISODES // 2, resolution="full", horizon=_FULL_STEPS, **keywords)[0]


def _rates(
    env_id: str, episodes: int = _EPISODES, held: bool = False, **keywords: Any
) -> tuple[float, float]:
    """Under random actions: steps a second, and the milliseconds of a reset.

    If it is `held`, the pickers first go down, and then grip throughout.
    """
    env = gymnasium.make(env_id, **keywords)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(episodes * env.get_wrapper_attr("horizon"))]
    env.unwrapped.step(actions[0])  # which loads the compiled code
    stepping = resetting = 0.0
    for seed, own in enumerate(np.split(np.array(actions), episodes)):
        started = time.perf_counter()
        env.reset(seed=seed)
        resetting += (reset := time.perf_counter()) - started
        if held:
            own[:3], own[3:, 3::4] = (0, -1, 0, -1) * 2, 1
        for action in own:
            env.step(action)
        stepping += time.perf_counter() - reset
    return len(actions) / stepping, 1000 * resetting / episodes


def _cost(name: str, side: int, ticks: int = 40) -> tuple[int, float]:
    """At full resolution. One particle is pinned, so that no tick is skipped."""
    kind, random = task_named(name), np.random.default_rng(0)
    config = kind.draw_config(random, coarse=False)
    config |= {"ClothSize": [side, side], "version": 1}
    if "fluid" in config:
        config["fluid"] |= {"dim_x": side, "dim_y": 2 * side, "dim_z": side}
        config["glass"]["height"] = 0.5
    task = kind(config, Rig(kind.modes[0], kind.repeat))
    task.prepare(random)
    task.world.inverse_masses[0] = 0
    started, count = time.perf_counter(), len(task.world.positions)
    task.world.wait(ticks)
    return count, 1e6 * (time.perf_counter() - started) / (ticks * count)


if __name__ == "__main__":
    tyro.cli(main)
