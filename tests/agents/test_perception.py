"""Shapes are recovered from pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.puzzle.base import scene_in
from agents.puzzle.perception.scene import perceive
from benchmarks.phyre_perception import errors_of
from envs.phyre import Body, Task, load_task
from envs.phyre.data import catalog
from envs.phyre.observations import body_boxes, encode_pixels, scene_of
from envs.phyre.raster import to_rgb
from envs.phyre.rules import Color

FLOOR = Body.bar(0, 0, length=256).placed(left=0, bottom=0)
places = st.floats(100, 150)


def seen(*bodies):
    task = Task("t:0", [Body.ball(20, 230, radius=6, dynamic=True), FLOOR, *bodies], (0, 1))
    return perceive(encode_pixels(task, 256)), scene_of(task)


@given(places, places, st.floats(4, 40))
def test_a_ball_is_found_to_a_part_of_a_pixel(x, y, radius):
    found, true = seen(Body.ball(x, y, radius=radius, dynamic=True))
    assert found.outlines[2] == pytest.approx(true.outlines[2], abs=0.5)


@pytest.mark.parametrize("degrees", [0, 1, 5, 30, 90, 135, 180, 260])
@pytest.mark.parametrize(("kind", "size"), [(Body.bar, 70), (Body.jar, 45), (Body.sticks, 120)])
def test_a_bar_a_jar_or_sticks_become_one_body(kind, size, degrees):
    found, true = seen(kind(120.3, 131.8, size, angle=np.radians(degrees), dynamic=True))
    assert found.owners[-1] == 2
    assert np.hstack(body_boxes(found)[:2]) == pytest.approx(np.hstack(body_boxes(true)[:2]), abs=1)


def test_bodies_of_one_colour_that_rest_on_each_other_stay_apart():
    post = Body.box(128, 0, width=5, height=60, dynamic=True).placed(bottom=FLOOR.bounds.top)
    plank = Body.bar(128, 0, length=90, dynamic=True).placed(bottom=post.bounds.top)
    ball = Body.ball(100, 0, radius=9, dynamic=True).placed(bottom=plank.bounds.top)
    found, true = (np.hstack(body_boxes(s)[:2])[2:] for s in seen(post, plank, ball))
    assert found[np.argsort(found[:, 1])] == pytest.approx(true, abs=1)


@pytest.mark.parametrize("tier", ["ball", "two_balls"])
def test_a_scene_of_each_template_is_painted_again_almost_exactly(tier):
    errors = [errors_of(load_task(task_id)) for task_id in catalog.task_ids(tier)[7::100]]
    assert max(each["pixels"] for each in errors) < 100
    assert max(each["green"] for each in errors) < 1
    assert np.mean([each["bodies"] for each in errors]) < 0.1


@given(st.integers(0, 2**32), st.integers(1, 8))
def test_any_picture_gives_finite_shapes(seed, cell):
    patch = np.random.default_rng(seed).choice([0, 0, Color.GRAY, Color.BLACK], (6, 6))
    raster = np.zeros((256, 256), np.uint8)
    raster[: 6 * cell, : 6 * cell] = patch.repeat(cell, 0).repeat(cell, 1)
    assert np.isfinite(perceive(to_rgb(raster)).outlines).all()


def test_a_picture_with_no_goal_in_it_gets_a_clear_error():
    with pytest.raises(ValueError, match="shows no green body"):
        scene_in({"pixels": np.full((256, 256, 3), 255, np.uint8)})
