"""The kernel against the official verdicts, against Box2D, against itself and against physics."""

import Box2D
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.phyre_fidelity import stored_verdicts
from envs import UserError
from envs.phyre import NO_BALL, Body, Task, load_task, outcomes, rollout, standard_actions
from envs.phyre.data import catalog
from envs.phyre.engines.fast import PHYSICS_VERSION
from envs.phyre.task import WALLS
from tests.envs.phyre.scenes import random_task

GRAVITY = 58.8  # pixels/s²
FAR_GOAL = Body.box(250, 250, 4, 4)


def test_the_declared_physics_gives_every_stored_official_verdict():
    """If a verdict is meant to change, declare a new version, and store verdicts for that."""
    assert PHYSICS_VERSION == "5bd743887d05"
    ours, official = stored_verdicts()
    assert (official == 1).sum() > 6000
    assert (ours == official).all()


@pytest.mark.parametrize(
    "tier", [pytest.param(t, marks=() if t == "ball" else pytest.mark.slow) for t in catalog.TIERS]
)
def test_shortcuts_threads_and_batching_change_no_verdict(tier):
    balls, random, solved = 2 if tier == "two_balls" else 1, np.random.default_rng(0), 0
    for task_id in catalog.task_ids(tier)[71::100]:
        solving = catalog.published_solutions(load_task(task_id), balls)
        nearby = np.repeat(solving, 3, 0) + random.normal(0, 0.01, (3 * len(solving), 3 * balls))
        actions = np.vstack([random.random((60 * balls, 3 * balls)), nearby, solving, solving])
        plain = outcomes(task_id, actions, engine="plain").tolist()
        assert outcomes(task_id, actions, threads=1).tolist() == plain
        assert outcomes(task_id, actions, threads=3).tolist() == plain
        assert [outcomes(task_id, [action])[0] for action in actions[::2]] == plain[::2]
        motions = [rollout(task_id, action, stride=0, contacts=False) for action in actions[1::4]]
        assert [motion.status if motion else 0 for motion in motions] == plain[1::4]
        solved += plain.count(1)
    assert solved > 100


@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_shortcuts_hold_on_random_scenes(seed, balls):
    task, actions = random_task(seed), standard_actions(40, balls)
    assert outcomes(task, actions).tolist() == outcomes(task, actions, engine="plain").tolist()
    fast, plain = (rollout(task, NO_BALL, stride=7, engine=engine) for engine in ("fast", "plain"))
    np.testing.assert_array_equal(fast.poses, plain.poses)
    np.testing.assert_array_equal(fast.contacts, plain.contacts)


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 7, 60]), st.sampled_from([1, 2]))
def test_rollouts_that_share_the_run_without_a_ball_move_as_plain_ones(seed, stride, balls):
    official = load_task(catalog.task_ids("ball")[seed % 2500])
    task = official if seed % 2 else random_task(seed)
    actions = [*standard_actions(14, balls), *catalog.published_solutions(task, balls)[:2]]
    outcomes(task, standard_actions(40))  # which records that run
    for action in actions[seed % 3 :: 3]:
        fast, plain = (
            rollout(task, action, stride=stride, contacts=False, engine=engine)
            for engine in ("fast", "plain")
        )
        np.testing.assert_equal(fast and vars(fast), plain and vars(plain))


@pytest.mark.parametrize("task_id", ["00004:139", "00010:273", "00023:470"])
def test_piles_solved_side_by_side_give_the_verdicts_of_single_actions(task_id):
    solving = catalog.published_solutions(load_task(task_id), 1)
    noise = np.random.default_rng(0).normal(0, 0.015, (25 * len(solving), 3))
    actions = np.repeat(solving, 25, 0) + noise
    alone = [outcomes(task_id, [action])[0] for action in actions]
    assert {-1, 1} <= set(alone)
    assert outcomes(task_id, actions, threads=1).tolist() == alone


