"""The gallery is current, and its rows say what the envs really do."""

import functools
import itertools
import re
import shutil
import sys

import gymnasium
import mujoco
import numpy as np
import pytest
from PIL import Image

from docs.generators.gallery import __main__ as generator
from docs.generators.gallery import pages, pictures
from docs.generators.gallery.entries import FAMILIES, Family, check_complete, text_of
from docs.generators.gallery.indices import GalleryError
from envs.phyre import rollout
from tests.envs.manipulation.test_metaworld import needs_metaworld

STALE = f"is out of date. Run `{pages.COMMAND}`, with physzoo[metaworld] for Meta-World's."
ALWAYS_INSTALLED = [name for name in FAMILIES if name != "metaworld"]
OBJECTS = "Columns of objects"

family = functools.cache(Family)


def entry_of(family_name, name):
    return next(entry for entry in family(family_name).entries if entry.name == name)


def rows(entry, title, pattern=""):
    """Those of a table whose meaning has that pattern."""
    tables = {table.title: table for space in entry.spaces for table in space.tables}
    found = [row for row in tables[title].rows if re.search(pattern, row.meaning)]
    assert found
    return found


def indices(entry, title, pattern):
    return sorted(index for row in rows(entry, title, pattern) for index in row.indices)


def check_rows(entry, title, values, expected):
    for pattern, truth in expected.items():
        described = values[..., indices(entry, title, pattern)]
        np.testing.assert_allclose(described, truth, atol=1e-5, err_msg=pattern)


def moved(entry, steps=3, **keywords):
    """The env without wrappers, and its observation, after some random steps."""
    env, random = gymnasium.make(entry.id, **keywords), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(steps):
        observation = env.step(random.uniform(-1, 1, env.action_space.shape))[0]
    return env.unwrapped, observation


def check_page(name, text):
    stored = (pages.FOLDER / f"{name}.md").read_text(encoding="utf-8")
    assert stored == text, f"docs/gallery/{name}.md {STALE}"


@pytest.mark.parametrize("name", ALWAYS_INSTALLED)
def test_the_page_is_current(name):
    check_page(name, pages.family_page(family(name)))


def test_the_index_is_current():
    check_page("index", pages.index_page(map(family, FAMILIES)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*ALWAYS_INSTALLED, pytest.param("metaworld", marks=needs_metaworld)]
)
def test_the_pictures_are_current(name):
    for path, drawing in pictures.drawings(family(name)).items():
        assert pictures.is_current(pages.FOLDER / path, drawing()), f"docs/gallery/{path} {STALE}"


def test_a_picture_is_current_despite_rounding_but_not_once_something_moves():
    path = pages.FOLDER / entry_of("tabletop", "Push").picture
    with Image.open(path) as stored:
        pixels = np.array(stored.convert("RGB"))
    assert not pictures.is_current(path, Image.fromarray(np.roll(pixels, 2, axis=1)))
    pixels[0, :20] = 0
    assert pictures.is_current(path, Image.fromarray(pixels))


def test_the_pictures_are_those_of_the_pages_and_are_small():
    stored = set((pages.FOLDER / "pictures").iterdir())
    paths = [path for name in FAMILIES for path in pictures.drawings(family(name))]
    assert stored == {pages.FOLDER / path for path in paths}
    assert sum(path.stat().st_size for path in stored) < 2_000_000


@pytest.fixture
def without_the_examples_ids(monkeypatch):
    for env_id in [env_id for env_id in gymnasium.registry if env_id.startswith("mine/")]:
        monkeypatch.delitem(gymnasium.registry, env_id)


@pytest.mark.usefixtures("without_the_examples_ids")
def test_every_id_needs_an_entry(monkeypatch):
    check_complete(map(family, FAMILIES))
    new = gymnasium.envs.registration.EnvSpec("manip/New-v0", "envs.manipulation.tabletop:Pick")
    monkeypatch.setitem(gymnasium.registry, new.id, new)
    with pytest.raises(GalleryError, match="Add an entry for manip/New-v0"):
        check_complete(map(family, FAMILIES))


