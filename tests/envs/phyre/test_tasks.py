import json
import math
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs import UserError
from envs.phyre import Body, Task, load_task, outcomes, save_task
from envs.phyre.features import object_features
from envs.phyre.geometry import Geometry, geometry_of
from envs.phyre.overlaps import overlap
from envs.phyre.raster import rasterize
from tests.envs.phyre.scenes import random_task

SHELF = {
    "id": "shelf:0",
    "bodies": [
        {"x": 100, "y": 110.5, "radius": 8, "dynamic": True},
        {"x": 128, "y": 2.5, "width": 256, "height": 5},
        {"x": 100, "y": 100, "polygons": [[[20, 2.5], [-20, 2.5], [-20, -2.5], [20, -2.5]]]},
    ],
    "goal": [0, 1],
}
BALL = Body(50, 50, dynamic=True, radius=5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_file_gives_the_same_task_as_python(tmp_path, shelf, knock, encoding):
    path = tmp_path / "My tâche.JSON"
    text = (
        json.dumps(SHELF | {"goal": [0.0, 1.0]}, indent=1)
        .replace("\n", "\r\n")
        .replace('"goal"', '"Goal"')
    )
    path.write_bytes(text.encode(encoding))
    assert load_task(str(path)).digest() == shelf.digest()
    assert outcomes(path, [knock])[0] == 1


@pytest.mark.parametrize(
    ("polygon", "message"),
    [
        ([(0, 0), (10, 0), (2, 2), (0, 10)], "Concave"),
        ([(0, 0), (10, 10), (10, 0), (0, 10)], "Concave"),
        ([(0, 0), (0, 10), (10, 0)], "Clockwise"),
        ([(0, 0), (5, 0), (10, 0)], "Degenerate"),
        ([(0, 0), (0, 0), (10, 0), (0, 10)], "Degenerate"),
        ([(0, 0), (9, 0), (9, 9), (5, 12), (0, 9)], "3 to 4 vertices"),
        ([(0, 0), (9, 0), (0, float("nan"))], "between"),
        ([0, 1, 2], "list of"),
    ],
)
def test_a_bad_polygon_is_refused_by_name(polygon, message):
    bodies = [SHELF["bodies"][0], {"x": 9, "y": 9, "polygons": [polygon]}]
    with pytest.raises(UserError, match=f"Task 'shelf:0', body 1: .*{message}"):
        load_task(SHELF | {"bodies": bodies})


@pytest.mark.parametrize(
    ("bodies", "goal", "message"),
    [
        ([BALL, BALL], None, "no goal"),
        ([BALL, BALL], (0, 0), "no goal"),
        ([BALL, BALL], (0, 2), "no goal"),
        ([Body(9, 9, radius=1), BALL], (0, 1), "static"),
        ([BALL] * 30, (0, 1), "limit of 29"),
        ([BALL] + [Body(9, 9, radius=1)] * 96, (0, 1), "limit of 96"),
    ],
)
def test_a_bad_task_is_refused_by_name(bodies, goal, message):
    with pytest.raises(UserError, match=f"Task 'mine' .*{message}"):
        Task("mine", bodies, goal)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not JSON"),
        (json.dumps(SHELF)[:50], "not JSON"),
        ("[" * 100_000, "not JSON"),
        (" " * 2**21, "limit"),
        (json.dumps(SHELF | {"version": 2}), "Upgrade"),
        (json.dumps(SHELF).replace("radius", "raduis"), "Did you mean radius"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "task.json").write_text(content)
    with pytest.raises(UserError, match=message):
        load_task(tmp_path / "task.json")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
)


@pytest.mark.filterwarnings("ignore:In task")
@given(
    st.sampled_from([*SHELF, "solutions", "x", "radius", "polygons", "width", "dynamic", "kind"]),
    JSON,
)
def test_any_value_gives_a_task_that_runs_or_a_user_error(key, value):
    if key in (*SHELF, "solutions"):
        source = SHELF | {key: value}
    else:
        source = SHELF | {"bodies": [SHELF["bodies"][0] | {key: value}, SHELF["bodies"][1]]}
    try:
        task = load_task(source)
    except UserError:
        return
    assert outcomes(task, [[0.9, 0.9, 0.1]])[0] in (-1, 0, 1)


