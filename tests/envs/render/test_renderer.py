import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from envs.core.storage import home
from envs.render import assets
from envs.render.renderer import Renderer
from envs.render.scene import Camera
from envs.render.simplification import simplified
from tests.envs.render.models import ABOVE, FLOOR, SUN, TORUS, Studio, torus, words

RANDOM = st.integers(0, 2**32).map(np.random.default_rng)
BALL, RING = 'size="0.1"', 'type="mesh" mesh="torus"'
CHECKER = """<texture name="t" type="{}" builtin="checker" width="64" height="64"
    rgb1="1 0 0" rgb2="0 0 1"/>
    <material name="m" texture="t" specular="0" {}/>"""


def placed(random):
    return f'pos="{words(random.uniform(-0.5, 0.5, 3))}" quat="{words(random.normal(size=4))}"'


def free(geom, height):
    return f'<body pos="0 0 {height}"><freejoint/><geom {geom}/></body>'


@given(RANDOM)
def test_depths_and_masks_of_primitives_are_those_of_mujocos_own_rays(random):
    geoms = "".join(
        f'<geom type="{kind}" size="{words(random.uniform(0.05, 0.3, 3))}" {placed(random)}/>'
        for kind in ("box", "sphere", "ellipsoid", "capsule", "cylinder", "plane")
    )
    camera = Camera((1.2, *random.uniform(-1, 1, 2)), random.uniform(-1, 1, 3), 100)
    studio = Studio(geoms, camera=camera, size=(12, 20))
    studio.image()
    depth, mask = studio.true_depth_and_mask()
    assert np.array_equal(studio.renderer.mask(), mask)
    assert studio.renderer.depth() == pytest.approx(depth, abs=1e-5)


@settings(max_examples=8)
@given(RANDOM)
def test_meshes_and_height_fields_are_where_mujocos_own_rays_find_them(random):
    heights = words(np.add.outer(np.sin(range(5)), np.arange(7)))
    hills = f'<hfield name="hills" nrow="5" ncol="7" size="0.8 0.6 0.3 0.1" elevation="{heights}"/>'
    world = f'<geom {RING} {placed(random)}/><geom type="hfield" hfield="hills" pos="0 0 -0.7"/>'
    studio = Studio(world, TORUS + hills, Camera((1.2, -0.7, 0.6), (0, 0, -0.3), 60), (40, 56))
    studio.image()
    depth, mask = studio.true_depth_and_mask()
    assert set(np.unique(mask)) == {0, 1, 2}
    assert np.mean(studio.renderer.mask() == mask) > 0.98
    assert np.mean(abs(studio.renderer.depth() - depth) < 0.03) > 0.96


def test_a_mesh_that_passes_the_camera_is_cut_and_not_dropped():
    corners = words(np.array(list(np.ndindex(2, 2, 2))) * (8, 8, 0.1) - (4, 4, 0.1))
    camera = Camera((0.3, 0.1, 0.2), (1, 0.5, 0.1), 80)
    studio = Studio(
        '<geom type="mesh" mesh="slab"/>', f'<mesh name="slab" vertex="{corners}"/>', camera
    )
    studio.image()
    depth, mask = studio.true_depth_and_mask()
    assert mask.mean() > 0.4
    assert np.mean(abs(studio.renderer.depth() - depth) < 1e-4) > 0.999


def test_a_simplified_mesh_is_far_smaller_and_within_its_tolerance():
    vertices, triangles = torus(96, 48)
    tolerances = 0.001, 0.004, 0.016
    counts = []
    for tolerance, left in zip(
        tolerances, simplified(vertices, triangles, tolerances), strict=True
    ):
        x, y, z = vertices[left].mean(1).T
        assert abs(np.hypot(np.hypot(x, y) - 0.3, z) - 0.1).max() < 1.5 * tolerance
        assert KDTree(vertices[left].mean(1)).query(vertices)[0].max() < 0.15  # it has no hole
        counts.append(len(left))
    assert len(triangles) > counts[0] > counts[1] > counts[2] > 0
    assert counts[2] < len(triangles) / 10


