"""The tabletop's revisions, and what a user's task may hold."""

import importlib

import gymnasium
import mujoco
import numpy as np
import pytest

from envs import UserError
from envs.manipulation import TabletopEnv

STILL = np.zeros(4)


class Idle(TabletopEnv):
    revision = 1

    def place(self, random):
        self.object[:2] = -0.1, 0

    def succeeded(self):
        return False


def simulated_moment(env):
    """About the object's own z, from how a torque speeds it up in the air."""
    env.object[2] = 1
    env.data.qfrc_applied[-1] = 1e-3
    mujoco.mj_forward(env.model, env.data)
    return 1e-3 / env.data.qacc[-1]


@pytest.mark.parametrize(("name", "share"), [("Pick", 2 / 3), ("Bowl", 2 / 3), ("Push", 1 / 2)])
def test_in_v1_an_object_has_the_inertia_of_its_size_and_in_v0_that_of_the_largest(name, share):
    old, new, restored = (gymnasium.make(f"manip/{name}-v{n}").unwrapped for n in (0, 1, 1))
    old.reset(seed=0)
    largest = simulated_moment(old)
    for seed in range(3):
        right = 0.1 * share * new.reset(seed=seed)[0][13] ** 2
        old.reset(seed=seed)
        restored.set_state(new.get_state())
        assert simulated_moment(new) == pytest.approx(right, rel=1e-3)
        assert simulated_moment(restored) == pytest.approx(right, rel=1e-3)
        assert simulated_moment(old) == pytest.approx(largest)
    with pytest.raises(UserError, match="no state of"):
        old.set_state(new.get_state())


@pytest.mark.parametrize("revision", [0, 1])
def test_a_second_object_is_in_the_state_and_the_mask(revision):
    class Two(Idle):
        bodies = (
            """<body name="other" childclass="object"><freejoint/>
            <geom type="box" size="0.02 0.02 0.02"/></body>"""
            + TabletopEnv.bodies
        )

        def place(self, random):
            super().place(random)
            self.pose_of("other")[:3] = 0.1, 0.05, 0.3

    Two.revision = revision
    env = Two(obs_mode="pixels", mask=True)
    env.reset(seed=0)
    env.step(STILL)  # the other falls, and the cube lies still
    state = env.true_state()
    assert state[14:17] == pytest.approx(0, abs=0.01)
    assert state[20:22] == pytest.approx((0.1, 0.05))
    assert state[27:] == pytest.approx((0, 0, -0.981, 0, 0, 0), abs=0.01)
    mask = [env.step(STILL)[0]["mask"] for _ in range(5)][-1]
    assert 2 in mask[:, :28]
    assert 2 in mask[:, 36:]
    with pytest.raises(UserError, match="Did you mean other"):
        env.pose_of("othr")


@pytest.mark.parametrize("revision", [0, 1])
def test_a_mesh_from_beside_the_tasks_file_rests_on_the_table(revision, tmp_path, monkeypatch):
    folder = tmp_path / "my & {tasks}"
    folder.mkdir()
    corners = ["0 0 0", "60 0 0", "0 60 0", "0 0 50"]
    faces = ["1 3 2", "1 2 4", "1 4 3", "2 3 4"]
    lines = [*(f"v {corner}" for corner in corners), *(f"f {face}" for face in faces)]
    (folder / "wedge.obj").write_text("\n".join(lines) + "\n")
    (folder / f"wedge_task{revision}.py").write_text(
        "from tests.envs.manipulation.test_own_tasks import Idle\n"
        "class Wedge(Idle):\n"
        """    assets = '<mesh name="wedge" file="wedge.obj" scale="0.001 0.001 0.001"/>'\n"""
        """    bodies = '<body name="object" childclass="object"><freejoint/>'\n"""
        """    bodies += '<geom name="object" type="mesh" mesh="wedge" pos="0 0 -0.01"/></body>'\n"""
    )
    monkeypatch.syspath_prepend(folder)
    task = importlib.import_module(f"wedge_task{revision}").Wedge
    task.revision = revision
    env = task(obs_mode="pixels", mask=True)
    env.reset(seed=0)
    assert env.object[2] == pytest.approx(0.01, abs=1e-6)
    seen = [env.step(STILL)[0] for _ in range(5)][-1]
    assert env.height == pytest.approx(0, abs=1e-3)
    red, green, _ = seen["pixels"][seen["mask"] == 2].mean(0)
    assert red > 2 * green


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ('<body name="cube"><freejoint/><geom size="0.02"/></body>', "name one `object`"),
        ('<body name="object"><geom name="object" size="0.02"/></body>', "freejoint"),
        (TabletopEnv.bodies + '<geom type="mesh" mesh="mug"/>', "(?s)bodies or assets.*mug"),
    ],
)
def test_bad_bodies_are_refused(bodies, message):
    with pytest.raises(UserError, match=message):
        type("Bad", (Idle,), {"bodies": bodies})()


def test_adroit_v1_has_the_motion_of_v0_and_the_hands_own_meshes():
    envs = [gymnasium.make(f"adroit/Door-v{n}", obs_mode="pixels", mask=True) for n in (0, 1)]
    for env in envs:
        env.reset(seed=0)
    old, new = (env.step(np.full(28, 0.3))[0] for env in envs)
    assert np.array_equal(old["robot"], new["robot"])
    assert np.mean(old["mask"] == new["mask"]) > 0.95
    model = envs[1].unwrapped.model
    model.geom_rgba[model.geom_type == mujoco.mjtGeom.mjGEOM_MESH.value] = 0
    assert np.sum(envs[1].step(np.zeros(28))[0]["mask"] == 1) < 0.2 * np.sum(new["mask"] == 1)
