"""Times the README's two commands in a new clone, with nothing installed, downloaded or compiled."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import tyro

from benchmarks.results import Table

FIRST_RUN = Table("first-run", ("What is timed", "Seconds"))

# Each step's make target, and the data folder that it uses, which is empty at its first mention.
_STEPS = {
    "Installing physzoo": (".venv/installed", "demo"),
    "`make demo`, the first time": ("demo", "demo"),
    "`make demo`, again": ("demo", "demo"),
    "Installing the tools for tests": (".venv/installed-dev", "test"),
    "`make test`, from an empty cache": ("test", "test"),
}


def main() -> None:
    """Clones the last commit, so it needs the git history. Run it on a quiet machine."""
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "physzoo")
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], clone], check=True)
        for label, (target, home) in _STEPS.items():
            variables = os.environ | {"PHYSZOO_HOME": f"{folder}/{home}", "PIP_NO_CACHE_DIR": "1"}
            started = time.perf_counter()
            subprocess.run(["make", target], cwd=clone, env=variables, check=True)
            FIRST_RUN.write(label, f"{time.perf_counter() - started:.0f}")


if __name__ == "__main__":
    tyro.cli(main)
