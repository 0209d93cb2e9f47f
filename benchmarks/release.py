"""Times release 0.1 and this tree in turns. It needs the git history, and a quiet machine."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

ROUNDS = 3  # turns that each version takes in the published figures

_RELEASE, _ROOT = "10fc2b3", Path(__file__).parents[1]
_CALL = """
import json, pathlib, pkgutil, sys
print(json.dumps(pkgutil.resolve_name(sys.argv[1])(pathlib.Path(sys.argv[2]))))
"""


def median_rates(function: str, rounds: int) -> tuple[dict[str, float], dict[str, float]]:
    """Calls a function of today's benchmarks on each version of physzoo, in a new process each time.

    Args:
        function: Its name, as `benchmarks.MODULE:FUNCTION`. It takes a folder that all the calls
            share, and returns rates by name. Its module may import only what both versions have.
        rounds: Number of turns that each version takes.

    Returns:
        The median rates of release 0.1, and those of this tree.
    """
    rates: list[dict[str, list[float]]] = [defaultdict(list), defaultdict(list)]
    with tempfile.TemporaryDirectory() as folder:
        (old := Path(folder, "release")).mkdir()
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=_ROOT)
        subprocess.run(["tar", "-x"], cwd=old, input=archive, check=True)
        shutil.copytree(_ROOT / "benchmarks", old / "benchmarks", dirs_exist_ok=True)
        for _ in range(rounds):
            for own, tree in zip(rates, (old, _ROOT), strict=True):
                command = [sys.executable, "-c", _CALL, function, folder]
                variables = os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"}
                printed = subprocess.check_output(command, cwd=tree, env=variables)
                for name, rate in json.loads(printed.splitlines()[-1]).items():
                    own[name].append(rate)
    then, now = ({name: statistics.median(own[name]) for name in own} for own in rates)
    return then, now
