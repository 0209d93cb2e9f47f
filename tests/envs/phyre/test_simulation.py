import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs import UserError
from envs.phyre import NO_BALL, Body, Task, outcomes, rollout, standard_actions
from envs.phyre.actions import are_valid, from_pixels, to_pixels
from envs.phyre.engines import fast
from envs.phyre.geometry import geometry_of, obstacles_of
from envs.phyre.raster import rasterize
from envs.phyre.scoring import auccess
from tests.envs.phyre.scenes import random_task

UNIT = st.floats(0, 1)


def test_the_standard_list_starts_as_published_and_extends():
    np.testing.assert_array_equal(
        standard_actions(1)[0], np.float32([0.5986585, 0.15601864, 0.15599452])
    )
    np.testing.assert_array_equal(standard_actions(300, 2)[:7], standard_actions(7, 2))


def test_odd_batches(shelf, knock):
    odd = [[np.nan, 0.5, 0.5], [1.01, 0.5, 0.5], [np.inf, 0, 0], [0, 0, 0], NO_BALL, knock]
    statuses = outcomes(shelf, odd)
    assert (statuses.tolist(), statuses.dtype) == ([0, 0, 0, 0, -1, 1], np.int8)
    assert outcomes(shelf, []).shape == outcomes(shelf, np.empty((0, 6))).shape == (0,)
    assert outcomes(shelf, np.asfortranarray([knock] * 40)[::2]).tolist() == [1] * 20
    assert rollout(shelf, [0, 0, 0]) is None


@pytest.mark.parametrize("actions", [[0.5] * 3, [[0.5] * 4], [[0.5] * 3, [0.5]], "abc"])
def test_misshapen_batches_are_refused(shelf, actions):
    with pytest.raises(UserError, match="Actions must"):
        outcomes(shelf, actions)


@given(st.tuples(*[UNIT] * 6))
def test_pixels_and_actions_are_inverses(action):
    np.testing.assert_allclose(from_pixels(to_pixels(np.array(action))), action, atol=1e-12)


@given(st.integers(0, 1000), UNIT, UNIT, UNIT)
def test_a_valid_ball_covers_no_body(seed, x, y, radius):
    task = random_task(seed)
    if are_valid(obstacles_of(task), [[x, y, radius]])[0]:
        scene = rasterize(geometry_of(task).outlines, geometry_of(task).colors)
        assert (
            scene.astype(bool) & rollout(task, [x, y, radius], stride=1000).masks()[0, -1]
        ).sum() == 0


@given(st.floats(10, 60), st.floats(10, 60), st.floats(-7, 7))
def test_a_raster_has_the_area_of_its_shapes(width, height, angle):
    bodies = [
        Body(60.3, 60.6, True, radius=width / 2),
        Body.box(170, 170, width, height, angle=angle),
    ]
    geometry = geometry_of(Task("areas", bodies, (0, 1)))
    raster = rasterize(geometry.outlines, geometry.colors)
    assert (raster == 2).sum() == pytest.approx(math.pi * width**2 / 4, abs=width)
    assert (raster == 4).sum() == pytest.approx(width * height, abs=width + height + 1)


@given(st.integers(0, 1000))
def test_frames_do_not_depend_on_the_frames_before(seed):
    motion = rollout(task := random_task(seed), NO_BALL, stride=40)
    geometry = geometry_of(task)
    alone = [rasterize(geometry.posed(poses), geometry.colors) for poses in motion.poses]
    np.testing.assert_array_equal(motion.rasters(), alone)


def test_a_rollout_has_frames_events_boxes_and_masks(shelf, knock):
    every, strided = rollout(shelf, knock, stride=1), rollout(shelf, knock, stride=25)
    assert len(every.poses) == every.steps
    np.testing.assert_array_equal(every.poses[::25], strided.poses)
    np.testing.assert_array_equal(every.contacts, strided.contacts)

    began = [{int(e["body"]), int(e["other"])} for e in every.contacts if e["began"]]
    assert began.index({0, 2}) < began.index({0, 3}) < began.index({0, 1})
    landing = every.contacts[(every.contacts["body"] == 0) & (every.contacts["other"] == 1)][-1]
    assert landing["step"] + 179 == every.steps

    masks, boxes = strided.masks(), strided.boxes()
    np.testing.assert_array_equal(masks.any(1), strided.rasters() > 0)
    rows, columns = np.nonzero(masks[-1, 3])
    covered = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert covered == pytest.approx(boxes[-1, 3], abs=1)


