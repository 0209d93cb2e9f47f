"""Draws scenes into images, depth maps and masks."""

from typing import Any

import numpy as np
from PIL import Image

from envs.render.lighting import BATCH
from envs.render.liquids import draw_liquid
from envs.render.optics import EMPTY, PIXEL, View, view_of
from envs.render.passes import Buffers, draw, draw_fixed_map
from envs.render.scene import Camera, Scene, Sheet
from envs.render.sheets import cast_sheet, shade_sheet

FAR = 10.0  # the depth of the backdrop, in metres
_MAP_CELLS = 2  # along a side of the fixed meshes' shadow map, for each pixel along the image's


class Renderer:
    """Draws images of one size. It reuses the scenery, which is the picture of the fixed shapes."""

    def __init__(self, height: int, width: int) -> None:
        side = max(height, width)
        self._buffers = Buffers(
            np.empty((height, width), PIXEL),
            np.empty((side, side), PIXEL),
            np.empty((_MAP_CELLS * side, _MAP_CELLS * side), PIXEL),
            np.empty((height, width, 4), np.uint8),
            np.zeros(1, BATCH),
        )
        self._bytes = self._buffers.pixels.view(np.uint8)  # they copy faster than records
        self._scenery_bytes = self._bytes.copy()
        self._scenery = np.empty((height, width, 3), np.uint8)
        self._whole = (0, height), (0, width)
        self._drawn: tuple[Any, ...] = (None, None, None)

    def image(self, scene: Scene, view: View) -> np.ndarray:
        shapes, fixed, lighting, meshes, textures, soft = self._scene = scene
        self._restore_scenery(scene, view)
        self._changed_rows = slice(None)  # in case it is interrupted
        buffers, image, changed = self._buffers, self._scenery.copy(), EMPTY
        if isinstance(soft, Sheet):
            work = cast_sheet(soft, view, lighting, buffers.pixels, buffers.scratch)
            changed = self._whole
        rows = draw(shapes, fixed, False, view, lighting, meshes, textures, buffers, image, changed)
        if isinstance(soft, Sheet):
            shade_sheet(soft, work, view, lighting, buffers.pixels, image)
        elif soft:
            draw_liquid(soft, view, lighting, buffers.pixels, image)
        self._changed_rows = slice(None) if soft else slice(*rows)
        return image

    def depth(self) -> np.ndarray:
        """The depths of the last image, along the camera's axis."""
        return np.minimum(self._buffers.pixels["depth"], FAR, dtype=np.float32)

    def mask(self, soft: int = 0) -> np.ndarray:
        """The labels in the last image. Cloth and water have `soft`, and the backdrop has 0."""
        labels = np.concatenate([self._scene.shapes["label"], (soft, 0)], dtype=np.int32)
        return labels.take(np.minimum(self._buffers.pixels["shape"], len(labels) - 2))

    def _restore_scenery(self, scene: Scene, view: View) -> None:
        shapes, fixed, lighting, meshes, textures, _ = scene
        buffers, (old_shapes, old_lighting, old_view) = self._buffers, self._drawn
        now = shapes[:fixed].tobytes()
        changed = now != old_shapes or lighting is not old_lighting
        if not changed and view == old_view:
            self._bytes[self._changed_rows] = self._scenery_bytes[self._changed_rows]
            return
        self._drawn = None, None, None
        if changed and lighting.shadows and len(meshes.levels):
            draw_fixed_map(shapes[:fixed], lighting, meshes, buffers.fixed_map)
        image, area = self._scenery, self._whole
        draw(shapes, fixed, True, view, lighting, meshes, textures, buffers, image, area)
        buffers.shadowed[:], self._scenery_bytes[:] = 0, self._bytes
        self._drawn = now, lighting, view


class SmoothRenderer(Renderer):
    """Each pixel is the mean of `samples` x `samples` rays."""

    def __init__(self, height: int, width: int, samples: int) -> None:
        self._size, self._samples = (height * samples, width * samples), samples
        super().__init__(*self._size)

    def photograph(self, scene: Scene, camera: Camera) -> np.ndarray:
        image = self.image(scene, view_of(camera, *self._size))
        return (
            np.array(Image.fromarray(image).reduce(self._samples)) if self._samples > 1 else image
        )