def test_the_rim_of_an_open_surface_stays_where_it_is():
    grid = np.dstack([*np.meshgrid(*[np.linspace(0, 1, 12)] * 2), np.zeros((12, 12))]).reshape(
        -1, 3
    )
    first = np.arange(144).reshape(12, 12)[:-1, :-1].reshape(-1, 1)
    triangles = (first + np.array([0, 1, 13, 0, 13, 12])).reshape(-1, 3)
    (left,) = simplified(grid, triangles, [0.01])
    a, b, c = grid[left].transpose(1, 0, 2)
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == pytest.approx(1)
    assert len(left) < 30


def test_levels_of_detail_are_made_once_and_again_if_their_file_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setenv("PHYSZOO_HOME", str(tmp_path))
    vertices, triangles = torus(12, 8)
    mesh, made, make = assets.Mesh(vertices[triangles]), [], assets._levels
    monkeypatch.setattr(assets, "_levels", lambda corners: made.append(1) or make(corners))
    first, second = assets.packed_meshes([mesh]), assets.packed_meshes([mesh])
    assert len(made) == 1
    (path,) = home("meshes").rglob("*.npz")
    path.write_bytes(path.read_bytes()[:500])
    for other in (second, assets.packed_meshes([mesh])):
        assert other.triangles.tobytes() == first.triangles.tobytes()


@pytest.mark.parametrize("geom", [BALL, RING])
@pytest.mark.parametrize("moves", [True, False])
def test_a_shadow_falls_along_the_light(geom, moves):
    body = free(geom, 0.9) if moves else f'<geom {geom} pos="0 0 0.9"/>'
    studio = Studio(
        SUN + FLOOR + body, TORUS, ABOVE._replace(position=(0, -0.01, 6), field_of_view=25)
    )
    image = studio.image()
    shadow = (studio.renderer.mask() == 1) & (image[..., 0] < 0.7 * image[-1, 0, 0])
    down, right = (np.argwhere(shadow).mean(0) - 31.5) * studio.view.pitch * 6
    assert (right, -down) == pytest.approx((0.9 * 0.36 / 0.8, 0.9 * 0.48 / 0.8), abs=0.08)
    studio.model.light_castshadow[:] = 0
    assert (studio.image()[shadow] > image[shadow]).all()


@pytest.mark.parametrize("geom", [BALL, RING + ' pos="0.3 0 0"'])
@pytest.mark.parametrize("daylight", [True, False])
def test_a_translucent_body_tints_what_is_behind_it(geom, daylight):
    studio = Studio(SUN + FLOOR + free(geom + ' rgba="1 0 0 0.5"', 0.5), TORUS, daylight=daylight)
    red, green, _ = studio.image()[32, 32]
    assert 30 < green < red - 50
    assert studio.renderer.mask()[32, 32] == (1 if daylight else 2)


@pytest.mark.parametrize(
    ("settings", "squares"), [('texrepeat="3 3"', 6), ('texrepeat="4 4" texuniform="true"', 4)]
)
def test_a_texture_repeats_as_its_material_says(settings, squares):
    studio = Studio(
        '<geom type="plane" size="0.5 0.5 1" material="m"/>', CHECKER.format("2d", settings)
    )
    row = studio.image()[28][studio.renderer.mask()[28] == 1]
    assert np.count_nonzero(np.diff(row[:, 0] > row[:, 2])) == squares - 1


def test_a_texture_that_is_too_fine_for_the_image_blends_and_does_not_flicker():
    studio = Studio(
        '<geom type="plane" size="1 1 1" material="m"/>',
        CHECKER.format("2d", 'texrepeat="401 401"'),
    )
    image = studio.image()
    assert image[..., 0].min() > 30
    assert abs(image[..., 0] - image[..., 2]).max() <= 2


def test_a_mesh_with_texture_coordinates_shows_that_part_of_the_texture():
    def color(u):
        corners = "-1 -1 0 1 -1 0 0 1 0 0 0 -1"
        uv = words(np.array([(0, 0), (0.1, 0), (0, 0.1), (0.1, 0.1)]) + np.array([u, 0.2]))
        mesh = f'<mesh name="x" vertex="{corners}" face="0 1 2 0 3 1 1 3 2 2 3 0" texcoord="{uv}"/>'
        studio = Studio(
            '<geom type="mesh" mesh="x" material="m"/>', CHECKER.format("2d", "") + mesh
        )
        return studio.image()[32, 32].argmax()

    assert (color(0.2), color(0.7)) == (0, 2)


