"""New tasks: from no template, from an official one, and from a script of the user's."""

import json
import re
import signal
import time
from pathlib import Path

import filelock
import gymnasium
import numpy as np
import pytest

from envs import UserError
from envs.phyre import NO_BALL, generate_tasks, load_task, outcomes, standard_actions
from envs.phyre.data import catalog
from envs.phyre.generation import generator
from envs.phyre.generation.folders import generate_folder
from envs.phyre.overlaps import misplacements

SCRIPT = """
import numpy as np
import phyre.creator as creator

@creator.define_task_template(x=[0.2, 0.5, 0.8], steps=[4, 5], max_tasks=6)
def build_task(C, x, steps):
    floor = C.add("static bar", scale=1, left=0, bottom=0)
    shelf = C.add("static bar", scale=0.2, center_x=256 * x, top=20 * steps)
    ball = C.add("dynamic ball", scale=0.08, center_x=shelf.center_x, bottom=shelf.top)
    C.update_task(ball, floor, [C.SpatialRelationship.TOUCHING])
    C.set_meta("BALL")
"""


def script(old="", new=""):
    assert old in SCRIPT
    Path("my shelf.py").write_bytes(
        SCRIPT.replace(old, new).replace("\n", "\r\n").encode("utf-8-sig")
    )
    return "my shelf.py"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.json")}


@pytest.mark.parametrize(
    ("template", "asked", "balls", "count"),
    [("random", None, 1, 12), ("random", 2, 2, 2), ("00004", None, 1, 3), ("00101", None, 2, 1)],
)
def test_each_task_is_new_needs_its_balls_and_has_a_solution(template, asked, balls, count):
    tasks = list(generate_tasks(template, count, balls=asked, threads=1))
    official = {load_task(each).digest() for each in catalog.templates().get(template, ())}
    assert len({task.digest() for task in tasks} - official) == count
    for task in tasks:
        (solution,) = task.solutions
        assert (task.template, len(solution)) == (template, 3 * balls)
        assert outcomes(task, np.float32([solution]), engine="plain")[0] == 1
        fewer = [NO_BALL, *(np.reshape(solution, (2, 3)) if balls == 2 else ())]
        assert (outcomes(task, fewer, engine="plain") == -1).all()


def test_random_tasks_are_tidy_and_seldom_solved_by_chance():
    tasks = list(generate_tasks("random", 10, seed=5))
    assert not any(any(misplacements(task.bodies)) for task in tasks)
    assert np.mean([outcomes(task, standard_actions(100)) == 1 for task in tasks]) < 0.12


@pytest.mark.slow
@pytest.mark.usefixtures("official")
def test_the_official_simulator_confirms_the_solutions():
    for task in [*generate_tasks("random", 10), *generate_tasks("00008", 2)]:
        assert outcomes(task, [*task.solutions, NO_BALL], engine="official").tolist() == [1, -1]


def test_the_seed_alone_decides_the_tasks():
    def made(count, **keywords):
        tasks = generate_tasks(script("20 * steps", "np.random.uniform(80, 99)"), count, **keywords)
        return [(task.id, task.digest(), task.solutions) for task in tasks]

    first = made(3, threads=1)
    assert made(2, threads=2) == first[:2]
    assert set(sum(first, ())).isdisjoint(sum(made(2, seed=1), ()))


def test_floats_are_drawn_between_the_listed_ones_and_whole_numbers_among_them():
    shelves = [task.bodies[1].bounds for task in generate_tasks(script(), 8)]
    assert len({shelf.center_x for shelf in shelves}) == 8
    assert all(51 < shelf.center_x < 205 for shelf in shelves)
    assert {round(shelf.top, 6) for shelf in shelves} == {80, 100}