def box2d_positions(task, steps):
    world = Box2D.b2World(gravity=(0, -9.8))
    made = []
    for body in (*WALLS, *task.bodies):
        create = world.CreateDynamicBody if body.dynamic else world.CreateStaticBody
        made.append(
            create(position=(body.x / 6, body.y / 6), angle=body.angle, angularDamping=0.01)
        )
        shapes = [Box2D.b2PolygonShape(vertices=(np.array(p) / 6).tolist()) for p in body.polygons]
        for shape in shapes or [Box2D.b2CircleShape(radius=body.radius / 6)]:
            made[-1].CreateFixture(shape=shape, density=0.25, friction=0.5, restitution=0.2)
    for _ in range(steps):
        world.Step(1 / 60, 15, 20)
    return 6 * np.array([tuple(body.position) for body in made[len(WALLS) :]])


def test_random_scenes_move_as_in_box2d():
    errors = []
    for seed in range(100):
        motion = rollout(task := random_task(seed), NO_BALL, stride=179)
        errors.append(np.abs(motion.poses[1, :, :2] - box2d_positions(task, 180)).max())
    # That release of Box2D differs in small ways, which a few chaotic scenes amplify.
    assert np.percentile(errors, 85) < 0.05


def test_a_ball_falls_at_g_bounces_by_a_fifth_and_comes_to_rest():
    task = Task("drop", [Body(100, 200, dynamic=True, radius=10), FAR_GOAL], (0, 1))
    motion = rollout(task, NO_BALL, stride=1)
    rising = motion.velocities[:, 0, 1]
    assert rising[59] == pytest.approx(-GRAVITY, rel=1e-4)
    assert rising.max() == pytest.approx(-0.2 * rising.min(), rel=0.02)
    assert motion.final_poses[0, :2] == pytest.approx([100, 10], abs=0.1)
    assert not motion.velocities[-1].any()


@pytest.mark.parametrize(("slope", "slides"), [(0.45, False), (0.55, True)])
def test_a_block_slides_only_on_a_slope_steeper_than_friction(slope, slides):
    angle = float(np.arctan(slope))
    up = 7.6 * np.array([-np.sin(angle), np.cos(angle)])
    block = Body.box(128 + up[0], 128 + up[1], 30, 10, angle=angle, dynamic=True)
    task = Task("ramp", [block, FAR_GOAL, Body.box(128, 128, 200, 5, angle=angle)], (0, 1))
    poses = rollout(task, NO_BALL).poses[:, 0]
    assert (abs(poses[4, 0] - poses[0, 0]) > 5) == slides


def test_a_disc_rolls_downhill_at_two_thirds_of_g_sin():
    angle = 0.2
    disc = Body(128 - 12.5 * np.sin(angle), 128 + 12.5 * np.cos(angle), dynamic=True, radius=10)
    task = Task("roll", [disc, FAR_GOAL, Body.box(128, 128, 240, 5, angle=angle)], (0, 1))
    velocities = rollout(task, NO_BALL).velocities[:, 0]
    speeds = np.hypot(velocities[:, 0], velocities[:, 1])
    assert speeds[2] - speeds[1] == pytest.approx(2 / 3 * GRAVITY * np.sin(angle), rel=0.02)
    assert speeds[2] == pytest.approx(10 * velocities[2, 2], rel=0.01)


def test_a_small_fast_ball_does_not_pass_through_a_thin_bar():
    for height in np.linspace(245, 250, 10):
        bodies = [Body(100, height, dynamic=True, radius=0.3), Body.box(100, 20, 50, 0.2)]
        assert outcomes(Task("thin", bodies, (0, 1)), [NO_BALL])[0] == 1


@given(st.integers(0, 10**6))
def test_nothing_leaves_the_scene(seed):
    boxes = rollout(random_task(seed), NO_BALL, stride=5).boxes()[:, 0]
    assert boxes.min() > -1
    assert boxes.max() < 257


@pytest.mark.filterwarnings("ignore:In task")
def test_a_scene_too_crowded_to_simulate_is_refused():
    piles = [Body(100, 100, dynamic=True, polygons=[[(0, 0), (9, 0), (0, 9)]] * 40)] * 2
    with pytest.raises(UserError, match="fewer shapes"):
        outcomes(Task("crowd", piles, (0, 1)), standard_actions(20))
    assert outcomes("00000:000", [NO_BALL])[0] == -1
