"""Your own PHYRE agent, on all ten folds, as a LaTeX row. With --small, on a few tasks of each."""

import subprocess
import sys

import numpy as np

import runners


class Replay:
    """Tries the solutions of the training tasks of the same template, a little astray."""

    def fit(self, data, on_progress):
        env, self.solutions = data.make_env().unwrapped, {}
        for task in env.task_ids:
            self.solutions.setdefault(task[:5], []).extend(env.solutions(task))

    def reset(self, *, seed, info):
        self.random, self.known = np.random.default_rng(seed), self.solutions[info["template"]]

    def act(self, observation):
        return self.random.normal(self.known[self.random.integers(len(self.known))], 0.01).clip(
            0, 1
        )


episodes = 2 if "--small" in sys.argv else None
run = runners.evaluate("phyre/BallWithin-v0", Replay, fold="0-9", episodes=episodes)
report = [
    sys.executable,
    "-m",
    "runners.report",
    run.path,
    "--names",
    "Replay",
    "--format",
    "latex",
]
subprocess.run(report, check=True)
