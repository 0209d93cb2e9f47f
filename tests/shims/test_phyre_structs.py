"""The shim's low level: structs, scenes, loaders and goals beyond the benchmark's."""

import copy
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phyre
from envs import UserError
from envs.phyre import NO_BALL, rollout
from envs.phyre.data import catalog
from phyre import loader, simulator
from phyre.creator.creator import TaskCreator
from phyre.interface.scene import ttypes as scene_if
from phyre.interface.task import ttypes as task_if

Goal = task_if.SpatialRelationship
NOTHING = scene_if.UserInput()


@pytest.fixture
def task():
    return loader.load_compiled_task_list(["00004:139"])[0]


def drop(relation, x=100, target="jar"):
    """A ball falls from x, over a jar that stands at 100."""
    C = TaskCreator()
    jar = C.add("static jar", 0.3, center_x=100, bottom=0)
    ball = C.add("dynamic ball", 0.05, center_x=x, bottom=200)
    C.update_task(ball, jar if target == "jar" else C.bottom_wall, [relation], jar.phantom_vertices)
    return C.task


@pytest.mark.parametrize(
    ("relation", "x", "target", "solved"),
    [
        (Goal.INSIDE, 100, "jar", True),
        (Goal.INSIDE, 200, "jar", False),
        (Goal.NOT_INSIDE, 200, "jar", True),
        (Goal.NOT_INSIDE, 100, "jar", False),
        (Goal.LEFT_OF, 20, "jar", True),
        (Goal.RIGHT_OF, 20, "jar", False),
        (Goal.ABOVE, 100, "jar", False),
        (Goal.ABOVE, 100, "floor", True),
        (Goal.BELOW, 200, "jar", False),
        (Goal.TOUCHING, 200, "floor", True),
        (Goal.TOUCHING, 100, "floor", False),
        (Goal.TOUCHING_BRIEFLY, 100, "jar", True),
        (Goal.NOT_TOUCHING, 200, "jar", True),
        (Goal.NOT_TOUCHING, 100, "jar", False),
    ],
)
def test_every_goal_is_judged_alike_by_each_way_to_simulate(relation, x, target, solved):
    task = drop(relation, x, target)
    corner = phyre.ActionSimulator([task], "ball").simulate_action(
        0, [0.98, 0.02, 0], need_images=False
    )
    assert corner.status.is_solved() == solved
    assert simulator.magic_ponies(task, NOTHING)[0] == solved
    assert simulator.simulate_task(task).isSolution == solved


def test_a_run_stops_at_the_step_that_its_goal_needs():
    def steps(relation, **options):
        return len(simulator.simulate_task(drop(relation, **options), stride=1).solvedStateList)

    fall = (2 * 195 / (9.8 * 6)) ** 0.5 * 60
    assert steps(Goal.TOUCHING_BRIEFLY) == pytest.approx(fall, abs=2)
    assert (steps(Goal.LEFT_OF, x=20), steps(Goal.NOT_TOUCHING, x=20)) == (180, 1000)


def test_scenes_show_the_run_that_an_action_gives(task):
    action = catalog.published_solutions(catalog.load_task(task.taskId), 1)[0]
    played = phyre.initialize_simulator([task.taskId], "ball")
    added, valid = played._get_user_input(action)
    assert valid
    assert not simulator.check_for_occlusions(played._serialized[0], added)
    run = simulator.simulate_task_with_input(task, added)
    motion = played.simulate_action(0, action, need_featurized_objects=True)
    assert run.isSolution
    assert run.solvedStateList[-1]
    assert not run.solvedStateList[0]
    np.testing.assert_array_equal([*map(simulator.scene_to_raster, run.sceneList)], motion.images)
    objects = simulator.scene_to_featurized_objects(run.sceneList[-1]).features[0]
    np.testing.assert_allclose(objects, motion.featurized_objects.features[-1], atol=1e-6)
    rebuilt = phyre.objects_util.featurized_objects_vector_to_scene(objects)
    assert (simulator.scene_to_raster(rebuilt) != motion.images[-1]).sum() < 5
    assert played._tasks == (task,)
    assert task.scene.user_input_bodies is None


def test_a_scene_runs_without_a_goal(task):
    last = simulator.simulate_scene(task.scene, 300)[-1].bodies[4:]
    poses = [(body.position.x, body.position.y, body.angle) for body in last]
    np.testing.assert_array_equal(poses, rollout(task.taskId, NO_BALL, steps=300).final_poses)


def test_any_number_of_balls_and_polygons_are_added_unless_they_overlap(task):
    square, clockwise = (
        [(9, 200), (29, 200), (29, 220), (9, 220)],
        [(9, 99), (9, 109), (19, 109), (19, 99)],
    )
    balls = [(60, 240, 5), (80, 240, 5), (230, 240, 5), (100, 0, 5)]
    scene = simulator.add_user_input_to_scene(task.scene, (None, [square, clockwise], balls))
    assert [body.position.x for body in scene.user_input_bodies] == [60, 80, 230, 19]
    assert scene.user_input_status == scene_if.UserInputStatus.HAD_OCCLUSIONS
    assert all(
        b.position.y < 205 for b in simulator.simulate_scene(scene, 120)[-1].user_input_bodies
    )
    with pytest.warns(UserWarning, match="drawn points"):
        assert not simulator.check_for_occlusions(task, simulator.build_user_input([(5, 5)]))


