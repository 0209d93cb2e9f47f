"""Times reading the 100,000 verdicts of every ball task through `import phyre`, on one core."""

import os
import subprocess
import sys
import tempfile
import time

import tyro

from benchmarks.phyre_speed import LOADING
from envs.phyre.data import wheel

_SCRIPT = """
import phyre
tasks = sum(phyre.get_fold("ball_within_template", 0), ())
statuses = phyre.get_default_100k_cache("ball").get_sample(tasks, None)["simulation_statuses"]
print(f"{statuses.shape} statuses, of which {(statuses == 1).mean():.2%} solve")
"""
_RUNS = {
    "Reading every ball verdict, the first time": ".0f",
    "Reading every ball verdict, later": ".1f",
}


def main() -> None:
    """Times two runs in an empty $PHYSZOO_HOME. The first converts the tasks and compiles."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {"PHYSZOO_HOME": home, wheel.SETTING: str(wheel.official_wheel())}
        for label, form in _RUNS.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", _SCRIPT], env=variables, check=True)
            LOADING.write(label, f"{time.perf_counter() - started:{form}} s")


if __name__ == "__main__":
    tyro.cli(main)
