"""Small MuJoCo models, and their pictures."""

import mujoco
import numpy as np

from envs.manipulation.shapes import ModelScene, every_part
from envs.render.optics import view_of
from envs.render.renderer import Renderer
from envs.render.scene import Camera

FLOOR = '<geom type="plane" size="2 2 0.1" rgba="0.8 0.8 0.8 1"/>'
SUN = '<light directional="true" dir="0.36 0.48 -0.8"/>'
ABOVE = Camera((0, -0.01, 2), (0, 0, 0), 40)


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def torus(rings=48, sides=24, radius=0.3, thickness=0.1):
    """Its vertices and triangles."""
    around, across = np.meshgrid(np.arange(rings), np.arange(sides), indexing="ij")
    u, v = 2 * np.pi * around / rings, 2 * np.pi * across / sides
    reach = radius + thickness * np.cos(v)
    vertices = np.stack([reach * np.cos(u), reach * np.sin(u), thickness * np.sin(v)], 2)
    a, b, c, d = (
        (around + i) % rings * sides + (across + j) % sides
        for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    return vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], 2).reshape(-1, 3)


TORUS = '<mesh name="torus" vertex="{}" face="{}"/>'.format(*map(words, torus()))


class Studio:
    """Each geom's label is 1 more than its id."""

    def __init__(self, world, assets="", camera=ABOVE, size=(64, 64), daylight=False):
        xml = f"<mujoco><asset>{assets}</asset><worldbody>{world}</worldbody></mujoco>"
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        parts = every_part(self.model, range(1, self.model.ngeom + self.model.nsite + 1))
        self.scene = ModelScene(self.model, self.data, parts, daylight)
        self.renderer, self.view = Renderer(*size), view_of(camera, *size)

    def image(self):
        mujoco.mj_forward(self.model, self.data)
        return self.renderer.image(self.scene.now(), self.view).astype(int)

    def true_depth_and_mask(self):
        """By MuJoCo's own rays."""
        view, hit = self.view, np.zeros(1, np.int32)
        depth, mask = np.zeros((2, view.height, view.width))
        for pixel in np.ndindex(depth.shape):
            down, right = np.add(view.first, np.multiply(pixel, view.pitch))
            ray = view.forward + down * np.array(view.down) + right * np.array(view.right)
            length = np.linalg.norm(ray)
            distance = mujoco.mj_ray(
                self.model, self.data, np.array(view.origin), ray / length, None, 1, -1, hit
            )
            depth[pixel] = 10 if distance < 0 else min(distance / length, 10)
            mask[pixel] = hit[0] + 1
        return depth, mask
