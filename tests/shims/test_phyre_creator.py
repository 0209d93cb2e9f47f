"""`phyre.creator`, on the official template scripts and on a user's."""

import json
import subprocess
import sys

import numpy as np
import pytest

import phyre
from benchmarks.phyre_creator import TOLERANCE, difference, rebuilt
from envs import UserError
from envs.phyre import load_task, outcomes, save_task
from envs.phyre.data import catalog
from envs.phyre.engines.official_setup import official_python
from envs.phyre.scripts import official_scripts
from phyre.creator import SkipTemplateParams, define_task, define_task_template, shapes
from phyre.creator.creator import TaskCreator

TOUCHING = [TaskCreator.SpatialRelationship.TOUCHING]

# What the benchmark's scripts leave unused. It prints the same under both packages.
PROBE = """
import json, phyre.creator
from phyre.creator import shapes
C = phyre.creator.creator.TaskCreator()
jar = C.add_jar(30, 40, 50, 4).set(left=20, bottom=30, angle=25).push(7, -3)
C.add_ball(7.7, dynamic=False).set_center(200, 200), C.add_box(10, 30).set(top=99, right=150)
C.add_default_bar(1.5), C.add_default_jar(0.2), C.add_default_box(0.1), C.add_default_ball(0.1)
sticks = C.add("static purple standingsticks", 0.4, center_x=90, center_y=170)
C.add_multipolygons([[(10, 10), (50, 10), (20, 70)], [(99, 9), (130, 9), (130, 20), (99, 20)]])
C.update_task(jar, sticks, [C.SpatialRelationship.LEFT_OF])
numbers = [C.task.bodyId1, C.task.bodyId2, *C.task.relationships, jar.width, jar.center_y]
for body in C.task.scene.bodies[4:]:
    numbers += [body.position.x, body.position.y, body.angle, body.diameter, body.color]
    numbers += [body.bodyType, body.shapeType]
    numbers += [n for s in body.shapes if s.polygon for v in s.polygon.vertices for n in (v.x, v.y)]
numbers += [n for body in (jar, sticks) for point in body.get_phantom_vertices() for n in point]
for _, shape in sorted(shapes.get_builders().items()):
    numbers += [shape.diameter(0.3), shape.diameter_to_default_scale(50.0)]
numbers += shapes.Jar.center_of_mass(**shapes.Jar.default_sizes(0.4))
print(json.dumps([C.task.description, numbers]))
"""


def shelf(C, x=100, gap=0):
    floor = C.add("static bar", scale=1, left=0, bottom=0)
    board = C.add("static bar", scale=0.16, center_x=x, center_y=100)
    ball = C.add("dynamic ball", scale=0.06).set_center_x(x).set_bottom(board.top + gap)
    C.update_task(body1=ball, body2=floor, relationships=TOUCHING)
    return floor, ball


# Between them: each shape, skipped values, seeds, and the Virtual Tools helpers.
@pytest.mark.parametrize("template", ["00004", "00008", "00013", "00121", "00124", "01003"])
def test_an_official_template_rebuilds_its_tasks(template):
    assert max(difference(*pair) for pair in rebuilt(template, 4)) < TOLERANCE


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:In task")
def test_every_official_script_builds_and_those_in_a_fold_give_their_first_task():
    for name, script in official_scripts().items():
        if name in catalog.templates():
            assert difference(*rebuilt(name, 1)[0]) < TOLERANCE
        else:
            assert script.run().build_task.get_specific_task(f"{name}:000").description


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_the_rest_of_the_api_agrees_with_the_official_creator():
    ours, official = (
        json.loads(subprocess.check_output([*python, "-c", PROBE]))
        for python in ([sys.executable], [official_python(), "-I"])
    )
    assert ours[0] == official[0]
    np.testing.assert_allclose(ours[1], official[1], atol=1e-9)


