"""Compares the initial raster of every task in a fold with the official package's, pixel by pixel."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import tyro

import phyre
from benchmarks.results import Table
from envs.phyre.data import catalog
from envs.phyre.engines.official_setup import official_python

RASTERS = Table("rasters", ("Tier", "Tasks", "Rasters that differ", "Pixels that differ"))

_OFFICIAL = """
import sys, numpy, phyre
scenes = phyre.initialize_simulator(sys.argv[2:], "ball").initial_scenes
numpy.save(sys.argv[1], scenes.astype("uint8"))
"""


def differing_pixels(task_ids: list[str]) -> list[int]:
    """For each task, how many pixels of `initial_scenes` differ between the two packages."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "scenes.npy")
        subprocess.run([official_python(), "-I", "-c", _OFFICIAL, path, *task_ids], check=True)
        official = np.load(path)
    return [
        int((phyre.initialize_simulator([task_id], "ball").initial_scenes[0] != scene).sum())
        for task_id, scene in zip(task_ids, official, strict=True)
    ]


def main(step: int = 1) -> None:
    """Writes a row for each tier. It needs the package that `physzoo official` installs.

    Args:
        step: Compare one task in this many.
    """
    for tier in catalog.TIERS:
        counts = differing_pixels(list(catalog.task_ids(tier)[::step]))
        cells = f"{len(counts):,}", np.count_nonzero(counts), sum(counts)
        RASTERS.write(f"`{tier}`", *cells, full_size=step == 1)


if __name__ == "__main__":
    tyro.cli(main)