def test_the_skybox_is_upright_behind_everything():
    sky = '<texture type="skybox" builtin="gradient" rgb1="1 0 0" rgb2="0 0 1" width="32" height="32"/>'
    image = Studio("", sky, Camera((0, 0, 0), (1, 1, 0), 120)).image()
    assert (image[0, 32].argmax(), image[-1, 32].argmax()) == (0, 2)


@pytest.mark.parametrize("ceiling", ['type="box" size="2 2 0.1"', RING])
def test_what_is_behind_a_spotlight_casts_no_shadow(ceiling):
    room = '<light pos="0 0 2" dir="0 0 -1"/>' + FLOOR
    covered = Studio(room + f'<geom {ceiling} pos="0 0 2.5"/>', TORUS)
    assert np.array_equal(covered.image(), Studio(room).image())


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_of_two_translucent_bodies_is_on_top(order):
    balls = [free(BALL + ' rgba="1 0 0 0.9"', 0.8), free(BALL + ' rgba="0 0 1 0.9"', 0.3)]
    red, _, blue = Studio(SUN + FLOOR + "".join(balls[::order])).image()[32, 32]
    assert red > blue + 100


def test_a_spotlight_lights_its_cone_alone():
    light = '<light pos="0 0 1" dir="0 0 -1" cutoff="20" exponent="0" specular="0 0 0"/>'
    image = Studio(light + FLOOR).image()[..., 0]
    radius = np.sqrt(np.sum(image > image[0, 0] + 60) / np.pi) * 4 * np.tan(np.radians(20)) / 64
    assert radius == pytest.approx(np.tan(np.radians(20)), rel=0.05)


@pytest.mark.parametrize(
    ("field", "index", "value"),
    [
        ("geom_rgba", 0, (0, 1, 0, 1)),
        ("geom_rgba", 1, (1, 1, 1, 0)),
        ("geom_size", 1, 0.3),
        ("geom_group", 1, 3),
        ("geom_group", 2, 0),
        ("geom_pos", 0, (0, 0, 0.2)),
        ("geom_matid", 0, 0),
        ("site_rgba", 0, (0, 0, 1, 1)),
        ("mat_rgba", 0, (0.2, 0.2, 0.2, 1)),
        ("mat_emission", 0, 0.1),
        ("light_diffuse", 0, (0, 0, 0.3)),
        ("light_dir", 0, (0, 0, -1)),
        ("light_active", 0, 0),
    ],
)
def test_a_change_to_the_model_shows_at_once_and_as_if_it_had_always_been_so(field, index, value):
    world = SUN + FLOOR.replace("/>", ' pos="0 0 0.01"/>') + free(BALL + ' material="m"', 0.3)
    world += (
        f'<body pos="0 0 0.1"><geom {RING} group="3"/></body><site size="0.1" pos="0.5 0 0.2"/>'
    )
    used, fresh = (Studio(world, TORUS + CHECKER.format("cube", "")) for _ in range(2))
    before = used.image()
    for studio in (used, fresh):
        getattr(studio.model, field)[index] = value
    assert not np.array_equal(used.image(), before)
    assert np.array_equal(used.image(), fresh.image())


@settings(max_examples=10)
@given(RANDOM)
def test_no_picture_depends_on_those_before_it(random):
    world = SUN + FLOOR + f'<geom {RING} pos="0.4 0 0.4"/><geom type="box" size="0.1 0.2 0.3"/>'
    studio = Studio(
        world + free(RING, 0) + free(BALL + ' rgba="1 0 0 0.5"', 0), TORUS, size=(32, 40)
    )
    for _ in range(4):
        studio.data.qpos[[0, 1, 2, 7, 8, 9]] = random.uniform(0, 0.8, 6)
        image, fresh = studio.image(), Renderer(32, 40)
        assert np.array_equal(image, fresh.image(studio.scene.now(), studio.view))
        assert np.array_equal(studio.renderer.depth(), fresh.depth())


def test_keeping_the_scenery_changes_no_pixel():
    studio = Studio(SUN + FLOOR + '<geom type="box" size="0.1 0.2 0.5"/>' + free(BALL, 0))
    for place in ((0.25, 0.3, 0.1), (-0.2, -0.3, 0.9)):  # in the box's shadow, and shading the box
        studio.data.qpos[:3] = place
        image, scene = studio.image(), studio.scene.now()
        assert scene.fixed == 2
        assert np.array_equal(image, Renderer(64, 64).image(scene._replace(fixed=0), studio.view))