@pytest.mark.parametrize("size", [64, 100, 700])
def test_a_rollout_draws_the_same_scene_at_any_size(shelf, knock, size):
    motion = rollout(shelf, knock, stride=100)
    images, masks = motion.images(size), motion.masks(size)
    assert images.shape == (len(motion.poses), size, size, 3)
    np.testing.assert_allclose(images.mean((1, 2)), motion.images().mean((1, 2)), atol=1)
    np.testing.assert_array_equal(masks.any(1), motion.rasters(size) > 0)
    for mask, pose in zip(masks[:, -1], motion.poses[:, -1], strict=True):
        center = np.argwhere(mask).mean(0)[::-1] + 0.5
        assert center == pytest.approx(pose[:2] * size / 256, abs=0.4)
    assert images[0, -1].mean() < images[0, 0].mean()  # the floor is at the bottom
    with pytest.raises(UserError, match="size"):
        motion.images(0)


def test_walls_have_negative_numbers_and_a_rollout_may_have_no_frames():
    task = Task("floor", [Body(50, 50, True, radius=5), Body(200, 200, radius=5)], (0, 1))
    motion = rollout(task, NO_BALL, stride=0)
    assert set(motion.contacts["other"]) == {-1}
    assert (motion.rasters().shape, motion.boxes().shape) == ((0, 256, 256), (0, 2, 4))


@given(st.integers(1, 120))
def test_auccess_is_the_weighted_area_under_the_success_curve(solved_at):
    weights = np.diff(np.log(np.arange(1, 102)))
    assert auccess(solved_at) == pytest.approx(weights[solved_at - 1 :].sum() / weights.sum())


def test_a_fixed_number_of_steps_runs_past_the_solution_and_the_limit(shelf, knock):
    usual, long, short = (rollout(shelf, knock, stride=10, steps=n) for n in (None, 1500, 25))
    assert (long.steps, len(long.poses), long.status) == (1500, 150, 1)
    assert (short.steps, len(short.poses), short.status) == (25, 3, -1)
    assert usual.steps < 1000
    assert long.longest_touch > usual.longest_touch
    np.testing.assert_array_equal(long.poses[: len(usual.poses)], usual.poses)
    assert rollout(shelf, knock).steps == usual.steps
    assert outcomes(shelf, [knock])[0] == 1


@pytest.mark.parametrize(
    "options", [{"steps": 0}, {"steps": 2.5}, {"steps": 10**6}, {"steps": 9, "engine": "official"}]
)
def test_impossible_steps_are_refused(shelf, knock, options):
    with pytest.raises(UserError, match="steps"):
        rollout(shelf, knock, **options)


def test_contacts_are_where_the_bodies_meet():
    ball, crate = Body(50, 12, True, radius=5), Body.box(200, 47, 20, 10, dynamic=True)
    motion = rollout(Task("land", [ball, crate, Body.box(205, 20, 20, 40)], (0, 1)), NO_BALL)
    for body, place in enumerate([(50, 0), (202.5, 40)]):
        own = motion.contact_positions[motion.contacts["body"] == body]
        assert len(own)
        np.testing.assert_allclose(own, [place] * len(own), atol=0.3)
    assert rollout("00000:000", NO_BALL, contacts=False).contact_positions is None


def test_no_contact_is_lost_when_there_are_many(shelf, knock, monkeypatch):
    whole = rollout(shelf, knock)
    monkeypatch.setattr(fast._workspace, "events", fast._workspace.events[:2])
    cramped = rollout(shelf, knock)
    assert len(whole.contacts) > 2
    np.testing.assert_array_equal(cramped.contacts, whole.contacts)
    np.testing.assert_array_equal(cramped.contact_positions, whole.contact_positions)
