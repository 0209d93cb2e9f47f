"""Draws shapes into images, depth maps and masks."""

import numpy as np
from PIL import Image

from envs.render.liquids import draw_liquid
from envs.render.optics import NOTHING, PIXEL
from envs.render.passes import draw, draw_scenery
from envs.render.scene import Camera, Liquid, Sheet
from envs.render.sheets import cast_sheet, shade_sheet

FAR = 10.0  # the depth of the backdrop, in metres


class Renderer:
    """Each pixel of the square image is the mean of `samples` x `samples` rays.

    The first `fixed` shapes must be opaque and never change. They are drawn only once.
    """

    def __init__(self, camera: Camera, size: int, samples: int = 1, fixed: int = 0) -> None:
        self._view, self._samples, self._fixed = camera.view(), samples, fixed
        self._pixels = np.empty((size * samples, size * samples), PIXEL)
        self._scenery: np.ndarray | None = None

    def image(self, shapes: np.ndarray, soft: Sheet | Liquid | None = None) -> np.ndarray:
        if self._scenery is None:
            self._pixels[:] = np.inf, NOTHING, 1
            self._scenery_images = np.empty((2, *self._pixels.shape, 3), np.uint8)
            draw_scenery(shapes[: self._fixed], self._view, self._pixels, self._scenery_images)
            self._scenery = self._pixels.view(np.uint8).copy()  # bytes copy faster than records
        self._pixels.view(np.uint8)[:] = self._scenery
        shadowed, image = self._scenery_images[0], self._scenery_images[1].copy()
        if isinstance(soft, Sheet):
            normals = cast_sheet(soft, self._view, self._pixels)
        draw(shapes, self._fixed, self._view, shadowed, self._pixels, image)
        if isinstance(soft, Sheet):
            shade_sheet(soft, normals, self._view, self._pixels, image)
        elif soft:
            draw_liquid(soft, self._view, self._pixels, image)
        self._labels = shapes["label"]
        if self._samples == 1:
            return image
        return np.array(Image.fromarray(image).reduce(self._samples))

    def depth(self) -> np.ndarray:
        """Of each ray of the last image, along the camera's axis."""
        return np.minimum(self._pixels["depth"], FAR).astype(np.float32)

    def mask(self) -> np.ndarray:
        """The label that each ray of the last image met, or 0 if it met no shape."""
        return np.append(self._labels, [0, 0]).astype(np.uint8)[self._pixels["shape"]]
