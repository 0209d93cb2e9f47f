import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from envs.manipulation.shapes import SceneShapes
from envs.render.renderer import FAR, Renderer
from envs.render.scene import Camera

RED, GRAY = (1, 0, 0, 1), (0.8, 0.8, 0.8, 1)
FLOOR = '<geom type="box" size="2 2 0.1" pos="0 0 -0.1"/>'
ABOVE = Camera((0, -0.01, 2), (0, 0, 0), 40)


def scene(geoms, colors):
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    shapes = SceneShapes(model, [(model.geom(i), color, i + 1) for i, color in enumerate(colors)])
    shapes.resize()
    return model, data, shapes.posed(data)


def words(numbers):
    return " ".join(map(str, numbers))


@given(st.integers(0, 2**32).map(np.random.default_rng))
def test_depths_and_masks_are_those_of_mujocos_own_rays(random):
    geoms = "".join(
        f'<geom type="{kind}" size="{words(random.uniform(0.05, 0.3, 3))}" '
        f'pos="{words(random.uniform(-0.5, 0.5, 3))}" quat="{words(random.normal(size=4))}"/>'
        for kind in ("box", "sphere", "ellipsoid", "capsule", "cylinder")
    )
    model, data, shapes = scene(geoms, [RED] * 5)
    camera, size = Camera((1.2, *random.uniform(-1, 1, 2)), (0, 0, 0), 70), 16
    renderer, view = Renderer(camera, size), camera.view()
    renderer.image(shapes)
    depth, mask, hit = renderer.depth(), renderer.mask(), np.zeros(1, np.int32)
    for row, column in np.ndindex(size, size):
        down, right = (2 * (np.array([row, column]) + 0.5) / size - 1) * view.reach
        ray = view.forward + down * np.array(view.down) + right * np.array(view.right)
        distance = mujoco.mj_ray(model, data, np.array(view.origin), ray, None, 1, -1, hit)
        assert mask[row, column] == hit[0] + 1
        assert depth[row, column] == pytest.approx(FAR if distance < 0 else distance, abs=1e-5)


def test_a_shadow_moves_away_from_its_body_as_that_rises():
    def gap(height):
        renderer = Renderer(ABOVE, 64)
        ball = f'<geom size="0.1" pos="0 0 {height}"/>'
        image = renderer.image(scene(FLOOR + ball, [GRAY, RED])[2])
        shadow = (renderer.mask() == 1) & (image[..., 0] < 0.8 * image[-1, 0, 0])
        assert shadow.sum() > 10
        return np.linalg.norm(np.argwhere(shadow).mean(0) - 31.5)

    assert gap(0.5) > gap(0.25) + 5


def test_a_translucent_body_tints_what_is_behind_it_and_hides_nothing():
    renderer = Renderer(ABOVE, 32)
    image = renderer.image(
        scene(FLOOR + '<geom size="0.1" pos="0 0 0.5"/>', [GRAY, (1, 0, 0, 0.5)])[2]
    )
    red, green, _ = image[16, 16].astype(int)
    assert 50 < green < red - 50
    assert (renderer.mask() == 1).all()


def test_drawing_the_fixed_shapes_once_changes_no_pixel():
    plain, quick = Renderer(ABOVE, 32), Renderer(ABOVE, 32, fixed=1)
    for height in (0.5, 0.1):
        shapes = scene(FLOOR + f'<geom size="0.15" pos="0 0 {height}"/>', [GRAY, RED])[2]
        assert np.array_equal(plain.image(shapes), quick.image(shapes))
        assert np.array_equal(plain.depth(), quick.depth())
