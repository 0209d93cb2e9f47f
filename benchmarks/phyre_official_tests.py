"""Runs the tests of the official repository, facebookresearch/phyre, on our `phyre`."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tyro


def main(checkout: Path, /) -> None:
    """Prints which of the official tests pass. docs/compatibility.md explains those that do not.

    Args:
        checkout: A clone of facebookresearch/phyre. It need not be built.
    """
    with tempfile.TemporaryDirectory() as folder:
        # Outside their package, so that they import ours.
        for test in (checkout / "src/python/phyre/tests").glob("*_test.py"):
            shutil.copy(test, folder)
        flags = ["-q", "--tb=no", "-rfEs", "--continue-on-collection-errors", "--disable-warnings"]
        subprocess.run([sys.executable, "-m", "pytest", *flags], cwd=folder, check=False)


if __name__ == "__main__":
    tyro.cli(main)