def test_a_users_template_is_numbered_simulated_and_saved(knock):
    @define_task_template(x=[100, 50, 150], gap=range(2), max_tasks=4)
    def build_task(C, x, gap):
        if x == 50:
            raise SkipTemplateParams
        shelf(C, x, gap)
        C.set_meta(C.SolutionTier.BALL)

    tasks = build_task("mine")
    assert [task.taskId for task in tasks] == [f"mine:00{n}" for n in range(4)]
    assert build_task.get_specific_task("mine:002") == tasks[2]
    with pytest.raises(UserError, match="no task 'mine:004'"):
        build_task.get_specific_task("mine:004")
    (task,) = (task for task in tasks if task.template_params == {"x": 100, "gap": 0})
    assert task.description == "Make sure the green ball is touching the purple bar."
    result = phyre.ActionSimulator([task], "ball").simulate_action(
        0, knock, need_featurized_objects=True
    )
    assert result.status.is_solved()
    assert result.featurized_objects.shapes == ["BAR", "BAR", "BALL", "BALL"]
    save_task(task.to_task(), "mine.json")
    assert outcomes(load_task("mine.json"), [knock])[0] == 1


def test_a_template_warns_once_of_bodies_that_overlap():
    build_task = define_task_template(gap=[-4, -5], max_tasks=2)(shelf)
    with pytest.warns(UserWarning, match="bodies 1 and 2 overlap") as caught:
        build_task("mine")
    assert len(caught) == 1


def test_a_goal_that_the_envs_do_not_take_is_never_taken_for_another():
    floor, ball = shelf(C := TaskCreator())
    C.update_task(floor, ball, TOUCHING)
    assert C.task.to_task().goal == (2, 0)
    C.update_task(ball, C.left_wall, TOUCHING)
    with pytest.raises(UserError, match="is a wall"):
        C.task.to_task()
    C.update_task(ball, floor, [C.SpatialRelationship.ABOVE])
    with pytest.raises(UserError, match=r"is ABOVE.*only TOUCHING"):
        C.task.to_task()


def test_a_polygon_of_many_vertices_keeps_its_area_and_is_missed_by_the_features_aloud():
    shelf(C := TaskCreator())
    corners = [(200 + 20 * np.cos(a), 200 + 20 * np.sin(a)) for a in np.arange(7) * 2 * np.pi / 7]
    C.add_convex_polygon(corners)
    body = C.task.to_task().bodies[-1]
    area = shapes.compute_union_of_polygons_centroid(body.polygons)[1]
    assert (body.x, body.y, area) == pytest.approx((200, 200, 1400 * np.sin(2 * np.pi / 7)))
    with pytest.warns(UserWarning, match="features leave out"):
        assert (
            phyre.ActionSimulator([C.task], "ball").initial_featurized_objects[0].num_objects == 3
        )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda C: C.add("ball"), "dynamic or static"),
        (lambda C: C.add("dynamic bal"), "Did you mean ball"),
        (lambda C: C.add("static green ball"), "colour of a static body"),
        (lambda C: C.add("dynamic jar", 1.1), "from 0 to 1"),
        (lambda C: C.add("dynamic jar", 0), "over a pixel"),
        (lambda C: C.add("static bar", centre_x=3), "Did you mean center_x"),
        (lambda C: C.add("static bar", left=float("nan")), "left must be between"),
        (lambda C: C.add_convex_polygon([(0, 0), (0, 9), (9, 0)]), "Clockwise"),
        (lambda C: C.update_task(C.add("static bar"), C.top_wall, TOUCHING), "static"),
        (lambda C: C.update_task(*shelf(C), TOUCHING[0]), "in a list"),
        (lambda C: C.add("static bar"), "no goal"),
        (lambda C: (shelf(C), C.add_box(9, 9), C.set_meta("BALL")), "cannot hold a box"),
        (lambda C: define_task_template(x=[]), "one value or more"),
        (lambda C: define_task_template(x=[1], search_params={"flags": []}), "required_flags"),
        (lambda C: define_task_template(x=[1], max_tasks=201), "max_search_tasks"),
        (lambda C: define_task_template(x=range(10**8))(shelf)("0"), "over the limit"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(UserError, match=message):
        define_task(mistake)("mine")
