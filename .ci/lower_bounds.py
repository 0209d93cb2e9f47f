"""Prints pip constraints that hold each package at the lower bound that pyproject.toml declares.

Every other package keeps its version from constraints.txt, so a new release cannot change the result.
"""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
CHOSEN_BY_ANOTHER = {"llvmlite"}  # each release of Numba names its own


def lower_bounds() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    groups = [
        project["build-system"]["requires"],
        project["project"]["dependencies"],
        *project["project"]["optional-dependencies"].values(),
    ]
    return {
        canonicalize_name(requirement.name): bound.version
        for group in groups
        for requirement in map(Requirement, group)
        for bound in requirement.specifier
        if bound.operator in (">=", "~=")
    }


def pinned() -> dict[str, str]:
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = (line.split("==") for line in lines if line and not line.startswith("#"))
    return {canonicalize_name(name): version for name, version in pins}


if __name__ == "__main__":
    for name, version in (pinned() | lower_bounds()).items():
        if name not in CHOSEN_BY_ANOTHER:
            print(f"{name}=={version}")
