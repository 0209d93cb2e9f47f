"""Pixels that rounding decides. The expected values were read from the official package."""

import pytest

from benchmarks.phyre_rasters import differing_pixels
from envs.phyre import load_task
from envs.phyre.data import catalog
from envs.phyre.geometry import geometry_of
from envs.phyre.raster import rasterize

BORDERLINE = [
    ("00000:000", 51, 87, 0),  # a circle's centre is rounded to float32
    ("00002:063", 238, 39, 2),
    ("00012:002", 24, 226, 0),  # a row's only pixel
    ("00121:000", 141, 12, 0),  # an upright bar leans by its angle's rounding
    ("00121:000", 146, 12, 5),
    ("00121:012", 24, 115, 6),
    ("00121:063", 115, 115, 6),  # a level edge through the pixels' centres
]


@pytest.mark.parametrize(("task_id", "row", "column", "code"), BORDERLINE)
def test_a_borderline_pixel_has_its_official_colour(task_id, row, column, code):
    geometry = geometry_of(load_task(task_id))
    assert rasterize(geometry.outlines, geometry.colors)[row, column] == code


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_initial_rasters_equal_the_official_ones():
    sample = [each for ids in catalog.templates().values() for each in ids[::25]]
    assert not any(differing_pixels(sample))