def test_a_mapper_of_ones_own_or_one_that_allows_occlusions_is_obeyed(task):
    class Mirrored(phyre.action_mappers.SingleBallActionMapper):
        def action_to_user_input(self, action):
            return super().action_to_user_input([1 - action[0], *action[1:]])

    mirrored = phyre.ActionSimulator([task], Mirrored())
    motion = mirrored.simulate_action(0, [0.8, 0.9, 0.1], need_featurized_objects=True)
    assert motion.featurized_objects.xs[0, -1] * 256 == pytest.approx(50)
    plain, subject = phyre.ActionSimulator([task], "ball"), task.scene.bodies[task.bodyId1].position
    np.testing.assert_array_equal(*(s.build_discrete_action_space(3)[0] for s in (plain, mirrored)))
    on_a_body = [subject.x / 255, subject.y / 255, 0]
    assert plain.simulate_action(0, on_a_body).status.is_invalid()
    plain._action_mapper.OCCLUSIONS_ALLOWED = True
    assert pickle.loads(pickle.dumps(plain)).simulate_action(0, on_a_body).status.is_not_solved()


def test_a_body_keeps_the_colour_that_it_is_given(task):
    task.scene.bodies[task.bodyId1].color = phyre.interface.shared.ttypes.Color.GRAY
    assert 2 not in phyre.ActionSimulator([task], "ball").simulate_action(0, [0.1, 0.9, 0]).images
    alone = scene_if.Scene(bodies=[task.scene.bodies[task.bodyId2]])
    assert set(simulator.scene_to_raster(alone).flat) == {0, 3}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda task: setattr(task.scene.bodies[0].position, "y", 20), "PHYRE's walls"),
        (lambda task: setattr(task.scene, "width", 512), "resized"),
        (lambda task: setattr(task, "bodyId2", 40), "not in its scene"),
        (lambda task: setattr(task, "relationships", [Goal.INSIDE]), "phantom"),
        (
            lambda task: task.scene.bodies.extend([task.scene.bodies[task.bodyId1]] * 30),
            "limit of 29",
        ),
    ],
)
def test_an_edit_that_cannot_be_simulated_is_refused(task, edit, message):
    edit(task)
    with pytest.raises(UserError, match=message):
        simulator.magic_ponies(task, NOTHING)


@given(st.integers(0, 2499), st.data())
def test_a_task_survives_serialization_and_a_part_of_one_is_refused(index, data):
    (task,) = loader.load_compiled_task_list([catalog.task_ids("ball")[index]])
    content = simulator.serialize(task)
    assert simulator.deserialize(task_if.Task(), content) == task == copy.deepcopy(task)
    with pytest.raises(UserError, match="not a whole"):
        simulator.deserialize(
            task_if.Task(), content[: data.draw(st.integers(0, len(content) - 1))]
        )


def test_the_official_file_of_tools_holds_the_tasks_that_load_by_name():
    content = lzma.decompress((phyre.settings.TASK_DIR / "tasks01.bin.lzma").read_bytes())
    collection = simulator.deserialize(task_if.TaskCollection(), content)
    assert simulator.serialize(collection) == content
    sample = collection.tasks[::50]
    assert sample == loader.load_compiled_task_list([task.taskId for task in sample])


def test_scripts_load_by_id_by_path_and_by_folder():
    name, _, script = loader.load_task_script("00204")
    Path("mine").mkdir()
    Path("mine/taskcopy.py").write_bytes(
        (phyre.settings.TASK_SCRIPTS_DIR / "task00204.py").read_bytes()
    )
    assert loader.load_task_script("mine/taskcopy.py")[0] == "copy"
    tasks = loader.load_tasks_from_folder("mine") | loader.load_tasks_from_folder(
        task_id_list=["00204:000"]
    )
    assert list(tasks) == ["copy:000", "00204:000"]
    assert tasks["copy:000"].scene == script.build_task(name)[0].scene
    with pytest.raises(UserError, match="not a folder"):
        loader.load_tasks_from_folder("theirs")


def test_ids_may_come_as_an_iterator_or_as_one_string():
    assert len(loader.load_compiled_task_list(iter(["00000:000", "00000:001"]))) == 2
    assert [name for name, *_ in loader.load_task_scripts_from_folder(None, "00001")] == ["00001"]


def test_a_goal_of_one_body_is_refused(task):
    task.bodyId2 = task.bodyId1
    with pytest.raises(UserError, match="two different"):
        simulator.simulate_task(task)


def test_a_prediction_of_any_size_is_painted():
    bar = [0.5, 0.5, 0, 4.1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1]
    assert (phyre.featurized_objects_vector_to_raster(np.array([bar]))[128] == 6).all()
