"""Updates a second of the agents that learn from pixels, beside those of the first release.

It needs the git history. The two versions take turns, so run it on a quiet machine.
"""

import time
from pathlib import Path
from typing import Any

import gymnasium
import tyro

from agents import TrainingData, registry
from agents.demonstrations import Demonstrations
from benchmarks.release import ROUNDS, median_rates
from benchmarks.results import Table
from runners.collection import collect

UPDATES = Table(
    "cloning-speed",
    (
        "Pictures",
        "`bc`, batch of 32",
        "`flow`, batch of 32",
        "Release 0.1's `bc`, batch of 64",
        "Release 0.1's `bc`, batch of 32",
    ),
)

_ENV = "manip/Pick-v0"
_WARM_UP, _TIMED = 40, 160  # steps
_SCENES = {"64 pixels": {}, "84 pixels and a mask": {"image_size": 84, "mask": True}}
_LEARNERS = {
    "bc": ("bc", {}),
    "bc, batch of 32": ("bc", {"batch_size": 32}),
    "flow": ("flow", {}),
}


def main(rounds: int = ROUNDS) -> None:
    """Writes the median rate of each learner, in this tree and in release 0.1.

    Args:
        rounds: Number of turns that each version takes.
    """
    then, now = median_rates("benchmarks.learning_speed:_rates", rounds)
    columns = (now, "bc"), (now, "flow"), (then, "bc"), (then, "bc, batch of 32")
    for scene in _SCENES:
        cells = (f"{rates[f'{scene}: {learner}']:.0f}" for rates, learner in columns)
        UPDATES.write(scene, *cells, full_size=rounds == ROUNDS)


def _rates(folder: Path) -> dict[str, float]:
    rates = {}
    for scene, keywords in _SCENES.items():
        options: Any = {"obs_mode": "pixels", **keywords}
        if not (out := folder / scene).exists():
            collect(_ENV, "scripted", episodes=20, env_kwargs=options, workers=1, out=out)
        env = gymnasium.make(f"envs:{_ENV}", **options)
        for label, (name, settings) in _LEARNERS.items():
            if name in registry.AGENTS:
                rates[f"{scene}: {label}"] = _rate(name, settings, env, Demonstrations(out))
    return rates


def _rate(name: str, settings: dict[str, Any], env: gymnasium.Env, demos: Demonstrations) -> float:
    kind, times = registry.find_agent(name), []
    settings = registry.tuned_settings(kind, _ENV) | settings
    settings.pop("steps", None)  # which release 0.1 lists among them
    agent = registry.make_agent(kind, env, settings)
    data = TrainingData(lambda: env, 0, _WARM_UP + _TIMED, demos=demos)
    agent.fit(data, lambda *_: times.append(time.perf_counter()))
    return _TIMED / (times[-1] - times[-1 - _TIMED])


if __name__ == "__main__":
    tyro.cli(main)
