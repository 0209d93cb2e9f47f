"""Draws shapes into images, depth maps and masks."""

import numpy as np
from PIL import Image

from envs.render.passes import PIXEL, draw
from envs.render.scene import Camera

FAR = 10.0  # the depth of the backdrop, in metres


class Renderer:
    """Each pixel of the square image is the mean of `samples` x `samples` rays."""

    def __init__(self, camera: Camera, size: int, samples: int = 1) -> None:
        self._view, self._samples = camera.view(), samples
        self._pixels = np.empty((size * samples, size * samples), PIXEL)

    def image(self, shapes: np.ndarray) -> np.ndarray:
        image = np.empty((*self._pixels.shape, 3), np.uint8)
        draw(shapes, self._view, self._pixels, image)
        self._labels = shapes["label"]
        if self._samples == 1:
            return image
        return np.array(Image.fromarray(image).reduce(self._samples))

    def depth(self) -> np.ndarray:
        """Of each ray of the last image, along the camera's axis."""
        return np.minimum(self._pixels["depth"], FAR).astype(np.float32)

    def mask(self) -> np.ndarray:
        """The label that each ray of the last image met, or 0."""
        return np.append(self._labels, 0).astype(np.uint8)[self._pixels["shape"]]