@pytest.mark.parametrize(("kept", "count"), [([0], 3), ([0, 1, 1], 5)])
def test_rows_must_cover_their_space_exactly(kept, count):
    edited = Family("tabletop")
    table = edited.data["tables"]["action"]
    table["rows"] = [table["rows"][index] for index in kept]
    with pytest.raises(GalleryError, match=f"`action`.*describes {count} indices.*space has 4"):
        pages.family_page(edited)


@pytest.mark.usefixtures("without_the_examples_ids")
def test_without_metaworld_its_page_is_left_alone(monkeypatch, tmp_path, capsys):
    shutil.copy(pages.FOLDER / "metaworld.md", tmp_path)
    before = (tmp_path / "metaworld.md").stat().st_mtime_ns
    monkeypatch.setattr(pages, "FOLDER", tmp_path)
    monkeypatch.setitem(sys.modules, "metaworld", None)
    generator.main(only=("metaworld",))
    assert "physzoo[metaworld]" in capsys.readouterr().out
    assert (tmp_path / "metaworld.md").stat().st_mtime_ns == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tabletop", "adroit", "soft"])
def test_older_ids_have_the_same_spaces_but_for_waters_points(name):
    for entry in family(name).entries:
        for older, mode in itertools.product(entry.older_ids, family(name).data["obs_modes"]):
            old, new = (gymnasium.make(env_id, obs_mode=mode) for env_id in (older, entry.id))
            assert old.action_space == new.action_space
            assert old.spec.max_episode_steps == new.spec.max_episode_steps
            if mode == "points" and "Water" in older:
                assert new.observation_space.shape[0] - old.observation_space.shape[0] == 900
            else:
                assert text_of(old.observation_space) == text_of(new.observation_space)


def test_phyres_rows_are_true():
    entry, action = entry_of("phyre", "BallWithin"), np.array([0.8, 0.6, 0.2])
    env = gymnasium.make(entry.id)
    env.reset(options={"task_id": "00000:000"})
    observation, _, _, _, info = env.step(action)
    task = env.unwrapped.task
    green = task.bodies[task.goal[0]]
    (shape,) = (row for row in observation["objects"] if row[indices(entry, OBJECTS, "green")])
    expected = {": x": green.x / 256, ": y": green.y / 256, "radius": green.radius / 256}
    check_rows(entry, OBJECTS, shape, expected)
    x, y, radius = rollout(task, action).balls[0]
    expected = {"ball's x": x / 255, "ball's y": y / 255, "radius": (radius - 2) / 30}
    expected |= {"status": info["status"], "distance": info["goal_distance"] / 256, "share": 0.01}
    check_rows(entry, "Columns of attempts with one ball", observation["attempts"][0], expected)


def test_tabletop_rows_are_true():
    entry = entry_of("tabletop", "Push")
    env, state = moved(entry)
    puck, goal = env.data.joint(env.model.body("object").jntadr[0]), env.data.body("goal").xpos
    tool = [env.data.joint(axis).qpos[0] for axis in "xyz"]
    expected = {
        "^The tool's position:": tool,
        "gap": env.data.joint("left").qpos + env.data.joint("right").qpos,
        "^The object's position:": puck.qpos[:3],
        "quaternion": puck.qpos[3:],
        "width": env.model.geom("object").size[0],
        "velocity": puck.qvel[:3],
        "minus the tool's": puck.qpos[:3] - tool,
        "goal's position:": goal[:2],
        "minus the object's": goal[:2] - puck.qpos[:2],
    }
    check_rows(entry, "State with a goal", state, expected)