SHAPES = st.builds(
    lambda make, size: make(0, 0, size),
    st.sampled_from([Body.ball, Body.bar, Body.jar, Body.sticks]),
    st.floats(10, 60),
)


@given(SHAPES, st.sampled_from(["left", "right", "center_x"]), st.floats(-7, 7), st.floats(0, 256))
def test_a_body_is_placed_by_its_bounds_after_it_is_turned(shape, side, angle, value):
    before = shape.bounds
    body = shape.placed(angle=angle, top=value, **{side: 100})
    assert (getattr(body.bounds, side), body.bounds.top) == pytest.approx((100, value), abs=1e-9)
    assert (body.angle, shape.bounds, shape.x) == (angle, before, 0)


def test_two_places_on_one_axis_are_refused():
    with pytest.raises(UserError, match="left and right both"):
        BALL.placed(left=0, right=9)


@given(SHAPES, SHAPES, st.floats(-7, 7), st.floats(-60, 60), st.floats(-60, 60))
def test_bodies_overlap_where_their_pixels_do(one, other, angle, x, y):
    one = one.placed(center_x=128, center_y=128)
    other = other.placed(angle=angle, center_x=128 + x, center_y=128 + y)
    masks = [rasterize(g.outlines, g.colors) for g in (Geometry([b], [1]) for b in (one, other))]
    depth, shared = overlap(one, other), (masks[0] & masks[1]).any()
    assert depth > -1e-3 if shared else depth < 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (Body.box(50, 50, 100, 4), "bodies 0 and 2 overlap by 7.0 pixels"),
        (Body(56, 50, radius=5), "bodies 0 and 2 overlap by 4.0 pixels"),
        (Body(300, 50, radius=5), "body 2 is outside the scene"),
        (Body(255, 50, True, radius=5), "body 2 is dynamic and partly outside"),
        (Body.box(250, 4, 100, 4), None),  # static bodies may cross each other and the walls
        (Body.jar(50, 40, 40), None),  # it holds the ball
    ],
)
def test_a_misplaced_body_gets_one_warning_from_python_and_one_from_a_file(body, message):
    with warnings.catch_warnings(record=True, action="always") as caught:
        save_task(Task("mine", [BALL, Body.bar(128, 3, 256), body], (0, 1)), "mine.json")
        outcomes("mine.json", [[0.9, 0.9, 0.1]])
        load_task("00020:000")  # it has bars outside the scene, which are not the user's
    assert [message in str(warning.message) for warning in caught] == [True] * (2 if message else 0)
    assert not message or caught[0].filename == __file__


@given(st.integers(0, 1000))
def test_a_saved_task_reads_back_exactly(seed):
    scene = random_task(seed)
    task = Task('a "tâche":1', scene.bodies, scene.goal, np.float32([[0.1, 0.2, 0.3]]))
    save_task(task, "new/task.json", overwrite=True)
    read = load_task("new/task.json")
    assert vars(read) == vars(task)


def test_saving_replaces_no_file_unasked(shelf):
    Path("mine.json").write_text("notes")
    for name, message in (("mine.json", "exists"), ("mine.txt", "must end in")):
        with pytest.raises(UserError, match=message):
            save_task(shelf, name)
    assert Path("mine.json").read_text() == "notes"


def test_unlabelled_bodies_have_the_features_of_their_shapes():
    post = Body(200, 50, polygons=[[(0, 0), (6, 0), (6, 8), (0, 8)]], angle=math.pi)
    task = Task("mine", [BALL, Body.box(128, 2.5, 120, 5), post], (0, 1))
    (features,) = object_features(task, geometry_of(task).poses[None], np.empty(0))
    expected = [[50, 50, 0, 10], [128, 2.5, 0, math.hypot(120, 5)], [197, 46, 270, 10]]
    np.testing.assert_allclose(features[:, :4] * (256, 256, 360, 256), expected, atol=1e-4)
    assert features[:, 4:8].argmax(1).tolist() == [0, 1, 1]
