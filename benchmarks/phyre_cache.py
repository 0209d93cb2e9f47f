"""Times the whole 100k cache of a fold through `import phyre`, on one core and in an empty home."""

import os
import subprocess
import sys
import tempfile
import time

import tyro

from envs.phyre.data import wheel

_SCRIPT = """
import sys, phyre
tasks = sum(phyre.get_fold(sys.argv[1], 0), ())
statuses = phyre.get_default_100k_cache("ball").get_sample(tasks, None)["simulation_statuses"]
print(f"{statuses.shape} statuses, of which {(statuses == 1).mean():.2%} solve")
"""


def main(setup: str = "ball_within_template") -> None:
    """The first run converts the tasks and compiles. Only the wheel is not downloaded again."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {"PHYSZOO_HOME": home, wheel.SETTING: str(wheel.official_wheel())}
        for run in ("first", "second"):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", _SCRIPT, setup], env=variables, check=True)
            print(f"The {run} run takes {time.perf_counter() - started:.1f} s.", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