@pytest.mark.parametrize("name", ["Door", "Hammer", "Pen", "Relocate"])
def test_adroit_rows_are_true(name):
    entry = entry_of("adroit", name)
    env, observation = moved(entry, obs_mode="pixels")
    data, state = env.data, env.true_state()
    for title, values in ((f"{name} state", state), (f"{name} robot vector", observation["robot"])):
        for row in rows(entry, title, "^(Position|Velocity) of"):
            joint = data.joint(row.meaning.split("`")[1])
            truth = joint.qpos if row.meaning.startswith("Position") else joint.qvel
            truth = truth.clip(-1, 1) if "clipped" in row.meaning else truth
            assert values[row.indices] == pytest.approx(truth, abs=1e-5), row.meaning
    palm = data.site("S_grasp").xpos
    check_rows(entry, f"{name} robot vector", observation["robot"], {"palm's position": palm})
    thing = data.site("S_handle").xpos if name == "Door" else data.body("Object").xpos
    expected = {
        "Door": {"^The handle's position": thing, "minus": palm - thing},
        "Hammer": {"hammer's position": thing, "palm's position": palm},
        "Pen": {"pen's position:": thing, "its starting position": thing - (0, -0.2, 0.25)},
        "Relocate": {"minus the ball's": palm - thing},
    }
    check_rows(entry, f"{name} state", state, expected[name])


def test_cloth_rows_are_true():
    entry = entry_of("soft", "ClothFold")
    env, points = moved(entry, steps=1, obs_mode="points")
    particles, before = env.task.world.positions, env.task.pickers.positions.copy()
    padded = np.pad(particles[:, 1], (0, 1444 - len(particles)))
    check_rows(entry, "Cloth points", points, {"particle's y": padded, "Picker 2": before[1]})
    expected = {"Corner 2": particles[env.task.grid[-1, 0]], "Picker 1": before[0]}
    check_rows(entry, "Cloth state", env.task.state_vector(), expected)
    action = np.zeros(8)
    action[indices(entry, "Picker speeds", "Picker 2.*along y")] = 0.5
    env.step(action)
    shifts = env.task.pickers.positions - before
    np.testing.assert_allclose(shifts, [(0, 0, 0), (0, 8 * 0.5 * 0.01, 0)], atol=1e-5)


def test_water_rows_are_true():
    entry = entry_of("soft", "PourWater")
    env, state = moved(entry)
    cup, target = env.task.cup, env.task.target
    expected = {
        "of the source cup's pivot|tilt": cup.pose,
        "source cup's inner": (cup.length, cup.width, cup.height),
        "plus": target.pose[0] + cup.pose[0],
        "target cup's inner height": target.height,
        "target cup's inner width": target.width,
        "highest": env.task.world.positions[:, 1].max(),
        "in the source": 1,
    }
    check_rows(entry, "PourWater state", state, expected)


@needs_metaworld
class TestMetaWorld:
    def test_the_page_is_current(self):
        check_page("metaworld", pages.family_page(family("metaworld")))

    def test_the_rows_are_true(self):
        entry = entry_of("metaworld", "Hammer")
        earlier, (env, state) = moved(entry, steps=2)[1], moved(entry)
        expected = {
            "^The hand's position": env.data.body("hand").xpos,
            "^The first object's position": env.data.body("hammer").xpos,
            "^The second object's position": env.data.body("nail_link").xpos,
            "^One step earlier": earlier[:18],
            "goal": env.data.site("goal").xpos,
        }
        check_rows(entry, "Sawyer state", state, expected)

    def test_each_quaternion_has_the_order_that_its_entry_says(self):
        for entry in family("metaworld").entries:
            given = entry.env.reset(seed=0)[0][indices(entry, "Sawyer state", "^The first.*quat")]
            order, data = entry.data["quaternion"], entry.env.data
            if order in ("zeros", "constant"):
                assert given.tolist() == [order == "constant", 0, 0, 0], entry.id
                continue
            matrix = np.empty(9)
            mujoco.mju_quat2Mat(matrix, given[[order.index(part) for part in "wxyz"]].astype(float))
            frames = np.concatenate([data.xmat, data.geom_xmat, data.site_xmat])
            assert np.abs(frames - matrix).max(1).min() < 1e-4, entry.id