def test_a_template_that_runs_out_says_so_and_keeps_its_tasks(monkeypatch):
    monkeypatch.setattr(generator, "_MAX_DRAWS", 100)
    with pytest.raises(UserError, match=r"gave 6 tasks.* 100 were not new"):
        generate_folder("out", script(), 7, listed_values=True)
    assert len(contents("out")) == 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("20 * steps", "20 / 0", r"my shelf.py, line 8: ZeroDivisionError.* steps=\d, x=0\."),
        ("def build_task", "def build task", "my shelf.py: SyntaxError.*line 6"),
        ("build_task", "other", "has no template"),
        ("static bar", "static rod", "line 7: Unknown shape 'rod'"),
        ("TOUCHING", "INSIDE", "needs a TOUCHING goal"),
        ("ball, floor", "ball, shelf", "were solved without a ball"),
        ("bottom=shelf.top", "center_y=shelf.top", "overlaps another"),
        ('C.set_meta("BALL")', "raise creator.SkipTemplateParams", "skipped by the template"),
        ("left=0, bottom=0", "left=0, top=256", "had no solution"),
    ],
)
def test_a_script_that_gives_no_task_is_explained(old, new, message, monkeypatch):
    for name in ("_MAX_DRAWS", "_MAX_SIMULATIONS", "_FIRST_SEARCH"):
        monkeypatch.setattr(generator, name, 1)
    with pytest.raises(UserError, match=message):
        list(generate_tasks(script(old, new), 1))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"template": "4"}, "Unknown template '4'"),
        ({"template": "gone.py"}, "Cannot read"),
        ({"count": 0}, "count"),
        ({"count": 10**6}, "100,000"),
        ({"seed": -1}, "seed"),
        ({"balls": 3}, "balls"),
        ({"listed_values": True}, "lists no values"),
    ],
)
def test_a_bad_request_leaves_no_folder(keywords, message):
    with pytest.raises(UserError, match=message):
        generate_folder("out", **{"template": "random", "count": 1} | keywords)
    assert not Path("out").exists()


@pytest.mark.parametrize("template", ["random", "my shelf.py"])
def test_a_folder_that_was_extended_equals_one_made_at_once(template):
    script()
    assert [generate_folder("steps", template, count) for count in (2, 4, 4, 1)] == [2, 2, 0, 0]
    generate_folder("once", template, 4)
    assert contents("steps") == contents("once")


def test_a_folder_takes_no_other_request_and_no_users_files_are_touched():
    generate_folder("out", script(), 1)
    with pytest.raises(UserError, match="0 as their seed, not 1"):
        generate_folder("out", script(), 2, seed=1)
    with (
        filelock.FileLock("out/.generated.lock"),
        pytest.raises(UserError, match="Another process"),
    ):
        generate_folder("out", script(), 2)
    with pytest.raises(UserError, match="template version"):
        generate_folder("out", script("0.08", "0.1"), 2)
    with pytest.raises(UserError, match="in use"):
        generate_folder(".", "random", 1)
    assert list(contents("out")) == ["my_shelf_0-00000.json"]


def test_an_env_plays_a_folder_and_gives_the_stored_solutions_that_still_hold():
    generate_folder("out", script(), 2)
    env = gymnasium.make("phyre/BallWithin-v0", tasks="out").unwrapped
    assert env.task_ids == ("my_shelf:0-00000", "my_shelf:0-00001")
    path = Path("out/my_shelf_0-00000.json")
    stored = json.loads(path.read_text())
    assert env.solutions(env.task_ids[0]).tolist() == stored["solutions"]

    path.write_text(json.dumps(stored | {"solutions": [[0.02, 0.5, 0.0]]}))
    found = gymnasium.make("phyre/BallWithin-v0", tasks=path).unwrapped.solutions(stored["id"])
    assert outcomes(path, found).tolist() == [1] * 10


@pytest.mark.slow
def test_the_command_goes_on_after_ctrl_c(command):
    flags = ["generate", "--template", "random", "--count", 40, "--out", "out"]
    process = command("tasks", *flags, wait=False)
    while not contents("out") and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "run the same command again" in process.communicate(timeout=60)[1]
    assert re.fullmatch(
        r"Added \d+ tasks to out, which already had \d+\.\n", command("tasks", *flags).stdout
    )
    generate_folder("once", "random", 40)
    assert contents("out") == contents("once")
