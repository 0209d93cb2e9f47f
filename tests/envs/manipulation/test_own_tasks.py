"""The tabletop's revisions, and what a user's task may hold."""

import importlib

import gymnasium
import mujoco
import numpy as np
import pytest

from envs import UserError
from envs.manipulation import TabletopEnv

OTHER = '<body><freejoint/><geom size="0.01"/></body>'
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
def test_a_second_object_is_in_the_mask_and_from_revision_1_in_the_state(revision, capsys):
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
    if revision:
        assert state[20:22] == pytest.approx((0.1, 0.05))
        assert state[27:] == pytest.approx((0, 0, -0.981, 0, 0, 0), abs=0.01)
    else:
        assert len(state) == 20
        assert "Set revision = 1 in Two" in capsys.readouterr().err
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
        ('<body name="object"><geom name="object" size="0.02"/></body>' + OTHER, "freejoint"),
        (TabletopEnv.bodies + '<geom type="mesh" mesh="mug"/>', "(?s)bodies or assets.*mug"),
    ],
)
def test_bad_bodies_are_refused(bodies, message):
    with pytest.raises(UserError, match=message):
        type("Bad", (Idle,), {"bodies": bodies})()


def test_a_tall_mesh_with_its_origin_at_its_base_is_held():
    corners = np.array(list(np.ndindex(2, 2, 2))) * (0.04, 0.04, 0.08) - (0.02, 0.02, 0)

    class Tall(Idle):
        assets = f'<mesh name="tall" vertex="{" ".join(map(str, corners.flat))}"/>'
        bodies = """<body name="object" childclass="object"><freejoint/>
            <geom name="object" type="mesh" mesh="tall"/></body>"""

        def place(self, random):
            self.object[:2], self.object[3:], self.tool[:] = 0, (1, 0, 0, 0), (0, 0, 0.06)

    env = Tall()
    env.reset(seed=0)
    assert not env.holding
    for action in [(0, 0, 0, -1)] * 8 + [(0, 0, 1, -1)] * 4:
        env.step(action)
    assert env.height > 0.05
    assert env.holding


def test_the_goal_is_the_body_of_that_name_and_a_state_has_the_colours():
    class Marked(Idle):
        bodies = (
            """<body name="obstacle" mocap="true" pos="0 0.2 0"><geom size="0.01"/></body>
            <body name="goal" mocap="true"><site size="0.03"/></body>"""
            + TabletopEnv.bodies
        )

        def place(self, random):
            self.goal[:2] = 0.1, 0
            self.model.geom("object").rgba[:3] = random.random(3)

    env = Marked(obs_mode="pixels", mask=True)
    seen, state = env.reset(seed=0)[0], env.get_state()
    assert env.data.body("goal").xpos[0] == 0.1
    assert 3 in seen["mask"]
    env.reset(seed=1)
    assert np.array_equal(env.set_state(state)["pixels"], seen["pixels"])


def test_random_dynamics_keep_a_users_edit_and_follow_the_generators_state():
    env = gymnasium.make("manip/Bowl-v1", randomize=["dynamics"]).unwrapped
    env.reset(seed=0)
    env.model.body("goal").pos[2] = env.model.geom("table").size[0] = 0.25
    generator, masses = env.np_random.bit_generator.state, []
    for _ in range(2):
        env.np_random.bit_generator.state = generator
        env.reset()
        masses.append(env.model.body("object").mass[0])
    assert masses[0] == masses[1] != 0.1
    assert simulated_moment(env) == pytest.approx(masses[0] * 2 / 3 * env.half_size[0] ** 2, 1e-3)
    assert env.model.body("goal").pos[2] == env.model.geom("table").size[0] == 0.25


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
