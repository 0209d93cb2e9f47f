import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs import UserError
from envs.phyre import Body, Task, load_task, outcomes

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
        ([BALL] * 17, (0, 1), "limit of 16"),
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


@given(st.sampled_from(["x", "radius", "polygons", "width", "dynamic", "kind", "goal", "id"]), JSON)
def test_any_value_gives_a_task_that_runs_or_a_user_error(key, value):
    if key in SHELF:
        source = SHELF | {key: value}
    else:
        source = SHELF | {"bodies": [SHELF["bodies"][0] | {key: value}, SHELF["bodies"][1]]}
    try:
        task = load_task(source)
    except UserError:
        return
    assert outcomes(task, [[0.9, 0.9, 0.1]])[0] in (-1, 0, 1)
